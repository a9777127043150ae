// Says what a request asks of thinking in the variables and values that one template reads.
import type { Template } from "../../runtime/chat/template.ts";
import { type Fields, fieldsOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { BUDGET_NAMES, EFFORTS, readThinking, THINKING_NAMES } from "../model/thinking.ts";
import { proberOf, readsVariable } from "../probe/prober.ts";
import { thinkingControls } from "../probe/thinking.ts";

/** The most tokens that each of `EFFORTS` stands for. "high" and what is above it have no limit. */
const BUDGETS = [0, 512, 2048, 8192];
const HIGH = BUDGETS.length;

/** The nearest word, and of two the higher. Any effort at all is nearer to another effort than to none. */
function nearest(words: (string | undefined)[], wanted: number): string | undefined {
  for (let distance = 0; distance < words.length; distance++) {
    const word = words[wanted + distance] ?? (wanted > distance ? words[wanted - distance] : undefined);
    if (word) return word;
  }
  return undefined;
}

/** vLLM's and llama.cpp's clients send a template's variables in a field of their own. */
export function withKwargs(variables: Fields): Fields {
  if (variables.chat_template_kwargs == null) return variables;
  const { chat_template_kwargs: _, ...all } = { ...variables, ...fieldsOf(variables.chat_template_kwargs) };
  return all;
}

/** A variable whose value is already one of the template's own stays as it is. So planning twice changes nothing. */
export function planVariables(template: Template, given: Fields): Fields {
  const variables = withKwargs(given);
  const thinking = readThinking(variables);
  if (!thinking) return variables;
  const { isOn, budget } = thinking;
  const effort = thinking.effort ?? (budget && BUDGETS.filter((most) => most < budget).length);
  const wanted = isOn ? effort || undefined : 0;
  const [planned, others] = [{ ...variables }, { ...variables }];
  for (const name of THINKING_NAMES) {
    delete others[name];
    // To a template, any object is true.
    if (isDict(planned[name]) && readsVariable(template, name)) delete planned[name];
  }
  /** A value that is no client's word may be the template's, such as an effort of 0.5, and is left to it. */
  const set = (name: string, value: unknown): void => {
    if (planned[name] != null && !readThinking({ [name]: planned[name] })) return;
    if (value === undefined) delete planned[name];
    else planned[name] = value;
  };

  const { switches, stuck, efforts } = proberOf(template, others, false).learn(thinkingControls);
  if (!isOn) for (const name of stuck) set(name, undefined);
  const own = switches.filter(([name, ...values]) => values.includes(planned[name]));
  for (const [name, on, off] of switches) {
    if (planned[name] !== "adaptive" && !own.some(([other]) => other === name))
      set(name, own.length ? undefined : isOn ? on : off);
  }
  for (const [name, words, isOffByDefault] of efforts) {
    // Only `reasoning_effort` is also a word of clients that don't know the template.
    if (planned[name] != null && (name !== "reasoning_effort" || words.includes(planned[name] as string))) continue;
    const level = isOn ? (wanted ?? (isOffByDefault ? HIGH : undefined)) : switches.length ? undefined : 0;
    set(name, level === undefined ? level : nearest(words, level));
  }
  const hasNoOtherControl = !switches.length && !efforts.length;
  for (const name of BUDGET_NAMES) {
    const tokens = (isOn ? budget : undefined) ?? (hasNoOtherControl ? BUDGETS[wanted ?? HIGH] : undefined);
    if (tokens !== undefined && readsVariable(template, name)) planned[name] ??= tokens;
  }
  // Some templates have a flag for their one lower effort, such as `low_effort`.
  const flag = wanted && EFFORTS.slice(wanted, HIGH).find((word) => readsVariable(template, `${word}_effort`));
  if (flag) planned[`${flag}_effort`] ??= true;
  return planned;
}
