// Compiles a pre-tokenizer that only cuts its text to scanners over the text's bytes.
import { Machine } from "../machine.ts";
import type { PreTokenizerConfig } from "../pre-tokenizers.ts";
import { Nfa } from "./nfa.ts";
import { parsePattern } from "./pattern.ts";
import { type CutRule, Scanner } from "./scanner.ts";
import { DIGIT, PUNCTUATION } from "./unicode.ts";

/** Words as ranges of UTF-8 bytes. */
export interface ByteSplitter {
  /**
   * Splits the machine's text from the address `start` on. It writes the address of each word's END to the machine's
   * `ends`, and returns their number. The words are contiguous and cover the text.
   */
  split(start: number): number;
}

const STRING_ROOM = 1 << 22;
const GPT2_WORDS = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;

/** Whether a word ends between two pieces, given which of them are delimiters. */
const BEHAVIORS = new Map<string, (before: boolean, after: boolean) => boolean>([
  ["Isolated", () => true],
  ["Removed", () => true],
  ["Contiguous", (before, after) => before !== after],
  ["MergedWithPrevious", (before, after) => before || !after],
  ["MergedWithNext", (before, after) => !before || after],
]);

type ScannerMaker = (machine: Machine) => Scanner;

function scannerOf(source: string, behavior = "Isolated", invert = false): ScannerMaker | undefined {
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
  return (machine) => new Scanner(nfa, cuts, machine);
}

/** A step that no scanner can take is undefined in the list. */
function scannersOf(config: PreTokenizerConfig, isLast: boolean): (ScannerMaker | undefined)[] {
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

/**
 * Takes a machine that is not yet open. Undefined for a pre-tokenizer that removes, adds or replaces text, or whose
 * pattern it can't express. No pre-tokenizer gives one word.
 */
export function byteSplitterOf(config: PreTokenizerConfig | null, machine: Machine): ByteSplitter | undefined {
  const scanners = config ? scannersOf(config, true) : [];
  if (!scanners.every((scanner) => scanner !== undefined)) return undefined;
  const ready = scanners.map((make) => make(machine));
  return {
    split(start) {
      if (start === machine.end) return 0;
      let count = 1;
      machine.set(machine.ends, machine.end);
      for (let index = 0; index < ready.length; index++) count = ready[index].refine(start, count);
      return count;
    },
  };
}

/** The same for strings, on a machine of its own. */
export function stringSplitterOf(config: PreTokenizerConfig): ((text: string) => string[]) | undefined {
  const machine = new Machine();
  const splitter = byteSplitterOf(config, machine);
  if (!splitter) return undefined;
  machine.open(STRING_ROOM);
  return (text) => {
    machine.write(text);
    const { bytes, ints, start, end, ends } = machine;
    const count = splitter.split(start);
    const words: string[] = [];
    for (let word = 0, byte = start, unit = 0; word < count; word++) {
      const from = unit;
      const wordEnd = ints[(ends >> 2) + word];
      if (end - start === text.length) unit = wordEnd - start;
      else for (; byte < wordEnd; byte++) if (bytes[byte] >> 6 !== 2) unit += bytes[byte] >= 0xf0 ? 2 : 1;
      words.push(text.slice(from, unit));
    }
    machine.release();
    return words;
  };
}
