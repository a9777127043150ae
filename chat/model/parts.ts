// Reads a message's content, in the parts that OpenAI's, Anthropic's and transformers' chats have.
import { type Fields, viewOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { Path } from "../../runtime/values/origin.ts";
import type { ContentForm, Part } from "./chat.ts";
import type { Author } from "./roles.ts";

const TEXT_TYPE = /^((in|out)put_)?text$/;
const REASONING_TYPE = /^(redacted_)?(thinking|reasoning)(_text)?$/;
const MEDIA_TYPE = /^(input_)?(image|audio|video|file|document)(_url)?$/;
export const IMAGE_TYPE: RegExp = /^(input_)?image(_url)?$/;

/** A part may leave its type out, and have only its one key. */
export function typeOfPart(part: unknown): string | undefined {
  if (typeof part === "string") return "text";
  const fields = viewOf(part);
  if (typeof fields.type === "string") return fields.type;
  const keys = Object.keys(fields).filter((key) => fields[key] != null);
  return keys.length === 1 && (keys[0] === "text" || MEDIA_TYPE.test(keys[0])) ? keys[0] : undefined;
}

/** A tool's result may be a list of any data, whose items may have a `type` of their own. */
function isPart(part: unknown, isResult: boolean): boolean {
  const type = typeOfPart(part);
  if (type === undefined || !isResult) return type !== undefined;
  return TEXT_TYPE.test(type) ? typeof (viewOf(part).text ?? part) === "string" : MEDIA_TYPE.test(type);
}

export function formOf(content: unknown, isResult: boolean): ContentForm {
  if (typeof content === "string") return "string";
  if (content == null) return "none";
  if (!Array.isArray(content)) return "data";
  if (!content.length) return isResult ? "data" : "none";
  if (!content.every((part) => isPart(part, isResult))) return "data";
  return content.every((part) => typeof part === "string") ? "strings" : "parts";
}

/** Mistral nests text parts in a thinking part. */
function thoughtIn({ thinking, reasoning, text }: Readonly<Fields>): unknown {
  const thought = thinking ?? reasoning ?? text ?? "";
  return Array.isArray(thought) ? thought.map((part) => viewOf(part).text ?? part).join("") : thought;
}

export function readPart(given: unknown, author: Author, path: Path): Part {
  if (!isDict(given)) return { type: "text", text: given as string, author, path };
  const fields = viewOf(given);
  const kind = typeOfPart(given) as string;
  const isThought = author === "assistant" && REASONING_TYPE.test(kind);
  const text = isThought
    ? thoughtIn(fields)
    : kind === "refusal"
      ? fields.refusal
      : TEXT_TYPE.test(kind) && fields.text;
  if (typeof text !== "string") return { type: "media", kind, path, fields };
  const isUsual = kind === "text" || kind === "thinking";
  return { type: isThought ? "reasoning" : "text", text, author, path, fields: isUsual ? fields : undefined };
}
