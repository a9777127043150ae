// Reads a request: transformers' arguments, with messages as OpenAI or Anthropic writes them. Other dialects are first
// converted to this one, and say with `FIELD_PATH` what their callers call each field.
import { REASONING_NAMES } from "../../runtime/chat/messages.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import { truthy } from "../../runtime/values/compare.ts";
import { type Fields, fieldsOf, viewOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { recordedParts } from "./authors.ts";
import { CallReader } from "./calls.ts";
import { type Chat, type ChatMessage, describePath, isText, type Part, speaks } from "./chat.ts";
import { formOf, readPart, typeOfPart } from "./parts.ts";
import { authorOf, usualRole } from "./roles.ts";
import { readTools } from "./tools.ts";

/** On a message that was converted from another dialect: the caller's path for one of its fields, or with none for itself. */
export const FIELD_PATH: unique symbol = Symbol();
export type FieldPath = (...steps: Path) => Path;

export const REASONING_FIELDS: string[] = [...REASONING_NAMES, "thought", "tool_plan"];

/** Fields that become a part, a call or the weight, and are not written back under their own name. */
const CONVERTED = new Set(["refusal", "function_call", "images", "train", "loss_weight"]);

/** CSV has its numbers and booleans as text. */
const isOff = (value: unknown): boolean =>
  value != null && value !== "" && (Number(value) === 0 || /^false$/i.test(`${value}`));

export const weightOf = ({ weight, train, loss_weight }: Readonly<Fields>): number =>
  isOff(weight) || isOff(train) || isOff(loss_weight) ? 0 : 1;

class MessageReader {
  readonly messages: ChatMessage[] = [];
  readonly #calls = new CallReader();

  read(given: unknown, pathOf: FieldPath): void {
    const own = viewOf(given);
    const { role: roleName, content } = own;
    if (typeof roleName !== "string") badRequest(`${describePath(pathOf())} must be an object with a "role"`);
    const role = usualRole(roleName) ?? roleName;
    const author = authorOf(role);
    const message: ChatMessage = {
      role,
      roleName,
      parts: [],
      form: formOf(content, role === "tool"),
      calls: [],
      weight: weightOf(own),
      path: pathOf(),
      rolePath: pathOf("role"),
      fields: {},
    };
    const { parts, fields } = message;
    for (const key in own) {
      const value = own[key];
      const isUsual = key === "role" || key === "content";
      if (value == null || (!isUsual && CONVERTED.has(key))) continue;
      const isThought = !isUsual && role === "assistant" && typeof value === "string" && REASONING_FIELDS.includes(key);
      if (isThought) parts.push({ type: "reasoning", text: value, author, path: pathOf(key), field: key });
      else fields[key] = value;
    }
    if (role === "tool") message.result = this.#calls.answer(own.tool_call_id, own.name);
    else if (role !== "assistant") this.#calls.endRound();
    this.#readImages(message, own.images, pathOf);
    const hasBlocks = this.#readContent(message, content, pathOf, recordedParts(given));
    if (typeof own.refusal === "string" && own.refusal) {
      parts.push({ type: "text", text: own.refusal, author, path: pathOf("refusal"), joint: "\n\n" });
      if (message.form === "none") message.form = "string";
    }
    if (own.tool_calls != null || own.function_call != null) this.#readCalls(message, own, pathOf);
    if (hasBlocks && !parts.some((part) => part.type === "media")) message.form = speaks(message) ? "string" : "none";
    // A message of Anthropic's that held only results is all in those.
    if (!hasBlocks || role === "assistant" || parts.length) this.messages.push(message);
  }

  /** Ollama lists a message's pictures beside its text. */
  #readImages(message: ChatMessage, images: unknown, pathOf: FieldPath): void {
    if (images == null) return;
    for (const [index, image] of [images].flat().entries()) {
      message.parts.push(readPart({ type: "image", image }, "data", pathOf("images", index)));
      message.form = "parts";
    }
  }

  /** Returns whether the content had Anthropic's blocks for calls or results. */
  #readContent(message: ChatMessage, content: unknown, pathOf: FieldPath, recorded?: Part[]): boolean {
    const { parts, role } = message;
    const author = authorOf(role);
    const form = formOf(content, role === "tool");
    let hasBlocks = false;
    if (recorded) for (const part of recorded) parts.push(part);
    else if (form === "string") parts.push(readPart(content, author, pathOf("content")));
    else if (form === "data") parts.push({ type: "data", value: content, path: pathOf("content") });
    else if (form !== "none") {
      for (const [index, part] of (content as unknown[]).entries()) {
        const [type, path] = [typeOfPart(part), pathOf("content", index)];
        if (type === "tool_use") message.calls.push(this.#calls.read(part, path));
        else if (type === "tool_result") this.#readResultBlock(viewOf(part), path);
        else parts.push(readPart(part, author, path));
        hasBlocks ||= type === "tool_use" || type === "tool_result";
      }
    }
    return hasBlocks;
  }

  #readResultBlock({ tool_use_id, content, is_error }: Readonly<Fields>, path: Path): void {
    this.read({ role: "tool", tool_call_id: tool_use_id, content: content ?? "" }, (...steps) => [...path, ...steps]);
    const result = this.messages.at(-1) as ChatMessage;
    const [first] = result.parts;
    if (result.form === "parts" && result.parts.every(isText)) result.form = "string";
    // No template has a place for the flag, so the text says it.
    if (is_error !== true || (first && isText(first) && /^\W*\w*error/i.test(first.text))) return;
    if (first && isText(first)) first.joint = " ";
    result.parts.unshift({ type: "tag", text: "Error:", author: "adapt", path });
  }

  #readCalls({ calls }: ChatMessage, { tool_calls, function_call }: Readonly<Fields>, pathOf: FieldPath): void {
    if (tool_calls != null && !Array.isArray(tool_calls))
      badRequest(`${describePath(pathOf("tool_calls"))} must be a list`);
    for (const [index, call] of ((tool_calls ?? []) as unknown[]).entries())
      calls.push(this.#calls.read(call, pathOf("tool_calls", index)));
    // Some clients repeat their first call in the older field.
    if (function_call != null && !calls.length) calls.push(this.#calls.read(function_call, pathOf("function_call")));
  }
}

