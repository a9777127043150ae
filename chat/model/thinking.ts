// Reads whether and how hard a request wants the model to think, in any client's or template's words.
import { type Fields, viewOf } from "../../runtime/values/fields.ts";

/** The words for an effort, from the least to the most. */
export const EFFORTS: string[] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/** The words for on and for off. */
export const SWITCH_WORDS: [on: unknown, off: unknown][] = [
  ["enabled", "disabled"],
  ["on", "off"],
  ["/think", "/no_think"],
  ["think", "no_think"],
  ["thinking", "chat"],
  [true, false],
];

const namesEnding = (...endings: string[]): string[] =>
  endings.flatMap((ending) => ["thinking", "reasoning", "think"].map((start) => start + ending));

export const SWITCH_NAMES: string[] = ["enable_thinking", "enable_reasoning", ...namesEnding("", "_mode", "_option")];
export const EFFORT_NAMES: string[] = namesEnding("_effort", "_strength", "_level", "Effort");
export const BUDGET_NAMES: string[] = namesEnding("_budget");
export const THINKING_NAMES: string[] = [...SWITCH_NAMES, ...EFFORT_NAMES, ...BUDGET_NAMES, "output_config"];

export interface Thinking {
  isOn: boolean;
  /** A place in `EFFORTS`. */
  effort?: number;
  /** The most tokens of reasoning. */
  budget?: number;
}

/** Undefined if the variables say nothing of it. A switch counts before an effort, and an effort before a budget. */
export function readThinking(variables: Readonly<Fields>): Thinking | undefined {
  let isOn: boolean | undefined;
  let effort: number | undefined;
  let budget: number | undefined;
  for (const name of THINKING_NAMES) {
    const value = variables[name];
    if (value == null) continue;
    const inner = viewOf(value);
    for (const said of [value, inner.enabled, inner.type, inner.effort]) {
      const word = typeof said === "string" ? said.toLowerCase() : said;
      if (EFFORTS.includes(word as string)) effort ??= EFFORTS.indexOf(word as string);
      else if (word === "adaptive" || word === "true" || word === "false") isOn ??= word !== "false";
      else for (const pair of SWITCH_WORDS) if (pair.includes(word)) isOn ??= word === pair[0];
    }
    const tokens = BUDGET_NAMES.includes(name)
      ? value
      : (inner.budget_tokens ?? inner.budgetTokens ?? inner.max_tokens);
    if (tokens != null && Number(tokens) >= 0) budget ??= Number(tokens);
  }
  const amount = effort ?? budget;
  return isOn === undefined && amount === undefined ? undefined : { isOn: isOn ?? amount !== 0, effort, budget };
}

/** Both sets of variables, where the later has its way about thinking, whatever words each has for it. */
export function overriding(earlier: Readonly<Fields> = {}, later: Readonly<Fields> = {}): Fields {
  const [old, wanted] = [readThinking(earlier), readThinking(later)];
  const isReplaced = wanted && (wanted.isOn !== old?.isOn || (wanted.effort ?? wanted.budget) !== undefined);
  const kept = Object.entries(earlier).filter(([name]) => !(isReplaced && THINKING_NAMES.includes(name)));
  return { ...Object.fromEntries(kept), ...later };
}
