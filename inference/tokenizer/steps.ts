// What a tokenizer does to a text before its model sees the words: the normalizer and the pre-tokenizer.
import type { Config } from "../../sources/json.ts";
import { SPACE, SPACE_UNIT } from "./bpe/tables.ts";
import { type LibraryStep, PreTokenizer, type PreTokenizerConfig } from "./pre-tokenizers.ts";

type Normalize = (text: string) => string;

export interface Steps {
  /** It may leave the replacing of spaces to `split` and `space`. */
  normalize: Normalize;
  /** The words of a normalized text, for any pre-tokenizer. `first` says that the text starts the whole prompt. */
  split(text: string, first: boolean): string[];
  byteLevel: boolean;
  /** What finds the same words in a text's bytes, after any space that `addsSpace` asks for, with spaces read as `space`. */
  splitting: PreTokenizerConfig | null;
  addsSpace(text: string, first: boolean): boolean;
  /** A UTF-16 unit. */
  space: number;
}

interface Normalizer {
  config: { type: string; pattern?: { String?: string }; content?: string };
  normalizers?: (Normalizer | null)[];
  normalize: Normalize;
}

const flatten = (step: Normalizer | null): Normalizer[] => (step ? (step.normalizers?.flatMap(flatten) ?? [step]) : []);

const replacesSpaces = ({ config }: Normalizer): boolean =>
  config.type === "Replace" && config.pattern?.String === " " && config.content === SPACE;

/** NFC changes no text that is all Latin letters without combining marks, Han characters and their usual punctuation. */
const MAY_COMPOSE = /[^\0-\u02ff\u2010-\u2027\u3000-\u3029\u4e00-\u9fff\uff01-\uff5e]/;

function chain(normalizers: Normalizer[]): Normalize {
  return (text) => {
    let normal = text;
    if (!text) return text;
    for (const step of normalizers) {
      if (step.config.type !== "NFC" || MAY_COMPOSE.test(normal)) normal = step.normalize(normal);
    }
    return normal;
  };
}

/** Gemma's pre-tokenizer looks for the spaces that its normalizer has just replaced. */
const splitsOnlyAtSpaces = (config: (PreTokenizerConfig & Pick<Normalizer["config"], "pattern">) | null): boolean =>
  !config || (config.type === "Split" && config.pattern?.String === " " && !config.invert);

const ONLY_SPACES: PreTokenizerConfig = { type: "Metaspace", prepend_scheme: "never", split: false };

/** `library` is the Tokenizer of @huggingface/tokenizers, whose types must stay out of our declarations. */
export function stepsOf(definition: Config, library: { normalizer: unknown; pre_tokenizer: unknown }): Steps {
  const normalizers = flatten(library.normalizer as Normalizer | null);
  const stated = (definition.pre_tokenizer ?? null) as PreTokenizerConfig | null;
  const added = (definition.added_tokens ?? []) as { normalized?: boolean }[];
  // Reading a space as ▁ costs nothing, while replacing it in a string costs as much as all the rest.
  const defersSpaces =
    normalizers.slice(-1).some(replacesSpaces) &&
    splitsOnlyAtSpaces(stated) &&
    !added.some((token) => token.normalized);
  const config = defersSpaces ? ONLY_SPACES : stated;
  const preTokenizer = new PreTokenizer(config, library.pre_tokenizer as LibraryStep);
  const isSpaced = config?.type === "Metaspace" && config.split === false && (config.replacement ?? SPACE) === SPACE;
  const scheme = isSpaced && config.add_prefix_space !== false ? (config.prepend_scheme ?? "always") : "never";
  return {
    normalize: chain(defersSpaces ? normalizers.slice(0, -1) : normalizers),
    // A lone surrogate splits as the U+FFFD that it is encoded as.
    split: (text, first) => preTokenizer.split(text.replace(/\p{Cs}/gu, "\ufffd"), first),
    byteLevel: preTokenizer.byteLevel,
    splitting: isSpaced ? null : config,
    addsSpace: (text, first) =>
      (scheme === "always" || (scheme === "first" && first)) && text[0] !== " " && text[0] !== SPACE,
    space: isSpaced ? SPACE_UNIT : 0x20,
  };
}
