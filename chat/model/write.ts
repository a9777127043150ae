// Writes a typed message as a template takes it. Every choice of form is in the message, so this knows no template.
import type { Message } from "../../runtime/chat/request.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import type { Fields } from "../../runtime/values/fields.ts";
import { type Call, type ChatMessage, isInContent, isText, type Part, type TextPart } from "./chat.ts";

export const jsonOf = (call: Call): string => call.json ?? stringifyJson(call.arguments, false);

function writeCall(call: Call): Fields {
  const called = { ...call.functionFields, name: call.name, arguments: call.asText ? jsonOf(call) : call.arguments };
  // In Node 20, it is many times slower to add a key to a literal that starts with a spread.
  const written: Fields = {
    __proto__: Object.prototype,
    ...call.fields,
    id: call.id,
    type: call.fields?.type ?? "function",
    function: called,
  };
  // Some templates print the whole call.
  if (written.arguments_text !== undefined) delete written.arguments_text;
  return written;
}

/** The parts of the content, with the texts that have a joint joined. */
function joinedParts(parts: readonly Part[]): Part[] {
  const joined: Part[] = [];
  for (const part of parts.filter(isInContent)) {
    const last = joined.at(-1);
    if (!isText(part) || part.joint === undefined || !last || !isText(last) || last.type === "reasoning")
      joined.push(part);
    else joined[joined.length - 1] = { ...last, text: last.text + part.joint + part.text };
  }
  return joined;
}

function writePart(part: Part): unknown {
  if (!isText(part)) return part.type === "data" ? part.value : part.fields;
  const key = part.type === "reasoning" ? "thinking" : "text";
  return { ...part.fields, type: key, [key]: part.text };
}

function writeContent({ parts, form }: ChatMessage): unknown {
  if (form === "none" || form === "null") return form === "null" ? null : undefined;
  if (form === "string" && parts.length === 1 && isInContent(parts[0])) return (parts[0] as TextPart).text;
  const joined = joinedParts(parts);
  if (form === "data") return writePart(joined[0]);
  if (form === "parts") return joined.length ? joined.map(writePart) : [{ type: "text", text: "" }];
  const texts = joined.map((part) => (part as TextPart).text);
  return form === "strings" ? texts : texts.join("\n");
}

function setOrDelete(fields: Fields, key: string, value: unknown): void {
  if (value !== undefined) fields[key] = value;
  else if (key in fields) delete fields[key];
}

export function writeMessage(message: ChatMessage): Message {
  const { calls, result } = message;
  // In Node 20, it is many times slower to add a key to an object that was spread.
  const written = Object.assign({}, message.fields) as Message;
  written.role = message.roleName;
  setOrDelete(written, "content", writeContent(message));
  for (const { field, text } of message.parts as TextPart[]) {
    if (field) written[field] = written[field] && text ? `${written[field]}\n\n${text}` : written[field] || text;
  }
  setOrDelete(written, "tool_calls", calls.length ? calls.map(writeCall) : undefined);
  if (result?.id !== undefined) written.tool_call_id = result.id;
  if (result?.name !== undefined) written.name = result.name;
  if (!message.weight && message.role === "assistant") written.weight = 0;
  return written;
}
