import { STAND_IN, standInFor } from "../../../chat/reply/format/stand-ins.ts";
import { utf8 } from "../../tokenizer/utf8.ts";
import type { Vocabulary } from "../../tokenizer/vocabulary.ts";
import type { TokenTable } from "./constraint.ts";

const STAND_IN_BYTES: number[] = [...utf8(STAND_IN.start + STAND_IN.end)];
/** The bytes of a stand-in's ends, and those that UTF-8 never has, which XGrammar would take for a character's start. */
const isReserved = (byte: number): boolean =>
  STAND_IN_BYTES.includes(byte) || byte === 0xc0 || byte === 0xc1 || byte > 0xf4;
/** Stands for each of those. A grammar takes this control character only where it takes any text. */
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
    else for (const byte of vocabulary.bytesOf(id)) bytes.push(isReserved(byte) ? HARMLESS : byte);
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
