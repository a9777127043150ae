// Compiles a pre-tokenizer that only cuts its text to scanners over the text's bytes.
import type { PreTokenizerConfig } from "../pre-tokenizers.ts";
import { Nfa } from "./nfa.ts";
import { parsePattern } from "./pattern.ts";
import { type CutRule, Scanner } from "./scanner.ts";
import { DIGIT, PUNCTUATION } from "./unicode.ts";

/** Words as ranges of UTF-8 bytes. */
export interface ByteSplitter {
  /**
   * Calls nothing and allocates nothing for a word. It writes the END offset of each word of bytes[start..end) into
   * `ends`, which has room for `end - start`, and returns their number. The words are contiguous and cover the range.
   */
  split(bytes: Uint8Array, start: number, end: number, ends: Int32Array): number;
}

const GPT2_WORDS = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;

/** Whether a word ends between two pieces, given which of them are delimiters. */
const BEHAVIORS = new Map<string, (before: boolean, after: boolean) => boolean>([
  ["Isolated", () => true],
  ["Removed", () => true],
  ["Contiguous", (before, after) => before !== after],
  ["MergedWithPrevious", (before, after) => before || !after],
  ["MergedWithNext", (before, after) => !before || after],
]);

function scannerOf(source: string, behavior = "Isolated", invert = false): Scanner | undefined {
  let nfa: Nfa;
  try {
    nfa = new Nfa(parsePattern(source));
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
  const rule = BEHAVIORS.get(behavior);
  if (!rule || (behavior === "Removed" && !(invert && nfa.matchesEverything()))) return undefined;
  const cuts: CutRule = (before, after) => rule((before === "match") !== invert, (after === "match") !== invert);
  return new Scanner(nfa, cuts);
}

/** A step that no scanner can take is undefined in the list. */
function scannersOf(config: PreTokenizerConfig, isLast: boolean): (Scanner | undefined)[] {
  switch (config.type) {
    case "Sequence":
      return (config.pretokenizers ?? []).flatMap((inner, index, all) =>
        scannersOf(inner, isLast && index === all.length - 1),
      );
    case "ByteLevel":
      // Steps after this one would split the letters that spell the bytes, and not the text.
      if (!isLast || config.add_prefix_space) return [undefined];
      return config.use_regex === false ? [] : [scannerOf(GPT2_WORDS)];
    case "Split": {
      const source = config.pattern?.Regex ?? config.pattern?.String?.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") ?? "";
      return [scannerOf(source, config.behavior, config.invert)];
    }
    case "Digits":
      return [scannerOf(DIGIT, config.individual_digits ? "Isolated" : "Contiguous")];
    case "Punctuation":
      return [scannerOf(PUNCTUATION, config.behavior)];
    default:
      return [undefined];
  }
}

class ScannerChain implements ByteSplitter {
  readonly #scanners: Scanner[];

  constructor(scanners: Scanner[]) {
    this.#scanners = scanners;
  }

  split(bytes: Uint8Array, start: number, end: number, ends: Int32Array): number {
    const room = end - start;
    if (room === 0) return 0;
    let count = 1;
    ends[0] = end;
    for (const scanner of this.#scanners) {
      // Each scanner reads its words from the back of `ends` while it fills the front.
      if (count === 1) ends[room - 1] = end;
      else ends.copyWithin(room - count, 0, count);
      count = scanner.refine(bytes, start, ends, room - count, room);
    }
    return count;
  }
}

/**
 * Undefined for a pre-tokenizer that removes, adds or replaces text, or whose pattern it can't express. No
 * pre-tokenizer gives one word.
 */
export function byteSplitterOf(config: PreTokenizerConfig | null): ByteSplitter | undefined {
  const scanners = config ? scannersOf(config, true) : [];
  return scanners.every((scanner) => scanner !== undefined) ? new ScannerChain(scanners) : undefined;
}
