// Words to ids: cuts the long ones, looks a batch up in the cache, and merges those that it lacks.
import {
  admit,
  COUNT,
  countIn,
  differs,
  END,
  FETCHED,
  find,
  firstSlotOf,
  IDS,
  INLINE_BYTES,
  idsIn,
  KIND,
  readKey,
  SLOT,
  START,
  TAG,
} from "./cache.ts";
import { endOfPiece } from "./cut.ts";
import { byteAt, type Int, intAt, setInt, unitAt } from "./heap.ts";
import {
  BATCH,
  BATCH_BYTES,
  BLOCK_IDS,
  ID_COUNT,
  IS_BYTE_LEVEL,
  LAST_END,
  LAST_KEY,
  NEXT_BYTE,
  NEXT_END,
  NEXT_KEY,
  NONE,
  OUTPUT,
  SPELLING,
  SYMBOLS,
  TOKEN_SLOTS,
  UNIT_IDS,
  WINDOW,
  WORD_CACHE,
  WORD_END,
} from "./layout.ts";
import { mergeSymbols, NEXT, SYMBOL } from "./merge.ts";
import { spell, tokenSpelled } from "./text.ts";

/** In bytes. A longer word is encoded each time. */
export const LONGEST_CACHED = 256;
export const ALL_DONE = 0;
export const BLOCK_DONE = 1;

/** Under `ignore_merges` a word that is a token is taken whole, but a piece is not. So such a word has `KIND`. */
function readBatch(owner: Int): Int {
  const whole = intAt(TOKEN_SLOTS) ? KIND : 0;
  const lastEnd = intAt(LAST_END);
  let nextEnd = intAt(NEXT_END);
  let at = intAt(NEXT_BYTE);
  let wordEnd = intAt(WORD_END);
  let key = BATCH;
  for (; key < BATCH + BATCH_BYTES; key += SLOT) {
    let end = wordEnd;
    let kind = 0;
    if (at < wordEnd) end = endOfPiece(at, wordEnd);
    else {
      if (nextEnd === lastEnd) break;
      wordEnd = intAt(nextEnd);
      nextEnd += 4;
      end = wordEnd;
      // The pre-tokenizer has already made a run of ASCII short.
      if (end - at > INLINE_BYTES && !(intAt(IS_BYTE_LEVEL) && byteAt(end - 1) < 0x80)) {
        end = endOfPiece(at, wordEnd);
        if (whole && end < wordEnd && (wordEnd - at > WINDOW || tokenSpelled(spell(at, wordEnd, SPELLING)) !== NONE))
          end = wordEnd;
      }
      if (end === wordEnd) kind = whole;
    }
    readKey(key, at, end, owner | kind);
    at = end;
  }
  setInt(NEXT_END, nextEnd);
  setInt(NEXT_BYTE, at);
  setInt(WORD_END, wordEnd);
  // Reading each key's slot with no branch between them lets the processor wait for all their memory at once.
  const cache = intAt(WORD_CACHE);
  for (let each = BATCH; each < key; each += SLOT) setInt(each + FETCHED, intAt(firstSlotOf(cache, each) + TAG));
  return key;
}

/** Gives the number of ids that it wrote, or `NONE` if the word is too long or a character has no token of its own. */
function encodeAnew(key: Int, output: Int): Int {
  if (intAt(key + END) - intAt(key + START) > WINDOW) return NONE;
  const length = spell(intAt(key + START), intAt(key + END), SPELLING);
  if (intAt(key + TAG) & KIND) {
    setInt(output, tokenSpelled(length));
    if (intAt(output) !== NONE) return 1;
  }
  for (let place = 0; place < length; place++) {
    const id = intAt(UNIT_IDS + 4 * unitAt(SPELLING + 2 * place));
    if (id === NONE) return NONE;
    setInt(SYMBOLS + SYMBOL * place, id);
  }
  mergeSymbols(SYMBOLS, length);
  let count = 0;
  for (let place = 0; place < length; place = intAt(SYMBOLS + SYMBOL * place + NEXT))
    setInt(output + 4 * count++, intAt(SYMBOLS + SYMBOL * place));
  return count;
}

function copyIds(to: Int, from: Int, count: Int): void {
  for (let at = 0; at < 4 * count; at += 4) setInt(to + at, intAt(from + at));
}

/** For a word that is long, or in a later slot than its first, or not cached at all. */
function encodeOther(cache: Int, key: Int, output: Int): Int {
  const slot = find(cache, key);
  if (slot && countIn(slot) <= WINDOW) {
    copyIds(output, idsIn(slot), countIn(slot));
    return countIn(slot);
  }
  const count = encodeAnew(key, output);
  const kept = count === NONE || intAt(key + END) - intAt(key + START) > LONGEST_CACHED ? 0 : admit(cache, key, count);
  if (kept) copyIds(kept, output, count);
  return count;
}

/** Starts on `count` words that follow one another from `start`, and whose ends are at `ends`. */
export function startWords(start: Int, ends: Int, count: Int, owner: Int): Int {
  setInt(NEXT_BYTE, start);
  setInt(WORD_END, start);
  setInt(NEXT_END, ends);
  setInt(LAST_END, ends + 4 * count);
  setInt(NEXT_KEY, BATCH);
  setInt(LAST_KEY, BATCH);
  return encodeWords(owner);
}

/**
 * Writes `ID_COUNT` ids to `OUTPUT`. Gives `ALL_DONE`, `BLOCK_DONE`, or the key of a word that the host must encode
 * before another call goes on after it.
 */
export function encodeWords(owner: Int): Int {
  const cache = intAt(WORD_CACHE);
  let key = intAt(NEXT_KEY);
  let lastKey = intAt(LAST_KEY);
  let output = OUTPUT;
  let status = BLOCK_DONE;
  while (status === BLOCK_DONE && output < OUTPUT + 4 * BLOCK_IDS) {
    if (key === lastKey) {
      key = BATCH;
      lastKey = readBatch(owner);
      if (key === lastKey) status = ALL_DONE;
      continue;
    }
    const slot = firstSlotOf(cache, key);
    let count = intAt(slot + COUNT);
    if (differs(slot, key) || count < 0 || intAt(key + END) - intAt(key + START) > INLINE_BYTES)
      count = encodeOther(cache, key, output);
    else {
      // Copying all three is quicker than a loop whose end the processor can't guess.
      setInt(output, intAt(slot + IDS));
      setInt(output + 4, intAt(slot + IDS + 4));
      setInt(output + 8, intAt(slot + IDS + 8));
    }
    if (count === NONE) status = key;
    else output += 4 * count;
    key += SLOT;
  }
  setInt(NEXT_KEY, key);
  setInt(LAST_KEY, lastKey);
  setInt(ID_COUNT, (output - OUTPUT) >> 2);
  return status;
}
