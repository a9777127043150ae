// Converts the Responses API's `instructions` and `input` to messages. An error starts with the field at fault.
import { badRequest, type Message } from "../../runtime/chat/request.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { type Fields, viewOf } from "../../runtime/values/fields.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { describePath } from "./chat.ts";
import { ConvertedMessages, contentOf, imagePart } from "./converted.ts";

export const STATELESS = "chatc stores nothing, so send the earlier items whole in input";

/** The request's tools, to which items of the input may add. */
export interface InputTools {
  /** Returns the names that the model sees for them. */
  add(tools: unknown, path: Path): string[];
  flatName(name: string, namespace?: string): string;
}

export interface Input {
  messages: Message[];
  /** Set if an item changed the request's `reasoning`. */
  reasoning?: Readonly<Fields>;
}

const OWN_REASONING = "chatc:";
/** How OpenAI's encrypted texts start. */
const FOREIGN_CIPHER = "gAAAA";

/** For clients that send back only an item's `encrypted_content`. It hides nothing, since the text is beside it. */
export const packReasoning = (text: string): string => OWN_REASONING + text;

const unpackReasoning = (packed: unknown): string =>
  typeof packed === "string" && packed.startsWith(OWN_REASONING) ? packed.slice(OWN_REASONING.length) : "";

const unsupported = (path: Path, reason: string): never =>
  badRequest(`${describePath(path)} is not supported: ${reason}`);

function stringIn(item: unknown, field: string, path: Path, ifAbsent?: string): string {
  const value = viewOf(item)[field] ?? ifAbsent;
  return typeof value === "string" ? value : badRequest(`${describePath([...path, field])} must be a string`);
}

function textOfPart(part: unknown, path: Path): string {
  const type = stringIn(part, "type", path);
  if (/^((input|output|reasoning|summary)_)?text$/.test(type)) return stringIn(part, "text", path);
  if (type === "refusal") return stringIn(part, type, path);
  if (type !== "encrypted_content") return unsupported(path, `its type is ${type}, and the model gets only text here`);
  // Codex passes what one agent wrote to another under this type, whether or not the server encrypted it.
  const text = stringIn(part, type, path);
  return text.startsWith(FOREIGN_CIPHER) ? unsupported(path, "it was encrypted by another server") : text;
}

function textOrImage(part: unknown, path: Path): string | object {
  const { type, image_url } = viewOf(part);
  if (type !== "input_image") return textOfPart(part, path);
  return image_url
    ? imagePart(viewOf(image_url).url ?? image_url)
    : unsupported(path, "chatc stores no files, so send the image as a data: URL in image_url");
}

function partsIn<T>(
  item: unknown,
  field: string,
  itemPath: Path,
  read: (part: unknown, path: Path) => T,
): (T | string)[] {
  const [value, path] = [viewOf(item)[field], [...itemPath, field]];
  if (typeof value === "string") return [value];
  if (!Array.isArray(value)) badRequest(`${describePath(path)} must be a string or a list of parts`);
  return value.map((part, index) => read(part, [...path, index]));
}

const textsIn = (item: unknown, field: string, path: Path): string[] => partsIn(item, field, path, textOfPart);

function reasoningIn(item: Item, path: Path): string {
  const textIn = (field: string): string => (item[field] == null ? "" : textsIn(item, field, path).join("\n\n"));
  const text = textIn("content") || unpackReasoning(item.encrypted_content) || textIn("summary");
  if (text || !item.encrypted_content) return text;
  return unsupported(path, "it has only encrypted reasoning, which is another server's. Leave it out.");
}

type Item = Readonly<Fields>;

/** Those of these fields that the item has. */
const picked = (item: Item, ...fields: string[]): Fields =>
  Object.fromEntries(fields.filter((field) => item[field] != null).map((field) => [field, item[field]]));

/** For a call to one of OpenAI's own tools, its arguments. Another model made it, and ours reads it as a function's. */
const BUILT_IN_CALLS: Record<string, (item: Item) => unknown> = {
  local_shell_call: (item) => item.action,
  shell_call: (item) => item.action,
  apply_patch_call: (item) => item.operation,
  tool_search_call: (item) => item.arguments,
  web_search_call: (item) => item.action,
  file_search_call: (item) => picked(item, "queries"),
  code_interpreter_call: (item) => picked(item, "code"),
};

/** The calls that OpenAI ran itself. Each item holds the result too. */
const HOSTED_CALLS = new Set(["web_search_call", "file_search_call", "code_interpreter_call", "mcp_call"]);

/** A reply's reasoning, text and calls are items of their own, and one message for a template. */
class InputReader {
  readonly converted = new ConvertedMessages();
  reasoning?: Item;
  readonly #tools: InputTools;
  #previousType?: string;

  constructor(tools: InputTools) {
    this.#tools = tools;
  }

