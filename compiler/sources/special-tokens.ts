import { type ModelFiles, readConfig } from "./files.ts";
import { type Config, isObject } from "./json.ts";

type SpecialTokens = Record<string, string>;

const STANDARD = /^(?:bos|eos|unk|sep|pad|cls|mask)_token$/;

/** Keeps the entries that are tokens: a string, or an object with `content`. That leaves out `add_bos_token: true`. */
function tokensAmong(entries: [string, unknown][]): SpecialTokens {
  const texts = entries.map(([name, value]) => [name, isObject(value) ? value.content : value]);
  return Object.fromEntries(texts.filter(([, text]) => typeof text === "string"));
}

/** The tokens that one config names, a model's own (`image_token`) included. */
export function specialTokensIn(config: Config): SpecialTokens {
  const groups = [
    config.model_specific_special_tokens,
    config.extra_special_tokens ?? config.additional_special_tokens,
  ];
  return tokensAmong([
    ...Object.entries(config).filter(([key]) => key.endsWith("_token")),
    ...groups.filter(isObject).flatMap((group) => Object.entries(group)),
  ]);
}

/** As in transformers, special_tokens_map.json counts only beside a config from before `added_tokens_decoder`. */
export async function readSpecialTokens(files: ModelFiles, config: Config): Promise<SpecialTokens> {
  const legacy = "added_tokens_decoder" in config ? undefined : await readConfig(files, "special_tokens_map.json");
  if (!legacy) return specialTokensIn(config);
  // It replaces the standard tokens, even with null, but not those that the config names for itself.
  const kept = Object.entries(specialTokensIn(config)).filter(([name]) => !(STANDARD.test(name) && name in legacy));
  return { ...specialTokensIn(legacy), ...Object.fromEntries(kept) };
}
