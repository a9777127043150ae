import { ModelError } from "../workers/model-error.ts";

/** The one place where bytes become text. A byte-order mark is dropped. */
export function decodeText(bytes: Uint8Array, label: string): string {
  try {
    // UTF-16 with no byte-order mark can be valid UTF-8, but one of its first two bytes is zero.
    if (!bytes.subarray(0, 2).includes(0)) return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
  }
  throw new ModelError("corrupt", `${label} is not UTF-8 text. Save it as UTF-8.`);
}
