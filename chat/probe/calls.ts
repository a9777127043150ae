// How a template wants tool calls and their results in a chat's history.
import { REASONING_NAMES } from "../../runtime/chat/messages.ts";
import type { Message } from "../../runtime/chat/request.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { answer } from "./messages.ts";
import type { Fields, Prober } from "./prober.ts";
import { ask, inShape, isPrinted, type Shapes, shapesIn, textPart } from "./shapes.ts";
import { prints, renderChat } from "./tools.ts";
import { ANSWER, FOLLOW_UP, IDS, KEYS, NAMES, PREAMBLE, QUESTION, RESULT, SAMPLE, THOUGHT, VALUES } from "./words.ts";

export interface CallShape {
  /** Whether the arguments are JSON text in place of an object. */
  asText: boolean;
  /** The content of a message that only calls. */
  empty: Fields;
  /** Whether the template prints a call's id and not its name, so that the id must hold the name. */
  namedById: boolean;
}

export const RESULT_ROLES = ["tool", "ipython", "function", "observation", "tool_response"];
export const REASONING_FIELDS: string[] = [...REASONING_NAMES, "thought", "tool_plan"];
const ONE_CALL = [{ [KEYS[0]]: VALUES[0] }];

/** A message with a call for each of `calls`, which are their arguments. */
export function callMessage({ asText, empty }: CallShape, calls: Fields[] = ONE_CALL, ids = IDS): Message {
  const tool_calls = calls.map((values, index) => ({
    id: ids[index],
    type: "function",
    function: { name: NAMES[index], arguments: asText ? stringifyJson(values, false) : values },
  }));
  return { role: "assistant", ...empty, tool_calls };
}

/** What the template prints after the question. */
export function renderTurn(prober: Prober, messages: Message[], rest?: Fields): string | undefined {
  const text = renderChat(prober, [ask(prober), ...messages], rest);
  return text?.includes(QUESTION) ? text.slice(text.lastIndexOf(QUESTION) + QUESTION.length) : undefined;
}

function printsAll(prober: Prober, words: string[], messages: Message[]): boolean {
  return prints(prober, words, [ask(prober), ...messages]);
}

/** None for a template that prints no calls. */
export function callShape(prober: Prober): CallShape | undefined {
  // Null and no content differ under `render`, and in a compiled module of format 1.
  const candidates = [false, true].flatMap((asText) =>
    [answer(prober, "").content, null, undefined, [textPart("")]].flatMap((content) => {
      const shape = { asText, empty: content === undefined ? {} : { content }, namedById: false };
      const text = renderTurn(prober, [callMessage(shape)]) ?? "";
      shape.namedById = !text.includes(NAMES[0]);
      if (!text.includes(VALUES[0]) || (shape.namedById && !text.includes(IDS[0]))) return [];
      // Worst is JSON encoded twice, then Python's spelling of a dict or of None, or HTML's of a quote.
      const faults = 4 * +text.includes(`\\"${KEYS[0]}`) + 2 * +text.includes(`'${KEYS[0]}'`) + +/None|&#/.test(text);
      return [{ shape, faults }];
    }),
  );
  return candidates.sort((a, b) => a.faults - b.faults)[0]?.shape;
}

export function sampleCall(prober: Prober, calls?: Fields[], ids?: string[]): Message {
  return callMessage(
    prober.learn(callShape) ?? { asText: false, empty: { content: "" }, namedById: false },
    calls,
    ids,
  );
}

function resultOf(role: string, content: unknown, index = 0, ids = IDS): Message {
  return { role, name: NAMES[index], tool_call_id: ids[index], content };
}

const renderResult = (prober: Prober, role: string, content: unknown): string | undefined =>
  renderChat(prober, [ask(prober), sampleCall(prober), resultOf(role, content)]);

/** The role under which the template prints a tool's result, if any. */
export function resultShape(prober: Prober): (Shapes & { role: string }) | undefined {
  for (const role of RESULT_ROLES) {
    const shapes = shapesIn((content) => renderResult(prober, role, content));
    if (isPrinted(shapes)) return { role, ...shapes };
    if (renderResult(prober, role, [SAMPLE])?.includes(SAMPLE)) return { role, ...shapes, strings: true };
  }
  return undefined;
}

/** A template that prints any role as it comes doesn't know this one, and nor does its model. */
export function knowsResultRole(prober: Prober): boolean {
  const shape = prober.learn(resultShape);
  if (!shape) return false;
  const [known, madeUp] = [shape.role, "zqrole"].map((role) =>
    renderResult(prober, role, inShape(shape, SAMPLE))?.toLowerCase(),
  );
  return known !== madeUp?.replaceAll("zqrole", shape.role);
}

