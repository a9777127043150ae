// Splits normalized text into words. The steps written out here are those where @huggingface/tokenizers differs
// from the Rust library; the rest are its own.
import { SplitPreTokenizer } from "@huggingface/tokenizers";
import { spellBytes } from "./byte-letters.ts";
import { stringSplitterOf } from "./split/splitter.ts";

export interface PreTokenizerConfig {
  type: string;
  pretokenizers?: PreTokenizerConfig[];
  pattern?: { Regex?: string; String?: string };
  behavior?: string;
  invert?: boolean;
  individual_digits?: boolean;
  add_prefix_space?: boolean;
  use_regex?: boolean;
  replacement?: string;
  prepend_scheme?: string;
  split?: boolean;
}

/** `first` says that the text is the start of the whole prompt. */
type Step = (text: string, first: boolean) => string[];

/** What the library built from the same config. */
export interface LibraryStep {
  tokenizers?: LibraryStep[];
  pre_tokenize_text(text: string): string[];
}

const WORD = "\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}\\p{Join_Control}";
const PUNCTUATION = /[\p{P}!-/:-@[-`{-~]/gu;

function isWhole(matches: string[], text: string): boolean {
  let length = 0;
  for (const match of matches) {
    if (!match) return false;
    length += match.length;
  }
  return length === text.length;
}

function splitter(pattern: RegExp, behavior = "Isolated", invert = false): Step {
  const keepsMatches = behavior === "Isolated" || (behavior === "Removed" && invert);
  return (text) => {
    // Most patterns match all of a text or none, and then the engine's own list of matches is the answer.
    const matches = keepsMatches ? text.match(pattern) : undefined;
    if (matches === null && behavior === "Isolated") return [text];
    if (matches && isWhole(matches, text)) return matches;
    const words: string[] = [];
    let previous: boolean | undefined;
    let done = 0;
    const add = (end: number, delimiter: boolean): void => {
      const joins =
        (behavior === "Contiguous" && delimiter === previous) ||
        (behavior === "MergedWithPrevious" && delimiter && previous === false) ||
        (behavior === "MergedWithNext" && !delimiter && previous === true);
      if (joins) words[words.length - 1] += text.slice(done, end);
      else if (behavior !== "Removed" || !delimiter) words.push(text.slice(done, end));
      previous = delimiter;
      done = end;
    };
    for (const match of text.matchAll(pattern)) {
      if (done < match.index) add(match.index, invert);
      add(match.index + match[0].length, !invert);
    }
    if (done < text.length) add(text.length, invert);
    return words.filter(Boolean);
  };
}

function patternOf(config: object): RegExp {
  return new SplitPreTokenizer(config as ConstructorParameters<typeof SplitPreTokenizer>[0]).pattern as RegExp;
}

/** Strings go through the same scanner as bytes, so both give the same words. It is built when it is first used. */
function scanned(config: PreTokenizerConfig): Step {
  let step: Step | undefined;
  return (text, first) => {
    if (!step) {
      step =
        stringSplitterOf(config) ??
        splitter(config.pattern ? patternOf(config) : PUNCTUATION, config.behavior, config.invert);
    }
    return step(text, first);
  };
}

function metaspace({ replacement = "▁", split = true, prepend_scheme, add_prefix_space }: PreTokenizerConfig): Step {
  const scheme = add_prefix_space === false ? "never" : (prepend_scheme ?? "always");
  const cut = splitter(patternOf({ pattern: { String: replacement } }), "MergedWithNext");
  return (text, first) => {
    let spaced = text.replaceAll(" ", replacement);
    if (!spaced.startsWith(replacement) && (scheme === "always" || (scheme === "first" && first))) {
      spaced = replacement + spaced;
    }
    return split ? cut(spaced, first) : [spaced];
  };
}

function byteLevel({ add_prefix_space, use_regex = true }: PreTokenizerConfig): Step {
  const cut = scanned({ type: "ByteLevel" });
  return (text, first) => {
    const spaced = add_prefix_space && !text.startsWith(" ") ? ` ${text}` : text;
    return use_regex ? cut(spaced, first) : [spaced];
  };
}

const spellStep: Step = (text) => [spellBytes(text)];

function stepsOf(config: PreTokenizerConfig, library: LibraryStep): Step[] {
  switch (config.type) {
    case "Sequence":
      return (config.pretokenizers ?? []).flatMap((inner, index) =>
        stepsOf(inner, library.tokenizers?.[index] as LibraryStep),
      );
    case "ByteLevel":
      return [byteLevel(config), spellStep];
    case "Metaspace":
      return [metaspace(config)];
    case "Split":
    case "Digits":
    case "Punctuation":
      return [scanned(config)];
    case "Whitespace":
      return [splitter(new RegExp(`[${WORD}]+|[^${WORD}\\p{White_Space}]+`, "gu"), "Removed", true)];
    case "WhitespaceSplit":
      return [splitter(/\p{White_Space}+/gu, "Removed")];
    default:
      return [(text) => library.pre_tokenize_text(text)];
  }
}

export class PreTokenizer {
  readonly #steps: Step[];
  /** Whether words still need `spellBytes`, which is left until a word misses the cache. */
  readonly byteLevel: boolean;

  constructor(config: PreTokenizerConfig | null, library: LibraryStep) {
    this.#steps = config ? stepsOf(config, library) : [];
    this.byteLevel = this.#steps.at(-1) === spellStep;
    if (this.byteLevel) this.#steps.pop();
  }

  split(text: string, first: boolean): string[] {
    let words = text ? [text] : [];
    for (const step of this.#steps) {
      if (words.length === 1) {
        words = step(words[0], first);
        continue;
      }
      const finer: string[] = [];
      for (let index = 0; index < words.length; index++) {
        for (const word of step(words[index], first && index === 0)) finer.push(word);
      }
      words = finer;
    }
    return words;
  }
}