  read(item: Item, path: Path): void {
    const type = stringIn(item, "type", path, item.role === undefined && item.id ? "item_reference" : "message");
    if (type.endsWith("_call")) this.#readCall(type, item, path);
    else if (type.endsWith("_output")) this.#readOutput(type, item, path);
    else if (type === "message") this.#readMessage(item, path);
    else if (type === "reasoning") this.converted.addText("reasoning_content", reasoningIn(item, path), path);
    else if (type === "agent_message") {
      const heading = `Message from ${stringIn(item, "author", path)} to ${stringIn(item, "recipient", path)}:`;
      this.converted.add({ role: "user", content: [heading, ...textsIn(item, "content", path)].join("\n") }, path);
    } else if (type === "additional_tools") this.#tools.add(item.tools, [...path, "tools"]);
    else if (type === "configuration_update") this.reasoning = { ...this.reasoning, ...viewOf(item.reasoning) };
    else if (type === "item_reference")
      unsupported(path, `it refers to a stored item. ${STATELESS}. Many clients do with store: false.`);
    // With no content, this only marks where the client shortened the chat.
    else if (type !== "context_compaction" || item.encrypted_content) this.#refuse(type, path);
    this.#previousType = type;
  }

  #refuse(type: string, path: Path): never {
    const reason = type.includes("compaction")
      ? "chatc neither writes nor reads encrypted summaries, so send a summary as a message"
      : "chatc reads messages, reasoning, and calls with their outputs";
    return unsupported(path, `its type is ${JSON.stringify(type)}, and ${reason}`);
  }

  #readMessage(item: Item, path: Path): void {
    const role = stringIn(item, "role", path);
    if (this.#previousType === "message") this.converted.endTurn();
    if (role === "assistant") this.converted.addText("content", textsIn(item, "content", path).join(""), path);
    else this.converted.add({ role, content: contentOf(partsIn(item, "content", path, textOrImage)) }, path);
  }

  #readCall(type: string, item: Item, path: Path): void {
    const text = (field: string, ifAbsent?: string): string => stringIn(item, field, path, ifAbsent);
    const isBuiltIn = Object.hasOwn(BUILT_IN_CALLS, type);
    if (!isBuiltIn && !["function_call", "custom_tool_call", "mcp_call"].includes(type)) this.#refuse(type, path);
    const id = isBuiltIn || type === "mcp_call" ? text("call_id", text("id", "")) : text("call_id");
    if (isBuiltIn) {
      this.converted.addCall({ id, name: type.replace(/_call$/, ""), values: BUILT_IN_CALLS[type](item) ?? {} }, path);
    } else {
      const name = this.#tools.flatName(text("name"), text("namespace", text("server_label", "")));
      const values = type === "custom_tool_call" ? { input: text("input") } : text("arguments");
      this.converted.addCall({ id, name, values }, path);
    }
    if (!HOSTED_CALLS.has(type)) return;
    const result = picked(item, "status", "results", "output", "outputs", "error");
    this.converted.add({ role: "tool", tool_call_id: id, content: stringifyJson(result, false) }, path, {
      content: path,
    });
  }

  #readOutput(type: string, item: Item, path: Path): void {
    let content: unknown;
    if (/^(function|custom_tool|local_shell)_call_output$/.test(type))
      content = contentOf(partsIn(item, "output", path, textOrImage));
    else if (/^(shell|apply_patch)_call_output$/.test(type))
      content = stringifyJson(picked(item, "status", "output"), false);
    else if (type === "tool_search_output")
      content = stringifyJson({ tools: this.#tools.add(item.tools, [...path, "tools"]) }, false);
    else this.#refuse(type, path);
    const paths = { content: [...path, "output"], tool_call_id: [...path, "call_id"] };
    // Codex gives a tool's name in place of an id for an output that no call asked for.
    if (item.call_id == null && typeof item.name === "string") {
      const name = this.#tools.flatName(item.name, stringIn(item, "namespace", path, ""));
      this.converted.add({ role: "tool", name, content }, path, paths);
    } else {
      const otherId = type === "tool_search_output" ? "" : type === "local_shell_call_output" ? item.id : undefined;
      const id = stringIn({ call_id: item.call_id ?? otherId }, "call_id", path);
      this.converted.add({ role: "tool", tool_call_id: id, content }, path, paths);
    }
  }
}

export function readInput(instructions: unknown, input: unknown, tools: InputTools): Input {
  const reader = new InputReader(tools);
  const addWhole = (role: string, content: string, field: string): void =>
    reader.converted.add({ role, content }, [field], { content: [field] });
  if (instructions != null && typeof instructions !== "string") badRequest("instructions must be a string");
  if (instructions) addWhole("system", instructions, "instructions");
  if (typeof input === "string") addWhole("user", input, "input");
  else if (Array.isArray(input))
    for (const [index, item] of input.entries()) reader.read(viewOf(item), ["input", index]);
  const { messages } = reader.converted;
  if (!messages.length || (typeof input !== "string" && !Array.isArray(input)))
    badRequest("input must be a string or a list of one or more items, with a message among them");
  return { messages, reasoning: reader.reasoning };
}
