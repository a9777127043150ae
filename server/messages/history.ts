// A Messages body's `system` and `messages`, as messages that hold only what the model is to see. What a block carries
// for Anthropic's own service, such as `cache_control` or a signature, is left behind.
import { describePath } from "../../chat/model/chat.ts";
import { base64Url, imagePart } from "../../chat/model/converted.ts";
import type { Located } from "../../chat/model/expect.ts";
import { FIELD_PATH, type FieldPath } from "../../chat/model/read.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { badField } from "../api-error.ts";
import type { Body } from "../body.ts";

/** A content block, and where the caller has it. */
interface Block {
  fields: Body;
  path: Path;
}

interface Turn {
  role: string;
  blocks: Block[];
  path: Path;
}

/** What system messages change of the request's settings. */
export interface Amendments {
  addedTools: Block[];
  removedTools: Set<string>;
  effort?: unknown;
}

const ROLES = ["user", "assistant", "system", "developer"];

/** Claude Code's first line of system text. It differs in each request, so no prompt that had it could be reused. */
const BILLING_HEADER = /^\s*x-anthropic-billing-header:[^\n]*\n*/i;

const refuse = (path: Path, reason: string, code?: string): never => badField(describePath(path), reason, code);

function stringIn({ fields, path }: Block, key: string): string {
  const value = fields[key];
  return typeof value === "string" ? value : refuse([...path, key], "must be a string");
}

const inner = ({ fields, path }: Block, key: string): Block => ({
  fields: fieldsOf(fields[key]),
  path: [...path, key],
});
const textBlock = (text: string, path: Path): Block => ({ fields: { type: "text", text }, path });
const isOfType = (type: string) => (block: Block) => block.fields.type === type;

function blocksOf(content: unknown, path: Path): Block[] {
  if (content == null) return [];
  if (typeof content === "string") return [textBlock(content, path)];
  if (!Array.isArray(content)) return refuse(path, "must be a string or a list of content blocks");
  return content.map((given, index) => {
    const block = { fields: fieldsOf(given), path: [...path, index] };
    return isDict(given) && stringIn(block, "type") ? block : refuse(block.path, 'must be an object with a "type"');
  });
}

const lines = (texts: unknown[]): string => texts.filter((text) => text && typeof text === "string").join("\n");
const textsIn = ({ fields, path }: Block): string[] => blocksOf(fields.content, [...path, "content"]).map(textOf);
const available = (name: string): string => `The tool ${name} is available.`;

/** The words of a block that is no call, result or reasoning. */
function textOf(block: Block): string {
  const { type, title, context } = block.fields;
  if (type === "text") return stringIn(block, "text");
  // Every tool is in the prompt from the start, so a tool that a search has found needs only its name.
  if (type === "tool_reference") return available(stringIn(block, "tool_name"));
  if (type === "search_result") return lines([title, block.fields.source, ...textsIn(block)]);
  const source = inner(block, "source");
  if (type === "document" && source.fields.type === "text") return lines([title, context, stringIn(source, "data")]);
  if (type === "document" && source.fields.type === "content") return lines([title, context, ...textsIn(source)]);
  const reason = type === "image" || type === "document" ? "the model gets only text here" : "it has no meaning here";
  return refuse(block.path, `is not supported: its type is ${type}, and ${reason}`, "unsupported");
}

const asText = (block: Block): Block => textBlock(textOf(block), block.path);

function textOrImage(block: Block): Block {
  if (block.fields.type !== "image") return asText(block);
  const source = inner(block, "source");
  const { type, media_type } = source.fields;
  if (type !== "base64")
    refuse(
      block.path,
      "is not supported: chatc opens no URL and stores no files, so send the image as base64",
      "unsupported",
    );
  return { ...block, fields: fieldsOf(imagePart(base64Url(stringIn(source, "data"), media_type))) };
}

function readResult(block: Block): Block {
  const { is_error } = block.fields;
  const blocks = blocksOf(block.fields.content, [...block.path, "content"]).map(textOrImage);
  const parts = blocks.map(({ fields }) => fields);
  const content = blocks.some(isOfType("image")) ? parts : lines(parts.map(({ text }) => text));
  return { ...block, fields: { type: "tool_result", tool_use_id: stringIn(block, "tool_use_id"), content, is_error } };
}

function readCall(block: Block): Block {
  const input = block.fields.input ?? {};
  if (!isDict(input)) refuse([...block.path, "input"], "must be an object");
  return { ...block, fields: { type: "tool_use", id: stringIn(block, "id"), name: stringIn(block, "name"), input } };
}

function remind(result: Body, text: string): void {
  if (Array.isArray(result.content)) result.content.push({ type: "text", text });
  else result.content += `${result.content && "\n\n"}${text}`;
}

/**
 * Claude Code puts its reminders after the results, in the same message. They are no new question, and as a user's turn
 * they would make many templates drop the reasoning so far. So they stay with the result that they follow.
 */
