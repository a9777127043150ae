// Tools, calls and results as plain text, for templates that have no way of their own to show them.
import { stringifyJson } from "../../runtime/json/dump.ts";
import type { Path } from "../../runtime/values/origin.ts";
import {
  type Call,
  type Chat,
  type ChatMessage,
  isInContent,
  isInstruction,
  isText,
  messageFrom,
  type Part,
  type TextPart,
} from "../model/chat.ts";
import { jsonOf } from "../model/write.ts";
import { type Context, report } from "./changes.ts";
import { dataAsText, joined } from "./content.ts";
import { wrapped } from "./tools.ts";

/** The start of one of the tags, however a model might still read it as one. */
const TAG_START = /<(?=[\s/]*tool(?:s\b|_call|_response))/gi;
/** A tag may also be split over two parts. */
const LAST_TAG_START = /<(?=[\s/]*(?:t\w*)?$)/i;

const HOW_TO_CALL = `To call a tool, reply in this format:
<tool_call>
{"name": "tool_name", "arguments": {"parameter": "value"}}
</tool_call>
If no call is needed, answer in plain text.`;

/** Without it, a small model often repeats the result, tags and all. */
const AFTER_RESULTS = "Use this to answer in plain text, or call another tool if you need to.";

const tag = (text: string, path: Path, joint = "\n"): TextPart => ({ type: "tag", text, author: "adapt", path, joint });

/** JSON between tags, in which nothing reads as one of them. */
function jsonBetween(opener: string, json: string, closer: string, path: Path, joint: string): Part[] {
  const text = json.replace(TAG_START, "\\u003c");
  return [tag(opener, path), { type: "text", text, author: "data", path, joint }, tag(closer, path, joint)];
}

function callParts(call: Call): Part[] {
  const json = `{"name": ${stringifyJson(call.name, false)}, "arguments": ${jsonOf(call)}}`;
  return jsonBetween("<tool_call>", json, "</tool_call>", call.path, "\n");
}

/** What the user and the tools say must not pass for a call or a result. */
export function defuse(message: ChatMessage): ChatMessage {
  if (message.role === "assistant" || isInstruction(message)) return message;
  const parts = message.parts.map(dataAsText).map((part, at, { length }) => {
    if (part.type !== "text") return part;
    const text = part.text.replace(TAG_START, "&lt;");
    return { ...part, text: at < length - 1 ? text.replace(LAST_TAG_START, "&lt;") : text };
  });
  return { ...message, parts, form: message.form === "data" ? "string" : message.form };
}

/** The user passes on the results. */
export function resultsAsText(results: ChatMessage[], ...after: string[]): ChatMessage {
  const parts = results.flatMap((result) => [
    tag("<tool_response>", result.path),
    ...defuse(result).parts.map((part) => (isText(part) ? { ...part, joint: part.joint ?? "\n" } : part)),
    tag("</tool_response>", result.path),
  ]);
  return messageFrom(results[0], "user", [...parts, ...after.map((text) => tag(text, results[0].path))]);
}

/** Writes the calls, the results or both as text. */
export function roundsAsText(messages: readonly ChatMessage[], calls: boolean, results: boolean): ChatMessage[] {
  const written: ChatMessage[] = [];
  for (let index = 0; index < messages.length; ) {
    const run: ChatMessage[] = [];
    while (results && messages[index]?.result) run.push(messages[index++]);
    const message = run.length ? resultsAsText(run, AFTER_RESULTS) : messages[index++];
    const texts = calls && message.calls.length && messageFrom(message, message.role, message.calls.flatMap(callParts));
    written.push(texts ? joined({ ...message, calls: [] }, message, texts) : message);
  }
  return written;
}

/** The messages with all that this template can't show written into their text. */
export function emulate(context: Context, messages: ChatMessage[], tools: Chat["tools"]): ChatMessage[] {
  const { can } = context;
  if (!tools.length && !messages.some(({ calls, result }) => calls.length || result)) return messages;
  const calls = !can.callForm;
  const results = calls ? !can.knowsResultRole : !can.resultForms;
  const describes = tools.length > 0 && !can.toolCarrier;
  if (!calls && !results && !describes) return messages;
  for (const message of messages)
    if (message.result ? results : calls && message.calls.length) report(context, "emulated", message);
  const written = roundsAsText(messages.map(defuse), calls, results);

  const path = ["tools"];
  const parts: Part[] = [];
  if (describes) {
    const json = stringifyJson(tools.map(wrapped), false);
    parts.push(...jsonBetween("You have access to the following tools:\n<tools>", json, "</tools>", path, ""));
  }
  if (tools.length && calls && (describes || !can.teachesCallTags)) parts.push(tag(HOW_TO_CALL, path, "\n\n"));
  if (!parts.length) return written;
  report(context, "emulated", { path });
  const [first] = written;
  const system = { ...messageFrom(first, "system", parts), path };
  return isInstruction(first) ? written.with(0, joined(first, first, system)) : [system, ...written];
}

/** Whether the model is asked for calls: the chat has tools, or `emulate` has described them. */
export function offersTools({ tools, messages: [first] }: Chat): boolean {
  const asksForCalls = (part: Part): boolean => isText(part) && isInContent(part) && part.text.includes(HOW_TO_CALL);
  return tools.length > 0 || first.parts.some(asksForCalls);
}