export function sampleResult(prober: Prober, index = 0, ids?: string[]): Message {
  const shape = prober.learn(resultShape) ?? { role: "tool", string: true, parts: false };
  return resultOf(shape.role, inShape(shape, RESULT + index), index, ids);
}

/** What the template prints between a call's last value and its result. */
export function beforeResult(prober: Prober): string {
  const text = renderTurn(prober, [sampleCall(prober), sampleResult(prober)]) ?? "";
  return text.includes(RESULT) ? (text.split(RESULT)[0].split(VALUES[0]).at(-1) as string) : "";
}

export function afterResult(prober: Prober): string {
  return (
    renderTurn(prober, [sampleCall(prober), sampleResult(prober)])
      ?.split(RESULT)
      .slice(1)
      .at(-1) ?? ""
  );
}

/** OpenAI's results have only the call's id. */
export function readsResultName(prober: Prober): boolean {
  const { name: _, ...nameless } = sampleResult(prober);
  const [named, unnamed] = [sampleResult(prober), nameless].map((one) => renderTurn(prober, [sampleCall(prober), one]));
  return named !== unnamed;
}

export function takesAnyIds(prober: Prober): boolean {
  return [["call_1"], ["call_0123456789abcdefghijklmn"]].every((ids) =>
    printsAll(prober, [RESULT], [sampleCall(prober, ONE_CALL, ids), sampleResult(prober, 0, ids)]),
  );
}

export function takesParallelCalls(prober: Prober): boolean {
  const calls = VALUES.map((value) => ({ [KEYS[0]]: value }));
  if (!prober.learn(resultShape)) return printsAll(prober, VALUES, [sampleCall(prober, calls)]);
  const chat = [sampleCall(prober, calls), sampleResult(prober, 0), sampleResult(prober, 1)];
  return printsAll(prober, [...VALUES, RESULT + 0, RESULT + 1], chat);
}

/**
 * Where the text of a message that also calls can go: "beside" the calls, in a message "before" them, or, since the
 * assistant may speak only once in a turn, in that "one" message.
 */
export function preamblePlace(prober: Prober): "beside" | "before" | "one" | undefined {
  const [preamble, call, result] = [answer(prober, PREAMBLE), sampleCall(prober), sampleResult(prober)];
  const words = [PREAMBLE, VALUES[0]];
  const again = [
    { ...sampleCall(prober, ONE_CALL, [IDS[1]]), ...answer(prober, SAMPLE) },
    sampleResult(prober, 0, [IDS[1]]),
  ];
  if (printsAll(prober, [...words, SAMPLE], [{ ...call, ...preamble }, result, ...again])) return "beside";
  if (printsAll(prober, [...words, ANSWER], [preamble, call, result, answer(prober), ask(prober, FOLLOW_UP)]))
    return "before";
  return printsAll(prober, words, [preamble, call, result]) ? "one" : undefined;
}

/** Some templates take the text beside a call for reasoning, and drop it once the assistant has answered. */
export function keepsPreambleAfterAnswer(prober: Prober): boolean {
  const message = { ...sampleCall(prober), ...answer(prober, PREAMBLE) };
  return printsAll(prober, [PREAMBLE], [message, sampleResult(prober), answer(prober)]);
}

/** The variables that most often switch reasoning on, for templates that print it only then. */
export const THINKING: Fields = { enable_thinking: true, thinking: true };

/** The field whose text the template prints as reasoning, in an answer or else beside a call. */
export function reasoningField(prober: Prober): string | undefined {
  // With a `thinking` of its own, a message's `reasoning_content` shows only where the template reads that name.
  const printsIn = (message: Message, field: string): boolean => {
    const given = { ...message, ...(field === "reasoning_content" && { thinking: SAMPLE }), [field]: THOUGHT };
    return [{}, THINKING].some((rest) => renderTurn(prober, [given], rest)?.includes(THOUGHT));
  };
  return (
    REASONING_FIELDS.find((field) => printsIn(answer(prober), field)) ??
    REASONING_FIELDS.find((field) => printsIn(sampleCall(prober), field))
  );
}

/** Some templates print the text beside a call as its reasoning, and refuse to be given both. */
export function takesReasoningWithPreamble(prober: Prober): boolean {
  const field = prober.learn(reasoningField) as string;
  const message = { ...sampleCall(prober), ...answer(prober, PREAMBLE), [field]: THOUGHT };
  return printsAll(prober, [PREAMBLE], [message, sampleResult(prober)]);
}

/** Whether reasoning is printed when it is a part of the content. */
export function printsThinkingPart(prober: Prober): boolean {
  const content = [{ type: "thinking", thinking: THOUGHT }, textPart(ANSWER)];
  const text = renderTurn(prober, [{ role: "assistant", content }]) ?? "";
  return text.includes(THOUGHT) && text.includes(ANSWER) && !/type\\?['"]\s*:/.test(text);
}
