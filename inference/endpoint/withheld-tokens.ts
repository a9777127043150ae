// llama-server streams no event for a token that ends inside a UTF-8 character. The next event has its bytes.
import { ByteLevelPreTokenizer } from "@huggingface/tokenizers";
import type { Vocabulary } from "../tokenizer/vocabulary.ts";

const BYTE_LETTERS: Record<number, string> = new ByteLevelPreTokenizer({ type: "ByteLevel" }).byte_encoder;
/** Bounds the search: only a run of broken characters, or of tokens that all straddle two, is longer. */
const MOST_WITHHELD = 16;

const characterLength = (lead: number): number => (lead >= 0xf8 ? 1 : Math.clz32(~(lead << 24)));

function endsInsideCharacter(bytes: readonly number[], end: number): boolean {
  return [1, 2, 3].some((back) => back <= end && characterLength(bytes[end - back]) > back);
}

function spellerFor(vocabulary: Vocabulary): (bytes: readonly number[]) => string {
  const hasByteTokens = vocabulary.idOf("<0x80>") !== undefined;
  const byteToken = (byte: number): string => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`;
  return (bytes) => bytes.map((byte) => (hasByteTokens ? byteToken(byte) : BYTE_LETTERS[byte])).join("");
}

/** Each run of `count` tokens that would be withheld and, with `next` after it, spells `bytes`. Longest tokens first. */
export function withheldRuns(vocabulary: Vocabulary, bytes: number[], count: number, next: number): number[][] {
  if (count > MOST_WITHHELD) return [];
  const spell = spellerFor(vocabulary);

  function runsFrom(start: number, left: number): number[][] {
    if (left === 0) return vocabulary.tokenOf(next) === spell(bytes.slice(start)) ? [[]] : [];
    const runs: number[][] = [];
    for (let end = bytes.length - left; end > start; end--) {
      const token = endsInsideCharacter(bytes, end) ? vocabulary.idOf(spell(bytes.slice(start, end))) : undefined;
      if (token !== undefined) for (const rest of runsFrom(end, left - 1)) runs.push([token, ...rest]);
    }
    return runs;
  }
  return runsFrom(0, count);
}
