// A chat as one typed value. The readers in this folder make it, and nothing past them looks at a request's raw fields.
import type { Fields } from "../../runtime/values/fields.ts";
import type { Dict } from "../../runtime/values/kinds.ts";
import type { Path } from "../../runtime/values/origin.ts";
import type { Author } from "./roles.ts";
import type { Tool } from "./tools.ts";

export interface Chat {
  messages: ChatMessage[];
  tools: Tool[];
  documents: readonly Dict[];
  /** Whether the prompt ends with the header of a new turn. Undefined where the request doesn't say. */
  addsGenerationPrompt?: boolean;
  /** What of the last message the model goes on with: "content", "reasoning", or a field of the template's own. */
  continues?: string | false;
  /** All other keys of the request. */
  variables: Fields;
}

/** How a message's `content` is written: as a string, a list of parts, a list of strings, any JSON value, null, or not at all. */
export type ContentForm = "string" | "parts" | "strings" | "data" | "null" | "none";

export interface ChatMessage {
  /** "system", "developer", "user", "assistant" or "tool" for any spelling of these, and else a role of the template's own. */
  role: string;
  /** The role as the request spells it. */
  roleName: string;
  parts: Part[];
  form: ContentForm;
  calls: Call[];
  /** Set for a tool's result. */
  result?: Result;
  /** 0 for a turn that is context only, and is never trained. */
  weight: number;
  /** Where the caller's request has it. A message that `adapt` made has the path of the one that needed it. */
  path: Path;
  /** Where the caller's request has its role. */
  rolePath: Path;
  /** The caller's other fields, such as `name`. They are written back as they are, in their order. */
  fields: Fields;
}

export type Part = TextPart | DataPart | MediaPart;

export interface TextPart {
  /** A tag is a marker around other text, such as `<think>`, or an instruction of `adapt`'s own. */
  type: "text" | "reasoning" | "tag";
  text: string;
  author: Author;
  path: Path;
  /** What joins it to the text before it. Without one, it is a part of its own. */
  joint?: string;
  /** The message's field that holds it, if that isn't `content`. */
  field?: string;
  /** The caller's part, if it came as an object. */
  fields?: Fields;
}

/** Content that is neither text nor a list of parts, as a tool's result often is. */
export interface DataPart {
  type: "data";
  value: unknown;
  path: Path;
}

/** An image, a sound, a file or any other part that has no text of its own. */
export interface MediaPart {
  type: "media";
  /** Its `type` in the request, such as "image_url". */
  kind: string;
  path: Path;
  fields: Fields;
}

export interface Call {
  /** Counts the calls of the chat. It ties a result to its call, whatever becomes of the ids. */
  number: number;
  id?: string;
  name: string;
  /** Undefined if what the model wrote is not a JSON object. */
  arguments?: Dict;
  /** The arguments as they were written, if that is known. */
  json?: string;
  /** Whether the request has the arguments as JSON text in place of an object. */
  asText: boolean;
  path: Path;
  /** The caller's call and its `function`, for the order of their keys and any keys of their own. */
  fields?: Fields;
  functionFields?: Fields;
}

export interface Result {
  /** The call that it answers, if there is one. */
  call?: Call;
  id?: string;
  name?: string;
}

export const isText = (part: Part): part is TextPart => part.type !== "data" && part.type !== "media";
export const isBlank = (part: Part): boolean => isText(part) && !part.text.trim();
export const isReasoning = (part: Part): part is TextPart => part.type === "reasoning";

/** Reasoning that is not joined to the text by tags. */
export const isReasoningApart = (part: Part): part is TextPart => isReasoning(part) && part.joint === undefined;

/** Whether the part is written in `content`, and not in a field of its own. */
export const isInContent = (part: Part): boolean => !(part as TextPart).field;

/** Whether the message says something, besides its reasoning and its calls. */
export const speaks = ({ parts }: ChatMessage): boolean =>
  parts.some((part) => part.type !== "reasoning" && part.type !== "tag" && !isBlank(part));

export const isInstruction = ({ role }: ChatMessage): boolean => role === "system" || role === "developer";

/** A new message with the weight and the place of `source`. */
export function messageFrom(source: ChatMessage, role: string, parts: Part[] = []): ChatMessage {
  const { weight, path, rolePath } = source;
  return { role, roleName: role, parts, form: "string", calls: [], weight, path, rolePath, fields: {} };
}

export function describePath([name, ...steps]: Path): string {
  const step = (key: string | number): string =>
    /^[a-z_]\w*$/i.test(`${key}`) ? `.${key}` : `[${JSON.stringify(key)}]`;
  return name + steps.map(step).join("");
}
