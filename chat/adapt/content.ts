// A message's content as a string or as parts.
import { badRequest, type Message } from "../../runtime/chat/request.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { printsPart } from "../probe/messages.ts";
import { type Fields, fieldsOf, type Prober } from "../probe/prober.ts";
import { inShape, type Shapes, textPart } from "../probe/shapes.ts";
import { SAMPLE } from "../probe/words.ts";
import { fieldNote } from "./source.ts";

/** What templates call OpenAI's kinds of part. */
const PART_TYPES = new Map([
  ["image_url", "image"],
  ["input_audio", "audio"],
  ["audio_url", "audio"],
  ["video_url", "video"],
]);

export const isEmpty = (content: unknown): boolean =>
  content == null || content === "" || (Array.isArray(content) && !content.length);

export function textIn(part: unknown): string | undefined {
  const { type, text, refusal } = typeof part === "string" ? textPart(part) : fieldsOf(part);
  const found = type === "refusal" ? refusal : /^((in|out)put_)?text$/.test(`${type ?? "text"}`) && text;
  return typeof found === "string" ? found : undefined;
}

/** Content as a list of parts. A tool's result may be any data, which becomes its JSON. */
export function partsOf(content: unknown): unknown[] {
  if (isEmpty(content)) return [];
  if (Array.isArray(content) && content.every((part) => textIn(part) !== undefined || fieldsOf(part).type))
    return content;
  return [typeof content === "string" ? content : stringifyJson(content, false)];
}

/** Two contents as one, with a blank line between. If the first is a list it grows in place, so joining many is linear. */
export function joined(first: unknown, second: unknown): unknown {
  if (isEmpty(first) || isEmpty(second)) return isEmpty(first) ? second : first;
  const [head, tail] = [first, second].map((content) =>
    Array.isArray(content) ? content : [typeof content === "string" ? content : stringifyJson(content, false)],
  );
  const [left, right] = [textIn(head.at(-1)), textIn(tail[0])];
  const textsMeet = left !== undefined && right !== undefined;
  if (textsMeet) head[head.length - 1] = `${left}\n\n${right}`;
  for (const part of tail.slice(textsMeet ? 1 : 0)) head.push(part);
  return head.length === 1 && typeof head[0] === "string" ? head[0] : head;
}

function printedPartTypes(prober: Prober): string[] {
  const types = new Set([...PART_TYPES].flat());
  return [...types].filter((type) =>
    printsPart(prober, { type, [type]: type.includes("_") ? { url: SAMPLE } : SAMPLE }),
  );
}

function refusePart(part: unknown, message: Message): never {
  const place = `in a message of role "${message.role}"${fieldNote(message, ".content")}`;
  return badRequest(`The template can't show a part of type "${fieldsOf(part).type}" ${place}`);
}

function adaptPart(prober: Prober, part: unknown, message: Message): unknown {
  const text = textIn(part);
  if (text !== undefined) return { ...fieldsOf(part), ...textPart(text) };
  const fields: Fields = fieldsOf(part);
  const type = `${fields.type}`;
  const printed = prober.learn(printedPartTypes);
  if (printed.includes(type)) return part;
  const other = [...PART_TYPES]
    .flatMap((pair) => (pair.includes(type) ? pair : []))
    .find((one) => printed.includes(one));
  if (other) return { ...fields, type: other, [other]: fields[other] ?? fieldsOf(fields[type]).url ?? fields[type] };
  // Other kinds of part, such as an assistant's "thinking", are a template's own.
  const named = prober.source.includes(`'${type}'`) || prober.source.includes(`"${type}"`);
  return named ? part : refusePart(part, message);
}

export function adaptContent(prober: Prober, message: Message, shapes: Shapes): unknown {
  const content: unknown = message.content;
  if (isEmpty(content) || typeof content === "string")
    return inShape(shapes, isEmpty(content) ? "" : (content as string));
  const parts = partsOf(content);
  if (parts !== content) return inShape(shapes, parts[0] as string);
  if (shapes.parts) return parts.map((part) => adaptPart(prober, part, message));
  const texts = parts.map(textIn);
  return texts.includes(undefined)
    ? refusePart(parts[texts.indexOf(undefined)], message)
    : inShape(shapes, texts.join("\n"));
}
