// How a template wants tool calls and their results in a chat's history.
import type { Message } from "../../runtime/chat/request.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import type { Fields } from "../../runtime/values/fields.ts";
import { ask, type ContentForms, formsIn, inForm, isPrinted, textPart } from "./content.ts";
import { markersIn, sharedStart } from "./markers.ts";
import { answer } from "./messages.ts";
import type { Prober } from "./prober.ts";
import { prints, renderChat } from "./tools.ts";
import { IDS, KEYS, MADE_UP_ROLE, NAMES, PREAMBLE, QUESTION, RESULT, SAMPLE, VALUES } from "./words.ts";

export interface CallForm {
  /** Whether the arguments are JSON text in place of an object. */
  asText: boolean;
  /** `null`, `""` or no `content` at all, whichever lets this template print the calls. */
  empty: Fields;
  /** Whether the template prints a call's id and not its name, so that the id must hold the name. */
  namedById: boolean;
}

export interface ResultForms extends ContentForms {
  /** The role under which the template prints a tool's result. */
  role: string;
}

export const RESULT_ROLES = ["tool", "ipython", "function", "observation", "tool_response"];
const ONE_CALL = [{ [KEYS[0]]: VALUES[0] }];

/** A message with a call for each of `calls`, which are their arguments. */
export function callMessage({ asText, empty }: CallForm, calls: Fields[] = ONE_CALL, ids = IDS): Message {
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

export function printsAll(prober: Prober, words: string[], messages: Message[]): boolean {
  return prints(prober, words, [ask(prober), ...messages]);
}

/** None for a template that prints no calls. */
export function callForm(prober: Prober): CallForm | undefined {
  // Null and no content differ under `render`, and in a compiled module of format 1.
  const candidates = [false, true].flatMap((asText) =>
    [answer(prober, "").content, null, undefined, [textPart("")]].flatMap((content) => {
      const form = { asText, empty: content === undefined ? {} : { content }, namedById: false };
      const text = renderTurn(prober, [callMessage(form)]) ?? "";
      form.namedById = !text.includes(NAMES[0]);
      if (!text.includes(VALUES[0]) || (form.namedById && !text.includes(IDS[0]))) return [];
      // Worst is JSON encoded twice, then Python's spelling of a dict or of None, or HTML's of a quote.
      const faults = 4 * +text.includes(`\\"${KEYS[0]}`) + 2 * +text.includes(`'${KEYS[0]}'`) + +/None|&#/.test(text);
      return [{ form, faults }];
    }),
  );
  return candidates.sort((a, b) => a.faults - b.faults)[0]?.form;
}

/** What the template takes in a message that calls, besides the form that it prints best. */
export interface CallAlternatives {
  /** Arguments as JSON text. */
  text: boolean;
  /** No `content`, where that gives another prompt that is as good. */
  noContent: boolean;
}

export function callAlternatives(prober: Prober): CallAlternatives {
  const form = prober.learn(callForm) as CallForm;
  const [usual, asText, bare] = [form, { ...form, asText: true }, { ...form, empty: {} }].map((one) =>
    renderTurn(prober, [callMessage(one)]),
  );
  const isRight = !!bare?.includes(VALUES[0]) && !/None|null/.test(bare);
  return { text: asText === usual, noContent: bare !== usual && isRight };
}

export function sampleCall(prober: Prober, calls?: Fields[], ids?: string[]): Message {
  return callMessage(prober.learn(callForm) ?? { asText: false, empty: { content: "" }, namedById: false }, calls, ids);
}

function resultOf(role: string, content: unknown, index = 0, ids = IDS): Message {
  return { role, name: NAMES[index], tool_call_id: ids[index], content };
}

const renderResult = (prober: Prober, role: string, content: unknown): string | undefined =>
  renderChat(prober, [ask(prober), sampleCall(prober), resultOf(role, content)]);

export function resultForms(prober: Prober): ResultForms | undefined {
  for (const role of RESULT_ROLES) {
    const forms = formsIn((content) => renderResult(prober, role, content));
    if (isPrinted(forms)) return { role, ...forms };
    if (renderResult(prober, role, [SAMPLE])?.includes(SAMPLE)) return { role, ...forms, strings: true };
  }
  return undefined;
}

/** A template that prints any role as it comes doesn't know this one, and nor does its model. */
export function knowsResultRole(prober: Prober): boolean {
  const form = prober.learn(resultForms);
  if (!form) return false;
  const [known, madeUp] = [form.role, MADE_UP_ROLE].map((role) =>
    renderResult(prober, role, inForm(form, SAMPLE))?.toLowerCase(),
  );
  return known !== madeUp?.replaceAll(MADE_UP_ROLE, form.role);
}

export function sampleResult(prober: Prober, index = 0, ids?: string[]): Message {
  const form = prober.learn(resultForms) ?? { role: "tool", string: true, parts: false };
  return resultOf(form.role, inForm(form, RESULT + index), index, ids);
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

export function readsResultName(prober: Prober): boolean {
  const { name: _, ...nameless } = sampleResult(prober);
  const [named, unnamed] = [sampleResult(prober), nameless].map((one) => renderTurn(prober, [sampleCall(prober), one]));
  return named !== unnamed;
}

export function takesDataResult(prober: Prober): { object: boolean; list: boolean } {
  const [object, list] = [{ [KEYS[1]]: SAMPLE }, [{ [KEYS[1]]: SAMPLE }]].map((content) => {
    const text = renderTurn(prober, [sampleCall(prober), { ...sampleResult(prober), content }]);
    return !!text?.includes(SAMPLE) && text.includes(KEYS[1]) && !/'zq|&#/.test(text);
  });
  return { object, list };
}

export function readsIds(prober: Prober): boolean {
  const [first, second] = IDS.map((id) =>
    renderTurn(prober, [sampleCall(prober, ONE_CALL, [id]), sampleResult(prober, 0, [id])]),
  );
  return first !== second;
}

export function pairsResultsById(prober: Prober): boolean {
  const calling = sampleCall(prober, [...ONE_CALL, ...ONE_CALL]);
  calling.tool_calls[1].function.name = NAMES[0];
  const [first, second] = IDS.map((id) => renderTurn(prober, [calling, sampleResult(prober, 0, [id])]));
  return first !== second || !prober.learn(takesParallelCalls);
}

export function takesAnyIds(prober: Prober): boolean {
  return [["call_1"], ["call_0123456789abcdefghijklmn"]].every((ids) =>
    printsAll(prober, [RESULT], [sampleCall(prober, ONE_CALL, ids), sampleResult(prober, 0, ids)]),
  );
}

export function takesParallelCalls(prober: Prober): boolean {
  const calls = VALUES.map((value) => ({ [KEYS[0]]: value }));
  if (!prober.learn(resultForms)) return printsAll(prober, VALUES, [sampleCall(prober, calls)]);
  const chat = [sampleCall(prober, calls), sampleResult(prober, 0), sampleResult(prober, 1)];
  return printsAll(prober, [...VALUES, RESULT + 0, RESULT + 1], chat);
}

/** Where the text of a message that also calls can go: "beside" the calls, or in a message "before" them. */
export type PreamblePlace = "beside" | "before";

/** What the template prints from a message that only speaks to the value of the call in the next. */
function fromTextToCall(prober: Prober): string | undefined {
  const text = renderTurn(prober, [answer(prober, PREAMBLE), sampleCall(prober), sampleResult(prober)]);
  return text?.split(PREAMBLE)[1]?.split(VALUES[0])[0];
}

/** The header of an assistant's turn that calls, and what follows it up to the call's value. */
function aroundHeader(prober: Prober): [header: string, call: string] {
  const [question, spoken, called] = [[], [answer(prober)], [sampleCall(prober)]].map(
    (turn) => renderTurn(prober, turn) ?? "",
  );
  const end = sharedStart(spoken, called);
  return [called.slice(sharedStart(question, called), end), called.slice(end).split(VALUES[0])[0]];
}

export function continuesTurnWithCall(prober: Prober): boolean {
  const [gap, call] = [fromTextToCall(prober), aroundHeader(prober)[1]].map((text) => text?.replace(/\s/g, ""));
  return gap === call;
}

export function preamblePlace(prober: Prober): PreamblePlace | undefined {
  const [preamble, call, result] = [answer(prober, PREAMBLE), sampleCall(prober), sampleResult(prober)];
  const words = [PREAMBLE, VALUES[0]];
  const again = [
    { ...sampleCall(prober, ONE_CALL, [IDS[1]]), ...answer(prober, SAMPLE) },
    sampleResult(prober, 0, [IDS[1]]),
  ];
  const beforeResult = renderTurn(prober, [{ ...call, ...preamble }, result, ...again])?.split(RESULT);
  if (beforeResult?.[0].includes(PREAMBLE) && [VALUES[0], SAMPLE].every((word) => beforeResult.join().includes(word)))
    return "beside";
  // Some templates end the turn after the text, and then give the call no header.
  const [opener = ""] = markersIn(aroundHeader(prober)[0]);
  if (!fromTextToCall(prober)?.includes(opener) && !prober.learn(continuesTurnWithCall)) return undefined;
  return printsAll(prober, words, [preamble, call, result]) ? "before" : undefined;
}

export function keepsPreambleAfterAnswer(prober: Prober): boolean {
  const message = { ...sampleCall(prober), ...answer(prober, PREAMBLE) };
  return printsAll(prober, [PREAMBLE], [message, sampleResult(prober), answer(prober)]);
}
