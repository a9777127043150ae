// Takes an image file from a caller, and refuses what its header shows to be unusable.
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { badRequest } from "../../runtime/chat/request.ts";
import { type Header, readHeader, uprightSize } from "./header.ts";
import type { Picture } from "./types.ts";

/** Of one image. It holds the photos of a 64-megapixel camera. */
export const MOST_PIXELS = 8192 * 8192;
/** Of one side, as in JPEG. A longer line of pixels would cost far more to resize than its area suggests. */
export const LONGEST_SIDE = 65_535;
/** Of one request. */
export const MOST_IMAGES = 100;

export const hashOf = (bytes: Uint8Array): string => bytesToHex(sha256(bytes));

export function refuseDamaged(field: string, cause: unknown): never {
  const reason = (cause instanceof Error ? cause.message : String(cause)).trim().split("\n")[0];
  return badRequest(`${field} is a damaged image file (${reason})`);
}

function bytesOfDataUrl(url: string, field: string): Uint8Array {
  const start = /^data:[^,]{0,256};base64,/i.exec(url)?.[0];
  if (!start) {
    badRequest(`${field} must hold the image itself, as a base64 data: URL. Other URLs and paths are not opened`);
  }
  let binary: string;
  try {
    binary = atob(decodeURIComponent(url.slice(start.length)).replaceAll("-", "+").replaceAll("_", "/"));
  } catch {
    badRequest(`${field} is not valid base64`);
  }
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

export function headerOf(bytes: Uint8Array, field: string): Header {
  let header: Header | undefined;
  try {
    header = readHeader(bytes);
  } catch (error) {
    refuseDamaged(field, error);
  }
  if (!header) badRequest(`${field} is ${bytes.length ? "not a PNG, JPEG or WebP image" : "empty"}`);
  const { width, height } = header;
  if (width * height > MOST_PIXELS || Math.max(width, height) > LONGEST_SIDE) {
    badRequest(
      `${field} has ${width}×${height} pixels, and the limit is ${MOST_PIXELS} in all and ${LONGEST_SIDE} a side. ` +
        "Scale it down",
    );
  }
  return header;
}

/** `file` is the file's bytes or a `data:` URL of them. */
export function readPicture(file: Uint8Array | string, field: string): Picture {
  const bytes = typeof file === "string" ? bytesOfDataUrl(file, field) : file;
  const header = headerOf(bytes, field);
  return { ...uprightSize(header, header.orientation), bytes, field };
}
