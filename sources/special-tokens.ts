import { type ModelFiles, readConfig } from "./files.ts";
import { type Config, isObject } from "./json.ts";

type SpecialTokens = Record<string, string>;
type Entry = [name: string, value: unknown];

const STANDARD = /^(?:bos|eos|unk|sep|pad|cls|mask)_token$/;

const entriesOf = (group: unknown): Entry[] => (isObject(group) ? Object.entries(group) : []);
const tokenEntries = (config: Config): Entry[] => Object.entries(config).filter(([key]) => key.endsWith("_token"));

/** A model's own tokens, such as `image_token`, that special_tokens_map.json can't replace. */
function ownTokens(config: Config): Entry[] {
  const own = [
    ...tokenEntries(config).filter(([name, value]) => !STANDARD.test(name) && typeof value === "string"),
    ...entriesOf(config.extra_special_tokens ?? config.additional_special_tokens),
  ];
  return own.length ? own : entriesOf(config.model_specific_special_tokens);
}

/** Merges as transformers does. A token is a string or an object with `content`, which leaves out `add_bos_token`. */
export function specialTokensIn(config: Config, legacy: Config = {}): SpecialTokens {
  const merged = new Map([
    ...tokenEntries({ ...config, ...legacy }),
    ...ownTokens(config),
    ...entriesOf(legacy.extra_special_tokens),
  ]);
  const texts = [...merged].map(([name, value]) => [name, isObject(value) ? value.content : value]);
  return Object.fromEntries(texts.filter(([, text]) => typeof text === "string"));
}

/** As in transformers, special_tokens_map.json counts only beside a config from before `added_tokens_decoder`. */
export async function readSpecialTokens(files: ModelFiles, config: Config): Promise<SpecialTokens> {
  if (files.gguf) return (await import("./gguf.ts")).ggufSpecialTokens(files.gguf);
  const legacy = "added_tokens_decoder" in config ? undefined : await readConfig(files, "special_tokens_map.json");
  return specialTokensIn(config, legacy);
}
