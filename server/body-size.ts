// A body may be large for its images, which are quick to read. All the rest of it has a smaller limit.
import { formOf, IMAGE_TYPE, typeOfPart } from "../chat/model/parts.ts";
import { viewOf } from "../runtime/values/fields.ts";
import { ApiError } from "./api-error.ts";
import { type Body, readBody } from "./body.ts";
import type { Job } from "./protocol.ts";

/** A parser's time goes with the number of these, and base64 has few or none. */
const PUNCTUATION = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number('",:[{\\'.includes(String.fromCharCode(byte))),
);
/** Of the bytes that text may have, the share that may be punctuation. */
const PUNCTUATION_SHARE = 1 / 4;
const OUTPUT_WITH_PARTS = /^(function|custom_tool|local_shell)_call_output$/;

function hasMorePunctuation(bytes: Uint8Array, most: number): boolean {
  let count = 0;
  for (let index = 0; index < bytes.length && count <= most; index++) count += PUNCTUATION[bytes[index]];
  return count > most;
}

const sizeOf = (value: unknown): number => (typeof value === "string" ? value.length : 0);
const sum = (list: unknown, measure: (item: unknown) => number): number =>
  Array.isArray(list) ? list.reduce((total, item) => total + measure(item), 0) : 0;

/** A list that holds anything but parts is data, which reaches the model as text. */
function imageBytesIn(content: unknown, isResult: boolean): number {
  if (formOf(content, isResult) !== "parts") return 0;
  return sum(content, (part) => {
    const { image, image_url, url, source, content: inner } = viewOf(part);
    const type = typeOfPart(part) ?? "";
    if (type === "tool_result") return imageBytesIn(inner, true);
    if (!IMAGE_TYPE.test(type)) return 0;
    return Math.max(...[image, image_url, viewOf(image_url).url, url, viewOf(source).data].map(sizeOf));
  });
}

function imageBytesOfMessage(message: unknown): number {
  const { role, content, images } = viewOf(message);
  return imageBytesIn(content, role !== "user") + sum(images, sizeOf);
}

function imageBytesOfItem(item: unknown): number {
  const { type, content, output } = viewOf(item);
  return imageBytesIn(typeof type === "string" && OUTPUT_WITH_PARTS.test(type) ? output : content, false);
}

export function readBoundedBody({ body: buffer, route }: Job, maxTextSize: number): Body {
  if (buffer.byteLength <= maxTextSize) return readBody(buffer);
  const tooLarge = (): ApiError =>
    new ApiError(413, `The request has over ${maxTextSize} bytes that are not images (--max-body-size)`, {
      code: "body_too_large",
    });
  if (hasMorePunctuation(new Uint8Array(buffer), maxTextSize * PUNCTUATION_SHARE)) throw tooLarge();
  const body = readBody(buffer);
  const imageBytes =
    route === "/v1/responses" ? sum(body.input, imageBytesOfItem) : sum(body.messages, imageBytesOfMessage);
  if (buffer.byteLength - imageBytes > maxTextSize) throw tooLarge();
  return body;
}
