// Takes the images out of a request, in whichever client's shape they come, so that no template, trace or search sees their data.
import { recordSource, sourceOf } from "../../chat/model/authors.ts";
import { describePath, type Part } from "../../chat/model/chat.ts";
import { formOf, IMAGE_TYPE, typeOfPart } from "../../chat/model/parts.ts";
import { FIELD_PATH, type FieldPath } from "../../chat/model/read.ts";
import { usualRole } from "../../chat/model/roles.ts";
import { badRequest, type Message, type Request } from "../../runtime/chat/request.ts";
import { type Fields, fieldsOf, viewOf } from "../../runtime/values/fields.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { MOST_IMAGES, readPicture } from "../images/picture.ts";
import type { Picture } from "../images/types.ts";

/** Base64 has none of the characters that mark a URL or a file's name, and no image's is as short as most paths. */
const isBase64 = (text: string): boolean => text.length >= 32 && !/[.:\\]/.test(text);

/** Stands in a request for an image's data. A template sees only an empty `url`. */
export class Attachment {
  readonly url = "";
  readonly #field: string;
  #data: unknown;

  constructor(data: unknown, path: Path) {
    this.#data = data;
    this.#field = describePath(path);
  }

  get field(): string {
    return this.#field;
  }

  get isBlob(): boolean {
    return this.#data instanceof Blob;
  }

  async readBlob(): Promise<void> {
    if (this.#data instanceof Blob) this.#data = await this.#data.arrayBuffer();
  }

  toPicture(): Picture {
    const [data, field] = [this.#data, this.#field];
    if (ArrayBuffer.isView(data))
      return readPicture(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), field);
    if (data instanceof ArrayBuffer) return readPicture(new Uint8Array(data), field);
    if (this.isBlob)
      badRequest(
        `${field} is a Blob, which only generate and stream can wait for. Give its bytes: await blob.arrayBuffer()`,
      );
    if (typeof data !== "string" && !(data instanceof URL))
      badRequest(`${field} must hold an image as bytes, a Blob or a data: URL`);
    const text = String(data);
    if (/^data:/i.test(text)) return readPicture(text, field);
    if (isBase64(text)) return readPicture(`data:;base64,${text}`, field);
    return badRequest(
      `${field} names a URL, a path or a file, which is never opened. Give the image's bytes or a data: URL`,
    );
  }
}

export const isImagePart = (part: unknown): boolean => IMAGE_TYPE.test(typeOfPart(part) ?? "");

/** Undefined for a part that only marks an image's place. */
function dataIn(fields: Readonly<Fields>): unknown {
  const { image, image_url, input_image, source, url, path, file_id, base64, data } = fields;
  const encoded = base64 ?? data;
  if (typeof encoded === "string" && encoded) return /^data:/i.test(encoded) ? encoded : `data:;base64,${encoded}`;
  const held = encoded || image || image_url || input_image || source || url || path || file_id || undefined;
  const isWrapper = held instanceof Map || (held && [Object.prototype, null].includes(Object.getPrototypeOf(held)));
  return isWrapper ? (dataIn(viewOf(held)) ?? (Object.values(viewOf(held)).some(Boolean) ? held : undefined)) : held;
}

/** A list with `change` applied to its items, or the same list if none changes. */
function mapped<Item>(items: Item[], change: (item: Item, index: number) => Item): Item[] {
  const changed = items.map(change);
  return changed.some((item, index) => item !== items[index]) ? changed : items;
}

/** Content that is not a list of parts is printed as JSON, which would spell an image's data out. */
function refuseStrayImage(items: unknown[], pathOf: (index: number) => Path): void {
  const holdsImage = (data: unknown): boolean =>
    typeof data === "string"
      ? /^data:/i.test(data)
      : [Uint8Array, ArrayBuffer, Blob].some((type) => data instanceof type);
  const index = items.findIndex((item) => isImagePart(item) && holdsImage(dataIn(viewOf(item))));
  if (index >= 0)
    badRequest(
      `${describePath(pathOf(index).slice(0, -1))} has an image, so it must be a list of text and image parts`,
    );
}

export interface Detached {
  /** The very same request if it has no image with data. Each such part is `{ type: "image", image: Attachment }`. */
  request: Request;
  attachments: Attachment[];
}

/** Nothing is decoded or checked here. */
export function detachImages(request: Request): Detached {
  const attachments: Attachment[] = [];
  const replacements = new Map<unknown, Fields>();

  function attach(data: unknown, path: Path): Attachment {
    attachments.push(data instanceof Attachment ? data : new Attachment(data, path));
    return attachments[attachments.length - 1];
  }

  function inContent(content: unknown, isResult: boolean, pathOf: (index: number) => Path): unknown {
    const isParts = formOf(content, isResult) === "parts";
    if (!isParts) refuseStrayImage([content].flat(), pathOf);
    if (!isParts) return content;
    return mapped(content as unknown[], (part, index) => {
      const fields = viewOf(part);
      if (fields.type === "tool_result" && !isResult) {
        const inner = inContent(fields.content, true, (at) => [...pathOf(index), "content", at]);
        return inner === fields.content ? part : { ...fields, content: inner };
      }
      const data = isImagePart(part) ? dataIn(fields) : undefined;
      if (data === undefined) return part;
      const replacement = { type: "image", image: attach(data, pathOf(index)) };
      replacements.set(part, replacement);
      return replacement;
    });
  }

  function inMessage(message: Message, index: number): Message {
    const { role, content: given, images: listed } = viewOf(message);
    if (typeof given !== "object" && listed == null) return message;
    const ownPath = (message as { [FIELD_PATH]?: FieldPath })[FIELD_PATH];
    const pathOf: FieldPath = ownPath ?? ((...steps) => ["messages", index, ...steps]);
    const before = attachments.length;
    const images = [listed ?? []].flat().map((data, at) => attach(data, pathOf("images", at)));
    const content = inContent(given, usualRole(`${role}`) === "tool", (at) => pathOf("content", at));
    if (attachments.length === before) return message;
    const copy = { ...fieldsOf(message), content, ...(listed != null && { images }), [FIELD_PATH]: ownPath };
    // A message that `adapt` returned must not forget who wrote its texts.
    const source = sourceOf(message);
    const detached = (part: Part): Part => {
      const fields = part.type === "media" && replacements.get(part.fields);
      return fields ? { type: "media", kind: "image", path: part.path, fields } : part;
    };
    if (source) recordSource(copy as object as Message, { ...source, parts: source.parts.map(detached) });
    return copy as object as Message;
  }

  const { system, messages } = viewOf(request);
  const changes = {
    system: inContent(system, false, (at) => ["system", at]),
    messages: Array.isArray(messages) ? mapped(messages, inMessage) : messages,
  };
  if (!attachments.length) return { request, attachments };
  return { request: fieldsOf({ ...fieldsOf(request), ...changes }) as Request, attachments };
}

export function checkImageCount(attachments: Attachment[]): void {
  const extra = attachments[MOST_IMAGES];
  if (extra)
    badRequest(
      `${extra.field} is one image too many: the request has ${attachments.length}, and the limit is ${MOST_IMAGES}`,
    );
}

/** The request with the bytes of each Blob in its place. Undefined if it has none, so that there is nothing to wait for. */
export function withBlobsRead(given: Request): Promise<Request> | undefined {
  const { request, attachments } = detachImages(given);
  if (!attachments.some(({ isBlob }) => isBlob)) return undefined;
  checkImageCount(attachments);
  return Promise.all(attachments.map((attachment) => attachment.readBlob())).then(() => request);
}
