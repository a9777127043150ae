// Converts the Responses API's `instructions` and `input` to messages. An error starts with the field at fault.
import { badRequest, type Message } from "../../runtime/chat/request.ts";
import { viewOf } from "../../runtime/values/fields.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { describePath } from "./chat.ts";
import { ConvertedMessages, contentOf } from "./converted.ts";

export const STATELESS = "chatc stores nothing, so send the earlier items whole in input";

const unsupported = (path: Path, reason: string): never =>
  badRequest(`${describePath(path)} is not supported: ${reason}`);

function stringIn(item: unknown, field: string, path: Path): string {
  const value = viewOf(item)[field];
  return typeof value === "string" ? value : badRequest(`${describePath([...path, field])} must be a string`);
}

function textsIn(item: unknown, field: string, itemPath: Path): string[] {
  const [value, path] = [viewOf(item)[field], [...itemPath, field]];
  if (typeof value === "string") return [value];
  if (!Array.isArray(value)) badRequest(`${describePath(path)} must be a string or a list of parts`);
  return value.map((part, index) => {
    const { type } = viewOf(part);
    if (/^(((input|output|reasoning|summary)_)?text|refusal)$/.test(`${type}`))
      return stringIn(part, type === "refusal" ? type : "text", [...path, index]);
    return unsupported([...path, index], `its type is ${type}, and the model gets only text`);
  });
}

function reasoningIn(item: unknown, path: Path): string {
  const fields = viewOf(item);
  const textIn = (field: string): string => (fields[field] == null ? "" : textsIn(item, field, path).join("\n\n"));
  const text = textIn("content") || textIn("summary");
  if (text || !fields.encrypted_content) return text;
  return unsupported(path, "it has only encrypted reasoning, which is another server's. Leave it out.");
}

/** A reply's reasoning, text and calls are items of their own, and one message for a template. */
export function messagesOfInput(instructions: unknown, input: unknown): Message[] {
  const converted = new ConvertedMessages();
  const addWhole = (role: string, content: string, field: string): void =>
    converted.add({ role, content }, [field], { content: [field] });
  if (instructions != null && typeof instructions !== "string") badRequest("instructions must be a string");
  if (instructions) addWhole("system", instructions, "instructions");
  if (typeof input === "string") addWhole("user", input, "input");
  else if (!Array.isArray(input) || !(input.length || instructions))
    badRequest("input must be a string or a list of one or more items");
  let previousType: unknown;
  for (const [index, item] of (Array.isArray(input) ? input : []).entries()) {
    const [fields, path] = [viewOf(item), ["input", index]];
    const type = fields.type ?? (fields.role === undefined && fields.id ? "item_reference" : "message");
    if (type === "message") {
      const [role, texts] = [stringIn(item, "role", path), textsIn(item, "content", path)];
      if (previousType === type) converted.endTurn();
      if (role === "assistant") converted.addText("content", texts.join(""), path);
      else converted.add({ role, content: contentOf(texts) }, path);
    } else if (type === "reasoning") converted.addText("reasoning_content", reasoningIn(item, path), path);
    else if (type === "function_call") {
      const [id, name, values] = ["call_id", "name", "arguments"].map((field) => stringIn(item, field, path));
      converted.addCall({ id, name, values }, path);
    } else if (type === "function_call_output") {
      const [content, id] = [contentOf(textsIn(item, "output", path)), stringIn(item, "call_id", path)];
      const paths = { content: [...path, "output"], tool_call_id: [...path, "call_id"] };
      converted.add({ role: "tool", tool_call_id: id, content }, path, paths);
    } else if (type === "item_reference")
      unsupported(path, `it refers to a stored item. ${STATELESS}. Many clients do with store: false.`);
    else
      unsupported(
        path,
        `its type is ${JSON.stringify(type)}, and not message, reasoning, function_call or function_call_output`,
      );
    previousType = type;
  }
  return converted.messages;
}