function userBlocks(given: Block[]): Block[] {
  const blocks: Block[] = [];
  for (const block of given) {
    const read = block.fields.type === "tool_result" ? readResult(block) : textOrImage(block);
    const [last, text] = [blocks.at(-1)?.fields, `${read.fields.text}`.trim()];
    const isReminder = text.startsWith("<system-reminder>") && text.endsWith("</system-reminder>");
    if (isReminder && last?.type === "tool_result") remind(last, text);
    else if (text) blocks.push(read);
  }
  return blocks;
}

/** Reasoning that the client asked not to see travels in its signature. */
const HIDDEN_THOUGHT = "chatc:";
export const signatureOf = (hidden: string): string => HIDDEN_THOUGHT + Buffer.from(hidden).toString("base64");

function thoughtOf(block: Block): string {
  const { signature } = block.fields;
  const isOwn = typeof signature === "string" && signature.startsWith(HIDDEN_THOUGHT);
  const hidden = isOwn ? Buffer.from(signature.slice(HIDDEN_THOUGHT.length), "base64").toString() : "";
  return stringIn(block, "thinking") || hidden;
}

function assistantBlock(block: Block): Block[] {
  const { type } = block.fields;
  // Only Anthropic can decrypt it.
  if (type === "redacted_thinking") return [];
  if (type === "thinking") return [{ ...block, fields: { type, text: thoughtOf(block) } }];
  return [type === "tool_use" ? readCall(block) : asText(block)];
}

function systemBlock(block: Block, { addedTools, removedTools }: Amendments): Block {
  const { type } = block.fields;
  if (type !== "tool_addition" && type !== "tool_removal")
    return textBlock(textOf(block).replace(BILLING_HEADER, ""), block.path);
  let tool = inner(block, "tool");
  if (tool.fields.definition != null) {
    tool = inner(tool, "definition");
    addedTools.push(tool);
  }
  const name = stringIn(tool, "name");
  removedTools[type === "tool_removal" ? "add" : "delete"](name);
  return textBlock(type === "tool_removal" ? `The tool ${name} is withdrawn.` : available(name), block.path);
}

const isSaid = ({ fields }: Block): boolean => fields.text !== "";

function write({ role, blocks: all, path }: Turn): Located {
  const thoughts = all.filter(isOfType("thinking"));
  const blocks = all.filter((block) => block.fields.type !== "thinking");
  // A client turns a string into a block to mark it for caching, and that must not change the prompt.
  const isString = blocks.length < 2 && blocks.every(isOfType("text"));
  const pathOf: FieldPath = (...steps) => {
    const [field, index = 0] = steps;
    const block = field === "content" ? blocks[index as number] : field === "reasoning_content" && thoughts[0];
    return block ? block.path : [...path, ...steps];
  };
  return {
    role,
    content: isString ? (blocks[0]?.fields.text ?? "") : blocks.map(({ fields }) => fields),
    ...(thoughts.length > 0 && { reasoning_content: thoughts.map(({ fields }) => fields.text).join("\n\n") }),
    [FIELD_PATH]: pathOf,
  } as Located;
}

export function readHistory({ system, messages }: Body): Amendments & { messages: Located[] } {
  if (!Array.isArray(messages) || !messages.length) badField("messages", "must be a list of one or more messages");
  const amendments: Amendments = { addedTools: [], removedTools: new Set() };
  const turns: Turn[] = [];
  function instruct(role: string, given: Block[], path: Path, isShown = true): void {
    const blocks = given.map((block) => systemBlock(block, amendments)).filter(isSaid);
    if (isShown && blocks.length) turns.push({ role, blocks, path });
  }
  instruct("system", blocksOf(system, ["system"]), ["system"]);
  const lastUser = messages.findLastIndex((message) => fieldsOf(message).role === "user");
  for (const [index, message] of messages.entries()) {
    const [{ role, content, clear_at, output_config }, path] = [fieldsOf(message), ["messages", index]];
    if (typeof role !== "string" || !ROLES.includes(role))
      return refuse([...path, "role"], 'must be "user", "assistant" or "system"');
    const blocks = blocksOf(content, [...path, "content"]);
    if (role === "user") turns.push({ role, blocks: userBlocks(blocks), path });
    else if (role === "assistant") {
      // Assistant's messages in a row are one turn: some clients keep each block in a message of its own.
      if (turns.at(-1)?.role !== role) turns.push({ role, blocks: [], path });
      for (const block of blocks.flatMap(assistantBlock).filter(isSaid)) turns[turns.length - 1].blocks.push(block);
    } else {
      instruct(role, blocks, path, clear_at !== "next_user_message" || index > lastUser);
      amendments.effort = fieldsOf(output_config).effort ?? amendments.effort;
    }
  }
  if (!turns.length) badField("messages", "must hold a message that says something");
  return { ...amendments, messages: turns.map(write) };
}
