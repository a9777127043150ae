// The Responses API's items, as a chat's messages.
import type { Message } from "../../chat/index.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import { badField } from "../api-error.ts";
import type { Body } from "../body.ts";

export const STATELESS = "chatc stores nothing, so send the earlier items whole in input";

function stringIn(item: Body, field: string, place: string): string {
  const value = item[field];
  return typeof value === "string" ? value : badField(`${place}.${field}`, "must be a string");
}

function textOfPart(given: unknown, place: string): string {
  const part = fieldsOf(given);
  if (part.type === "refusal") return stringIn(part, "refusal", place);
  if (/^(?:(?:input|output|reasoning|summary)_)?text$/.test(`${part.type}`)) return stringIn(part, "text", place);
  return badField(place, `has the type ${JSON.stringify(part.type)}, but only text is supported`, "unsupported");
}

function textsIn(item: Body, field: string, place: string): string[] {
  const value = item[field];
  if (typeof value === "string") return [value];
  if (!Array.isArray(value)) badField(`${place}.${field}`, "must be a string or a list of parts");
  return value.map((part, index) => textOfPart(part, `${place}.${field}[${index}]`));
}

function contentIn(item: Body, field: string, place: string): string | object[] {
  const texts = textsIn(item, field, place);
  return texts.length > 1 ? texts.map((text) => ({ type: "text", text })) : texts.join("");
}

function reasoningIn(item: Body, place: string): string {
  const textIn = (field: string): string => (item[field] == null ? "" : textsIn(item, field, place).join("\n\n"));
  const text = textIn("content") || textIn("summary");
  if (text || !item.encrypted_content) return text;
  return badField(place, "has only encrypted reasoning, which is another server's. Leave it out.", "unsupported");
}

/** A reply's reasoning, text and calls are items of their own, and one message for a template. */
export function messagesOf(input: unknown): Message[] {
  if (typeof input === "string") return [{ role: "user", content: input }];
  if (!Array.isArray(input)) badField("input", "must be a string or a list of items");
  const messages: Message[] = [];
  /** The assistant's message that the next item may add to. */
  function reply(): Message {
    if (messages.at(-1)?.role !== "assistant") messages.push({ role: "assistant", content: "" });
    return messages[messages.length - 1];
  }
  let previousType: unknown;
  for (const [index, given] of input.entries()) {
    const [item, place] = [fieldsOf(given), `input[${index}]`];
    const type = item.type ?? (item.role === undefined && item.id ? "item_reference" : "message");
    if (type === "message") {
      const role = stringIn(item, "role", place);
      if (role === "assistant" && previousType !== type) reply().content += textsIn(item, "content", place).join("");
      else if (role === "assistant") messages.push({ role, content: textsIn(item, "content", place).join("") });
      else messages.push({ role, content: contentIn(item, "content", place) });
    } else if (type === "reasoning") {
      const text = reasoningIn(item, place);
      if (text) reply().reasoning_content = (reply().reasoning_content ?? "") + text;
    } else if (type === "function_call") {
      const [id, name, values] = ["call_id", "name", "arguments"].map((field) => stringIn(item, field, place));
      reply().tool_calls ??= [];
      reply().tool_calls.push({ id, type: "function", function: { name, arguments: values } });
    } else if (type === "function_call_output") {
      const content = contentIn(item, "output", place);
      messages.push({ role: "tool", tool_call_id: stringIn(item, "call_id", place), content });
    } else if (type === "item_reference") {
      badField(place, `refers to a stored item: ${STATELESS}. Many clients do with store: false.`, "unsupported");
    } else {
      const known = "message, reasoning, function_call and function_call_output";
      badField(place, `has the type ${JSON.stringify(type)}, but only ${known} are supported`, "unsupported");
    }
    previousType = type;
  }
  return messages;
}
