// Tools, calls and results as plain text, for templates that have no way of their own to show them.
import type { Message } from "../../runtime/chat/request.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { callShape, knowsResultRole, resultShape } from "../probe/calls.ts";
import { type Fields, fieldsOf, type Prober } from "../probe/prober.ts";
import { toolCarrier } from "../probe/tools.ts";
import { isEmpty, joined, partsOf, textIn } from "./content.ts";
import { isInstruction } from "./roles.ts";

/** The start of one of the tags, however a model might still read it as one. */
const TAG_START = /<(?=[\s/]*tool(?:s\b|_call|_response))/gi;
/** A tag may also be split over two parts. */
const LAST_TAG_START = /<(?=[\s/]*(?:t\w*)?$)/i;

const inJson = (json: string): string => json.replace(TAG_START, "\\u003c");

function callText({ name, arguments: values }: Fields): string {
  const json = typeof values === "string" ? values : stringifyJson(values, false);
  return `<tool_call>\n${inJson(`{"name": ${stringifyJson(name, false)}, "arguments": ${json}}`)}\n</tool_call>`;
}

const HOW_TO_CALL = `To call a tool, reply in this format:
<tool_call>
{"name": "tool_name", "arguments": {"parameter": "value"}}
</tool_call>
If no call is needed, answer in plain text.`;

/** Without it, a small model often repeats the result, tags and all. */
const AFTER_RESULTS = "Use this to answer in plain text, or call another tool if you need to.";

/** Content in which nothing reads as one of the tags. */
function defused(content: unknown): unknown[] {
  return partsOf(content).map((part, at, parts) => {
    const text = textIn(part)?.replace(TAG_START, "&lt;");
    return (at < parts.length - 1 ? text?.replace(LAST_TAG_START, "&lt;") : text) ?? part;
  });
}

const asContent = (parts: unknown[]): unknown =>
  parts.every((part) => typeof part === "string") ? parts.join("\n") : parts;

function callsAsText({ tool_calls, ...message }: Message): Message {
  const texts = tool_calls.map((call: { function: Fields }) => callText(call.function));
  return { ...message, content: joined([...partsOf(message.content)], texts.join("\n")) } as Message;
}

/** The user passes on the results. */
export function resultsAsText(results: Message[], ...after: string[]): Message {
  const parts = results.flatMap(({ content }) => ["<tool_response>", ...defused(content), "</tool_response>"]);
  return { role: "user", content: asContent([...parts, ...after]) };
}

/** What the user and the tools say must not pass for a call or a result. */
export function defuse(message: Message): Message {
  if (message.role === "assistant" || isInstruction(message)) return message;
  const content = defused(message.content);
  const isSame = partsOf(message.content).every((part, at) => (textIn(part) ?? part) === content[at]);
  return isSame ? message : { ...message, content };
}

/** Writes the calls, the results or both as text. Results are put in the order of their calls, which is all that pairs them. */
export function roundsAsText(messages: readonly Message[], calls: boolean, results: boolean): Message[] {
  const written: Message[] = [];
  let places = new Map<unknown, number>();
  for (let index = 0; index < messages.length; ) {
    const run: Message[] = [];
    while (results && messages[index]?.role === "tool") run.push(messages[index++]);
    const placeOf = (result: Message): number => places.get(result.tool_call_id) ?? places.size;
    const message = run.length
      ? resultsAsText(
          run.sort((a, b) => placeOf(a) - placeOf(b)),
          AFTER_RESULTS,
        )
      : messages[index++];
    if (message.tool_calls) places = new Map(message.tool_calls.map(({ id }: Fields, at: number) => [id, at]));
    written.push(calls && message.tool_calls ? callsAsText(message) : message);
  }
  return written;
}

/** The messages with all that this template can't show written into their text. */
export function emulate(prober: Prober, messages: Message[], tools: readonly object[]): Message[] {
  if (!tools.length && !messages.some(({ role, tool_calls }) => tool_calls || role === "tool")) return messages;
  const calls = !prober.learn(callShape);
  const results = calls ? !prober.learn(knowsResultRole) : !prober.learn(resultShape);
  const describes = tools.length > 0 && !prober.learn(toolCarrier);
  if (!calls && !results && !describes) return messages;
  const written = roundsAsText(messages.map(defuse), calls, results);
  const explains = tools.length > 0 && calls && (describes || !prober.source.includes("<tool_call>"));
  const text = joined(
    describes ? `You have access to the following tools:\n<tools>${inJson(stringifyJson(tools, false))}</tools>` : "",
    explains ? HOW_TO_CALL : "",
  );
  if (isEmpty(text)) return written;
  if (!isInstruction(written[0])) return [{ role: "system", content: text }, ...written];
  return written.with(0, { ...written[0], content: joined(written[0].content, text) });
}

/** Whether the model is asked for calls: the request has tools, or `emulate` has described them. */
export function offersTools(request: unknown): boolean {
  const { tools, messages } = fieldsOf(request);
  const first = Array.isArray(messages) ? fieldsOf(messages[0]).content : undefined;
  return !isEmpty(tools) || (first != null && partsOf(first).some((part) => textIn(part)?.includes(HOW_TO_CALL)));
}