/** Reads messages that the request has under `name`. */
export function readMessages(given: readonly unknown[], name = "messages"): ChatMessage[] {
  const reader = new MessageReader();
  for (let index = 0; index < given.length; index++) {
    const message = given[index];
    // The reader asks for two steps at most, and spreading them is slow.
    const inList: FieldPath = (field?, item?) =>
      field === undefined ? [name, index] : item === undefined ? [name, index, field] : [name, index, field, item];
    reader.read(message, (message as { [FIELD_PATH]?: FieldPath } | null)?.[FIELD_PATH] ?? inList);
  }
  return reader.messages;
}

function continuedField(field: unknown): Chat["continues"] {
  if (field == null) return undefined;
  if (!truthy(field)) return false;
  return typeof field !== "string" ? "content" : REASONING_FIELDS.includes(field) ? "reasoning" : field;
}

/** The request is not changed, and the chat shares its texts and arguments. */
export function readChat(request: Request): Chat {
  if (!isDict(request)) badRequest("Expected an object, such as { messages }");
  const { messages, tools, documents, add_generation_prompt, continue_final_message, ...variables } = fieldsOf(request);
  if (!Array.isArray(messages) || !messages.length) badRequest('"messages" must be a list of one or more messages');
  if (documents != null && !(Array.isArray(documents) && documents.every(isDict)))
    badRequest('"documents" must be a list of objects');
  const hasFunctions = tools == null && Array.isArray(variables.functions) && variables.functions.length > 0;
  const offered = hasFunctions ? readTools(variables.functions, "functions") : readTools(tools);
  if (hasFunctions) delete variables.functions;
  return {
    messages: readMessages(messages),
    tools: offered,
    documents: (documents ?? []) as Chat["documents"],
    addsGenerationPrompt: add_generation_prompt == null ? undefined : truthy(add_generation_prompt),
    continues: continuedField(continue_final_message),
    variables,
  };
}
