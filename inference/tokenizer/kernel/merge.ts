// Merges the symbols of one word: the lowest rank first, and of equals the leftmost.
import { type Int, intAt, leadingZeros, multiply, setInt } from "./heap.ts";
import { MERGE_BITS, MERGE_SLOTS, PARTNERS, RECENT_BITS, RECENT_PAIRS, TOKEN_RANKS, TRIPLES } from "./layout.ts";

/** Higher than any rank. */
const NO_RANK = 0x3fffffff;
/** A symbol is its id, the places of the symbols after and before it, and the id that it makes with the next. */
export const SYMBOL = 16;
export const NEXT = 4;
const PREVIOUS = 8;
const RESULT = 12;
/** A recent pair is the left id with its bits flipped, the right id, their rank, and their `RESULT`. */
const RANK = 8;

export function hashOfPair(left: Int, right: Int): Int {
  return multiply(multiply(left, -0x7a143595) ^ right, -0x61c8864f);
}

function bitOf(id: Int): Int {
  return 1 << (multiply(id, -0x61c8864f) >>> 27);
}

/**
 * For each id, a bit for each token that may follow it in a merge, and then for each that may precede it. A text has
 * far fewer ids than pairs, so these stay in the processor's cache, and they rule out most pairs. Ids may share a place.
 */
function partnersOf(id: Int): Int {
  return intAt(PARTNERS) + ((id << 3) & ((2 << intAt(MERGE_BITS)) - 1));
}

/**
 * The slot that has this pair, or the free one where it belongs. Encoding mostly waits for this table's memory, so it is
 * kept small: a slot's low bits are one more than a rank, and its high bits are the rest of the pair's hash.
 */
function slotOfPair(left: Int, right: Int): Int {
  const bits = intAt(MERGE_BITS);
  const slots = intAt(MERGE_SLOTS);
  const mask = (1 << bits) - 1;
  const hash = hashOfPair(left, right);
  let slot = hash >>> (32 - bits);
  for (let entry = intAt(slots + 4 * slot); entry; entry = intAt(slots + 4 * slot)) {
    const triple = intAt(TRIPLES) + 12 * ((entry & mask) - 1);
    if ((entry & ~mask) === hash << bits && intAt(triple) === left && intAt(triple + 4) === right) break;
    slot = (slot + 1) & mask;
  }
  return slots + 4 * slot;
}

/** Of two ranks for a pair the later stays. */
export function indexMerges(from: Int, to: Int): void {
  for (let rank = from; rank < to; rank++) {
    const left = intAt(intAt(TRIPLES) + 12 * rank);
    const right = intAt(intAt(TRIPLES) + 12 * rank + 4);
    setInt(slotOfPair(left, right), (hashOfPair(left, right) << intAt(MERGE_BITS)) | (rank + 1));
    setInt(partnersOf(left), intAt(partnersOf(left)) | bitOf(right));
    setInt(partnersOf(right) + 4, intAt(partnersOf(right) + 4) | bitOf(left));
  }
}

function lookUp(left: Int, right: Int, pair: Int): void {
  setInt(pair, ~left);
  setInt(pair + 4, right);
  setInt(pair + RANK, NO_RANK);
  if (!(intAt(partnersOf(left)) & bitOf(right)) || !(intAt(partnersOf(right) + 4) & bitOf(left))) return;
  const merge = (intAt(slotOfPair(left, right)) & ((1 << intAt(MERGE_BITS)) - 1)) - 1;
  if (merge < 0) return;
  const result = intAt(intAt(TRIPLES) + 12 * merge + 8);
  setInt(pair + RANK, intAt(TOKEN_RANKS) ? intAt(intAt(TOKEN_RANKS) + 4 * result) : merge);
  setInt(pair + RESULT, result);
}

/**
 * Gives the rank of a symbol's merge with the id after it, and notes the result. Recent pairs lie close together, so they
 * stay in the processor's cache as the whole table can't.
 * @inline
 */
function rankOf(symbol: Int, right: Int): Int {
  const left = intAt(symbol);
  const pair = RECENT_PAIRS + 16 * (hashOfPair(left, right) >>> (32 - RECENT_BITS));
  if ((intAt(pair) ^ ~left) | (intAt(pair + 4) ^ right)) lookUp(left, right, pair);
  setInt(symbol + RESULT, intAt(pair + RESULT));
  return intAt(pair + RANK);
}

/** Without a branch, which the processor would guess wrong half of the time. */
function least(left: Int, right: Int): Int {
  return right + ((left - right) & ((left - right) >> 31));
}

/** @inline */
function setRank(tree: Int, leaf: Int, rank: Int): void {
  let lowest = rank;
  for (let node = leaf; node > 1; node >>= 1) {
    setInt(tree + 4 * node, lowest);
    lowest = least(lowest, intAt(tree + 4 * (node ^ 1)));
  }
  setInt(tree + 4, lowest);
}

/** Takes symbols that have their ids, with as much room again after them. Those that remain are linked from the first. */
export function mergeSymbols(symbols: Int, length: Int): void {
  // A leaf is the rank of the merge of a symbol with the next, and node n the least of 2n and 2n + 1.
  const tree = symbols + SYMBOL * length;
  const leaves = 1 << (32 - leadingZeros(length - 1));
  for (let place = 0; place < length; place++) {
    const symbol = symbols + SYMBOL * place;
    setInt(symbol + NEXT, place + 1);
    setInt(symbol + PREVIOUS, place - 1);
    if (place) setInt(tree + 4 * (leaves + place - 1), rankOf(symbol - SYMBOL, intAt(symbol)));
  }
  for (let place = length - 1; place < leaves; place++) setInt(tree + 4 * (leaves + place), NO_RANK);
  for (let node = leaves - 1; node > 0; node--)
    setInt(tree + 4 * node, least(intAt(tree + 8 * node), intAt(tree + 8 * node + 4)));
  for (let rank = intAt(tree + 4); rank !== NO_RANK; rank = intAt(tree + 4)) {
    let node = 1;
    // The sign bit says that the left child's rank is higher.
    while (node < leaves) node = 2 * node + ((rank - intAt(tree + 8 * node)) >>> 31);
    const symbol = symbols + SYMBOL * (node - leaves);
    const before = intAt(symbol + PREVIOUS);
    const gone = intAt(symbol + NEXT);
    const after = intAt(symbols + SYMBOL * gone + NEXT);
    const id = intAt(symbol + RESULT);
    setInt(symbol, id);
    const leftRank = before < 0 ? NO_RANK : rankOf(symbols + SYMBOL * before, id);
    const rightRank = after < length ? rankOf(symbol, intAt(symbols + SYMBOL * after)) : NO_RANK;
    setInt(symbol + NEXT, after);
    if (after < length) setInt(symbols + SYMBOL * after + PREVIOUS, node - leaves);
    setRank(tree, leaves + gone, NO_RANK);
    if (before >= 0) setRank(tree, leaves + before, leftRank);
    setRank(tree, node, rightRank);
  }
}
