// Puts a model's merges into a machine's memory, and merges the words that the kernel hands back.
import type { IdList } from "../id-list.ts";
import { EDGES } from "../kernel/cut.ts";
import {
  CAN_CUT,
  FIXED_BYTES,
  MERGE_BITS,
  MERGE_SLOTS,
  PARTNERS,
  RECENT_PAIRS,
  SYMBOLS,
  TOKEN_MASK,
  TOKEN_RANKS,
  TOKEN_RECORDS,
  TOKEN_SLOTS,
  TRIPLES,
  WINDOW,
} from "../kernel/layout.ts";
import { NEXT, SYMBOL } from "../kernel/merge.ts";
import type { Machine } from "../machine.ts";
import type { BpeTables } from "./tables.ts";

/** Merges or tokens for one call to the kernel. */
const BLOCK = 4096;

/** Allocates the tables, and gives a function that fills them once the machine is open. */
export function allocateMerges(machine: Machine, tables: BpeTables, takesWholeWords: boolean): () => void {
  const { triples, ranks, ids } = tables;
  const count = triples.length / 3;
  const bits = Math.max(2, 32 - Math.clz32(2 * count + 1));
  const copies: [field: number, table: ArrayBufferView][] = [[TRIPLES, triples]];
  if (ranks) copies.push([TOKEN_RANKS, ranks]);
  if (takesWholeWords) copies.push([TOKEN_SLOTS, ids.slots], [TOKEN_RECORDS, ids.records]);
  const addresses = copies.map(([, table]) => machine.allocate(table.byteLength));
  const slots = machine.allocate(6 << bits);
  return () => {
    for (const [index, [field, table]] of copies.entries()) {
      machine.set(field, addresses[index]);
      machine.copy(addresses[index], table);
    }
    machine.set(TOKEN_MASK, ids.slots.byteLength - 8);
    machine.set(MERGE_BITS, bits);
    machine.set(MERGE_SLOTS, slots);
    machine.set(PARTNERS, slots + (4 << bits));
    // A new page that is read before it is written costs the system two faults.
    machine.bytes.fill(0, RECENT_PAIRS, FIXED_BYTES);
    machine.bytes.fill(0, slots, slots + (6 << bits));
    for (let from = 0; from < count; from += BLOCK) machine.kernel.indexMerges(from, Math.min(count, from + BLOCK));
  };
}

/** Works out where a word may be cut. The room for texts must be as yet unused. */
export function findCuts(machine: Machine, { ids, triples }: BpeTables): void {
  const { records } = ids;
  const edgeBytes = EDGES * (ids.highestValue + 1);
  const edges = machine.spare(edgeBytes + records.byteLength);
  const end = edges + edgeBytes + records.byteLength;
  const { kernel } = machine;
  machine.copy(edges + edgeBytes, records);
  kernel.startCuts();
  for (let record = edges + edgeBytes; record < end; ) record = kernel.readEdges(record, end, BLOCK, edges);
  if (!machine.ints[CAN_CUT >> 2]) return;
  const count = triples.length / 3;
  for (let from = 0; from < count; from += BLOCK) kernel.addJoins(from, Math.min(count, from + BLOCK), edges);
  kernel.finishCuts();
}

/**
 * Tokens are a word's own if each two neighbours merge to themselves, as any two in a window's result do. So each window
 * starts with a token of the one before, some way from its end, and must make that token again. False if one doesn't.
 */
function mergeInWindows(machine: Machine, { items, length }: IdList, size: number, ids: IdList): boolean {
  const address = size > WINDOW ? machine.spare(2 * SYMBOL * Math.min(size, length)) : SYMBOLS;
  const { ints, kernel } = machine;
  const [first, stride, next] = [address >> 2, SYMBOL >> 2, NEXT >> 2];
  for (let start = 0, shared = 0; start < length; ) {
    const count = Math.min(size, length - start);
    for (let place = 0; place < count; place++) ints[first + stride * place] = items[start + place];
    kernel.mergeSymbols(address, count);
    if (shared && ints[first + next] !== shared) return false;
    const limit = start + count === length ? count : 0.75 * size;
    let place = 0;
    for (; place < count && ints[first + stride * place + next] <= limit; place = ints[first + stride * place + next])
      ids.push(ints[first + stride * place]);
    if (!place) return false;
    if (place < count) shared = ints[first + stride * place + next] - place;
    start += place;
  }
  return true;
}

/** Adds the ids that a word's symbols merge to. A window of fixed size keeps the time linear in the word's length. */
export function mergeSymbols(machine: Machine, symbols: IdList, ids: IdList): void {
  const from = ids.length;
  for (let size = WINDOW; !mergeInWindows(machine, symbols, size, ids); size *= 4) ids.length = from;
}
