// Tools, calls and results as plain text, for templates that have no way of their own to show them.
import type { Message } from "../../runtime/chat/request.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import type { Piece } from "../authors.ts";
import { callShape, knowsResultRole, resultShape } from "../probe/calls.ts";
import { type Fields, fieldsOf, type Prober } from "../probe/prober.ts";
import { toolCarrier } from "../probe/tools.ts";
import { isEmpty, partsOf, textIn } from "./content.ts";
import { joinedInto, messageOf, ownPiece, pathIn, piecesOf, withPieces } from "./pieces.ts";
import { isInstruction } from "./roles.ts";

/** The start of one of the tags, however a model might still read it as one. */
const TAG_START = /<(?=[\s/]*tool(?:s\b|_call|_response))/gi;
/** A tag may also be split over two parts. */
const LAST_TAG_START = /<(?=[\s/]*(?:t\w*)?$)/i;

const inJson = (json: string): string => json.replace(TAG_START, "\\u003c");

function callJson({ name, arguments: values }: Fields): string {
  const json = typeof values === "string" ? values : stringifyJson(values, false);
  return inJson(`{"name": ${stringifyJson(name, false)}, "arguments": ${json}}`);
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
  const pieces = tool_calls.flatMap((call: { function: Fields }, at: number): Piece[] => [
    ownPiece(at ? "\n<tool_call>\n" : "<tool_call>\n"),
    { text: callJson(call.function), author: "data", path: pathIn(message, "tool_calls", at) },
    ownPiece("\n</tool_call>"),
  ]);
  const spoken = withPieces({ ...message, content: [...partsOf(message.content)] }, [...piecesOf(message)]);
  return joinedInto(message, spoken, messageOf(message.role, pieces));
}

/** The user passes on the results. */
export function resultsAsText(results: Message[], ...after: string[]): Message {
  const safe = results.map((result) => ({ ...result, content: defused(result.content) }));
  const parts = safe.flatMap(({ content }) => ["<tool_response>", ...content, "</tool_response>"]);
  const pieces = safe.flatMap((result) => [
    ownPiece("<tool_response>"),
    ...piecesOf(result),
    ownPiece("</tool_response>"),
  ]);
  return withPieces({ role: "user", content: asContent([...parts, ...after]) }, [...pieces, ...after.map(ownPiece)]);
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

const toolPieces = (tools: readonly object[]): Piece[] => [
  ownPiece("You have access to the following tools:\n<tools>"),
  { text: inJson(stringifyJson(tools, false)), author: "data", path: ["tools"] },
  ownPiece("</tools>"),
];

/** The messages with all that this template can't show written into their text. */
export function emulate(prober: Prober, messages: Message[], tools: readonly object[]): Message[] {
  if (!tools.length && !messages.some(({ role, tool_calls }) => tool_calls || role === "tool")) return messages;
  const calls = !prober.learn(callShape);
  const results = calls ? !prober.learn(knowsResultRole) : !prober.learn(resultShape);
  const describes = tools.length > 0 && !prober.learn(toolCarrier);
  if (!calls && !results && !describes) return messages;
  const written = roundsAsText(messages.map(defuse), calls, results);
  const explains = tools.length > 0 && calls && (describes || !prober.source.includes("<tool_call>"));
  const pieces = describes ? toolPieces(tools) : [];
  if (explains) pieces.push(ownPiece(describes ? `\n\n${HOW_TO_CALL}` : HOW_TO_CALL));
  if (!pieces.length) return written;
  const added = messageOf("system", pieces);
  return isInstruction(written[0]) ? written.with(0, joinedInto(written[0], written[0], added)) : [added, ...written];
}

/** Whether the model is asked for calls: the request has tools, or `emulate` has described them. */
export function offersTools(request: unknown): boolean {
  const { tools, messages } = fieldsOf(request);
  const first = Array.isArray(messages) ? fieldsOf(messages[0]).content : undefined;
  return !isEmpty(tools) || (first != null && partsOf(first).some((part) => textIn(part)?.includes(HOW_TO_CALL)));
}
