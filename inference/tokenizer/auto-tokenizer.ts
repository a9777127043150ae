// What transformers' AutoTokenizer makes of a model's files, where that is not what its tokenizer.json says.
import { type Config, isObject } from "../../sources/json.ts";
import { ModelError } from "../../workers/model-error.ts";
import { autoClassOf } from "./auto-classes.ts";
import { type Configs, type DeclaredToken, type ModelIds, tokenWith } from "./declared-tokens.ts";

export interface AutoTokenizer {
  /** The model's own, with the defaults of its class. `rebuild` adds a `pad_token` that only the file names. */
  specialTokens: Record<string, string>;
  /** The tokenizer.json that it would save. */
  rebuild(definition: Config, declared: DeclaredToken[], ids: ModelIds): Config;
  sidesOf(definition: Config): { padding_side: unknown; truncation_side: unknown };
}

/** Tokens that the vocabulary lacks get their ids in this order. */
const STANDARD = ["bos", "eos", "unk", "sep", "pad", "cls", "mask"].map((name) => `${name}_token`);

const directionOf = (setting: unknown): string | undefined =>
  (setting as { direction?: string } | null | undefined)?.direction?.toLowerCase();

/** Adds tokens as the Rust library does, which heeds no declared id: a new token takes the next one. */
function addTokens(start: DeclaredToken[], more: DeclaredToken[], ids: ModelIds): DeclaredToken[] {
  const tokens = new Map(start.map((token) => [token.content, token]));
  let next = start.reduce((size, { id }) => Math.max(size, id + 1), ids.size);
  for (const token of more) {
    tokens.set(token.content, { ...token, id: tokens.get(token.content)?.id ?? ids.get(token.content) ?? next++ });
  }
  return [...tokens.values()];
}

/** transformers searches the whole text of the file. */
function mentionsByteLevel(file: Uint8Array | Config): boolean {
  return (file instanceof Uint8Array ? new TextDecoder().decode(file) : JSON.stringify(file)).includes('"ByteLevel"');
}

/** `listed` are the special tokens that have no name. */
export function autoTokenizerOf(
  file: Uint8Array | Config,
  { config, specialTokens: own, model = {}, label }: Configs,
  listed: string[],
): AutoTokenizer {
  const chosen = autoClassOf(config, model, label, () => mentionsByteLevel(file));
  const defaults = Object.entries(chosen.tokens).filter(([name]) => !(name in config));
  const specialTokens = { ...Object.fromEntries(defaults), ...own };
  const plain = (content: string): DeclaredToken => tokenWith(0, content, { special: true });

  /** A config may give a named token as an object, with flags. */
  function namedTokens(): DeclaredToken[] {
    const names = [...new Set([...STANDARD, ...Object.keys(own)])].filter((name) => specialTokens[name]);
    return names.map((name) => {
      const given = config[name];
      const flags = isObject(given) && given.content === specialTokens[name] ? given : { special: true };
      return { ...tokenWith(0, specialTokens[name], flags), special: true };
    });
  }

  function rebuild(definition: Config, declared: DeclaredToken[], ids: ModelIds): Config {
    const padToken = (definition.padding as { pad_token?: string } | null | undefined)?.pad_token;
    if (padToken && !("pad_token" in config) && !chosen.ignoresFilePadToken) specialTokens.pad_token ??= padToken;
    const named = namedTokens();
    const parts = chosen.build?.(config, specialTokens);
    const { vocab, merges } = definition.model as Config;
    if (parts && !merges) throw new ModelError("unsupported", `autoTokenizer needs a BPE model in ${label}`);
    const inFile = (definition.added_tokens ?? []) as DeclaredToken[];
    // The file's own tokens count as declared only beside a config from before `added_tokens_decoder`.
    const all = config.added_tokens_decoder ? declared : [...declared, ...inFile];
    const wanted = [...new Map(all.map((token) => [token.id, token])).values()]
      .sort((a, b) => a.id - b.id)
      .map((token) => (named.some(({ content }) => content === token.content) ? { ...token, special: true } : token));
    const start = parts ? [] : inFile;
    const present = new Set([...start, ...wanted].map(({ content }) => content));
    const unnamed = listed.filter(Boolean).map(plain);
    const missing = [...named, ...unnamed].filter(({ content }) => !present.has(content));
    const reset = { all: [...named.map(({ content }) => plain(content)), ...unnamed], listed: unnamed };
    const added_tokens = addTokens(start, [...wanted, ...missing, ...(chosen.resets ? reset[chosen.resets] : [])], ids);
    return {
      ...definition,
      ...parts,
      added_tokens,
      ...(parts && { model: { type: "BPE", vocab, merges, ...parts.model } }),
    };
  }

  const sidesOf: AutoTokenizer["sidesOf"] = ({ padding, truncation }) => ({
    padding_side: config.padding_side ?? directionOf(padding) ?? (chosen.padsLeft && "left"),
    truncation_side: config.truncation_side ?? directionOf(truncation),
  });
  return { specialTokens, rebuild, sidesOf };
}
