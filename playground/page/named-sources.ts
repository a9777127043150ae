// A link holds only the label of a source. This finds the source again, in this page or after a reload.
import { get, update } from "idb-keyval";
import type { Source } from "../../sources/files.ts";
import type { Start } from "./state.ts";

/** Picked files take room in the browser's storage, so only the newest are kept. */
const MOST_KEPT = { sources: 20, bytes: 2e9 };
const TOKENIZERS = "tokenizers";

type Kept = [key: string, source: Source];

/** It has no folder of the user's, and no query of an address, which may be a signature. */
export function labelOf(source: Source): string {
  if (typeof source === "string") return source.replace(/\?.*/s, "");
  const files = Array.from(source as ArrayLike<File>);
  const names = files.slice(0, 3).map(({ name }) => name);
  return files[0]?.webkitRelativePath?.split("/")[0] || names.join(", ");
}

/** The source of `chatc playground` goes by its label, and the worker needs its address. */
export const locate = (source: Source, start: Start): Source =>
  source === start.source?.label ? start.source.url : source;

const sizeOf = (source: Source): number =>
  typeof source === "string" ? 0 : Array.from(source).reduce((sum, { size }) => sum + size, 0);

/** Gives a key that no other tab has, and that a stranger's link can't guess. */
export async function keepTokenizer(source: Source): Promise<string> {
  const key = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  await update<Kept[]>(TOKENIZERS, (older = []) => {
    let bytes = sizeOf(source);
    const fitting = older.slice(0, MOST_KEPT.sources - 1).filter(([, other]) => {
      bytes += sizeOf(other);
      return bytes <= MOST_KEPT.bytes || !sizeOf(other);
    });
    return [[key, source], ...fitting];
    // A browser that refuses the room costs only another drop after a reload.
  }).catch(() => {});
  return key;
}

export async function keptTokenizer(key: string): Promise<Source | undefined> {
  return new Map(await get<Kept[]>(TOKENIZERS).catch(() => [])).get(key);
}
