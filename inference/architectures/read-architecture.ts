import type { Config } from "../weights/config.ts";
import { checkQuantization } from "../weights/float8.ts";
import type { Architecture } from "./architecture.ts";
import * as families from "./families/index.ts";
import type { Family } from "./family.ts";
import { readVision, visionRefusalOf } from "./vision/read.ts";

const FAMILIES: Record<string, Family> = families;

export const familyOf = ({ family }: Architecture): Family => FAMILIES[family];

/** What no family implements. */
function refuseUnimplemented(config: Config): void {
  checkQuantization(config);
  if (config.get("rope_interleaved")) throw config.unsupported("rope_interleaved", "false");
  if (config.get("is_causal") === false) throw config.unsupported("is_causal", "true");
  if (config.has("dual_chunk_attention_config")) {
    throw config.unsupported("dual_chunk_attention_config", "full and sliding attention");
  }
}

/** The config of a multimodal checkpoint's text model. Any other config is its own. */
function textConfigOf(config: Config): Config {
  const type = String(config.get("model_type"));
  const usual = Object.keys(FAMILIES).find((name) => FAMILIES[name].textModelOf?.includes(type));
  if (!usual) return config;
  const text = config
    .section("text_config")
    .withDefaults({ model_type: usual })
    .with(FAMILIES[usual].multimodalOverrides ?? {});
  // Either config may be the one that says so. An output layer that is stored apart is used in any case.
  return config.get("tie_word_embeddings") === false ? text : text.with({ tie_word_embeddings: true });
}

export function readArchitecture(whole: Config): Architecture {
  const text = textConfigOf(whole);
  const type = String(text.get("model_type"));
  if (!Object.hasOwn(FAMILIES, type)) {
    const known = Object.entries(FAMILIES).flatMap(([name, { textModelOf = [] }]) => [name, ...textModelOf]);
    throw text.unsupported("model_type", known.sort().join(", "));
  }
  const classes = whole.get("architectures");
  if (Array.isArray(classes) && !classes.every((name) => /For(CausalLM|ConditionalGeneration)$/.test(name))) {
    throw whole.unsupported("architectures", "causal language models");
  }
  for (const config of [whole, text]) refuseUnimplemented(config);
  const family = FAMILIES[type];
  const config = text.withDefaults(family.defaults);
  const model = family.read(config);
  const [vision, visionRefusal] = [readVision(whole), visionRefusalOf(whole)];
  const imageUse = vision && (family.readImageUse?.(config, model, vision) ?? {});
  return { ...model, ...(vision && { vision, imageUse }), ...(visionRefusal && { visionRefusal }) };
}
