// The `images` column. TRL gives each row's list to the model's processor, which needs one image for each placeholder.
import { imageMeta } from "image-meta";
import { type Chat, describePath, type MediaPart } from "../../chat/model/chat.ts";
import { base64Url } from "../../chat/model/converted.ts";
import { parseIfText } from "../../chat/model/expect.ts";
import { IMAGE_TYPE } from "../../chat/model/parts.ts";
import { readsVariable } from "../../chat/probe/prober.ts";
import { viewOf } from "../../runtime/values/fields.ts";
import type { Exchange } from "./exchanges.ts";
import type { Reading, RowChat } from "./read.ts";

/** Gives the column's value for a line that holds these of a row's parts. */
export type ImageColumn = (parts: MediaPart[]) => unknown[];

/** A row may have a picture and its address too. The first of these that holds any counts. */
const COLUMNS = ["images", "image", ...["bytes", "path", "url"].flatMap((one) => [`image_${one}s`, `image_${one}`])];

export function imagePartsOf({ messages }: Chat): MediaPart[] {
  const found: MediaPart[] = [];
  for (const { parts } of messages)
    for (const part of parts) if (part.type === "media" && IMAGE_TYPE.test(part.kind)) found.push(part);
  return found;
}

/** Undefined for a bare placeholder. Arrow fills the keys that only other parts have with null. */
function inlineImage({ fields }: MediaPart): unknown {
  const { image, image_url, url, path, base64, source } = fields;
  return image || image_url || url || path || base64 || source || undefined;
}

/** The readers of Parquet and Arrow give bytes as base64. */
function dataUrl(base64: string, name: string): string {
  try {
    const { type } = imageMeta(Buffer.from(base64, "base64"));
    return base64Url(base64, `image/${type === "jpg" ? "jpeg" : type}`);
  } catch {
    throw new Error(`${name} holds bytes that are no image`);
  }
}

/** A processor opens a path, a URL or base64 by itself, but not the `{bytes, path}` that `datasets` stores. */
function asText(image: unknown, name: string): string {
  const { bytes, data, url, path, src } = viewOf(image);
  const base64 = bytes || data;
  if (typeof base64 === "string") return dataUrl(base64, name);
  const text = typeof image === "string" ? image : url || path || src;
  if (text && typeof text === "string") return text;
  throw new Error(`${name} must be an image: a path, a URL, or an object with "bytes" or "path"`);
}

function listIn({ row }: Reading, column: string): unknown[] {
  const value = row[column];
  const isJson = typeof value === "string" && /^\s*\[\s*["{\]]/.test(value);
  return value ? [isJson ? parseIfText(value, column) : value].flat() : [];
}

/** Undefined for a row that has neither images nor a column for them. */
export function imagesOfChat(reading: Reading, { chat, isLossy }: RowChat): ImageColumn | undefined {
  const { row, options, template } = reading;
  const parts = imagePartsOf(chat);
  const columns = COLUMNS.filter((name) => row[name] !== undefined);
  if (isLossy || (!parts.length && columns.every((name) => template && readsVariable(template, name))))
    return undefined;
  const column = columns.find((name) => listIn(reading, name).length) ?? "images";
  const listed = listIn(reading, column);
  // Beside a column with an image for every part, what the parts hold is only a name for each.
  const places = listed.length === parts.length ? parts : parts.filter((part) => !inlineImage(part));
  if (listed.length !== places.length) {
    if (options.asIs) return undefined;
    throw new Error(
      `The images and their placeholders differ in number: the column ${column} holds ${listed.length}, and the messages have ${places.length} such as {"type": "image"}`,
    );
  }
  const isKept = column === "images" && options.keep?.includes(column);
  const images = new Map<string, unknown>();
  for (const [index, { path }] of places.entries())
    images.set(describePath(path), isKept ? listed[index] : asText(listed[index], `${column}[${index}]`));
  return (held) =>
    held.map((part) => {
      const name = describePath(part.path);
      return images.get(name) ?? asText(inlineImage(part), name);
    });
}

export function imagesOfExchange(reading: Reading, { prompt, answers }: Exchange): ImageColumn | undefined {
  if (answers.length > 1) {
    const inPrompt = imagePartsOf(prompt.chat).length;
    const [stray] = answers.flatMap(({ chat }) => imagePartsOf(chat).slice(inPrompt));
    if (stray)
      throw new Error(`${describePath(stray.path)} is an image, but a pair's images must all be in its prompt`);
  }
  return imagesOfChat(reading, answers[0] ?? prompt);
}
