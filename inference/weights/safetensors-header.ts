import { ModelError } from "../../workers/model-error.ts";
import { textModelName } from "./tensor-names.ts";

export const LENGTH_BYTES = 8;
const MAX_HEADER_BYTES = 100_000_000;

export interface TensorPlace {
  dtype: string;
  shape: number[];
  start: number;
  end: number;
}

/** Where the header ends, from a file's first bytes. */
export function headerEnd(first: Uint8Array): number {
  if (first.length < LENGTH_BYTES) throw new Error("the file is cut short");
  const length = Number(new DataView(first.buffer, first.byteOffset).getBigUint64(0, true));
  if (length > MAX_HEADER_BYTES) throw new Error("it has no header (if it is a Git LFS pointer, run `git lfs pull`)");
  return LENGTH_BYTES + length;
}

/** `json` is what lies between the length and `headerEnd`. */
export function parseHeader(json: Uint8Array): [string, TensorPlace][] {
  const { __metadata__, ...header } = JSON.parse(new TextDecoder().decode(json));
  const first = LENGTH_BYTES + json.length;
  return Object.keys(header).map((name) => {
    const { dtype, shape, data_offsets: offsets } = header[name];
    const [start, end] = offsets.map((offset: number) => first + offset);
    if (!Array.isArray(shape) || !(start >= first)) throw new Error(`its entry for ${name} is malformed`);
    return [textModelName(name), { dtype, shape, start, end }];
  });
}

export function notSafetensors(label: string, cause: unknown): ModelError {
  if (cause instanceof ModelError) return cause;
  return new ModelError("corrupt", `Can't read ${label} as safetensors: ${(cause as Error).message}`, { cause });
}
