import { STAND_IN, standInFor } from "../../../chat/reply/stand-ins.ts";
import type { TokenTable } from "../../engine/job.ts";
import { utf8 } from "../../tokenizer/utf8.ts";
import type { Vocabulary } from "../../tokenizer/vocabulary.ts";

const RESERVED: number[] = [...utf8(STAND_IN.start + STAND_IN.end)];
/** A grammar takes this control character wherever it takes any text, and never for a part of a stand-in. */
const HARMLESS = 3;

/**
 * What a grammar sees of each token. Markers are stand-ins. So are the other special tokens, which add nothing to a
 * reply's text: they can come where text is free, and can't count towards a value.
 */
function buildTable(vocabulary: Vocabulary, markers: string[], endTokens: number[]): Omit<TokenTable, "key"> {
  const marked = vocabulary.added.filter(({ special, content }) => special || markers.includes(content));
  const standIns = new Map(marked.map(({ id, content }) => [id, utf8(standInFor(content))]));
  const bytes: number[] = [];
  const ends = new Uint32Array(endTokens.reduce((size, id) => Math.max(size, id + 1), vocabulary.size));
  for (let id = 0; id < ends.length; id++) {
    const standIn = standIns.get(id);
    if (standIn) bytes.push(...standIn);
    else for (const byte of vocabulary.bytesOf(id)) bytes.push(RESERVED.includes(byte) ? HARMLESS : byte);
    ends[id] = bytes.length;
  }
  return { bytes: Uint8Array.from(bytes), ends, endTokens };
}

const lastTables = new WeakMap<Vocabulary, TokenTable>();

/** A model's markers seldom differ between requests, so its last table is kept. */
export function tokenTableOf(vocabulary: Vocabulary, markers: string[], endTokens: number[]): TokenTable {
  const plain = vocabulary.added.filter(({ special, content }) => !special && markers.includes(content));
  const key = JSON.stringify([plain.map(({ id }) => id), endTokens]);
  const last = lastTables.get(vocabulary);
  const table = last?.key === key ? last : { key, ...buildTable(vocabulary, markers, endTokens) };
  lastTables.set(vocabulary, table);
  return table;
}
