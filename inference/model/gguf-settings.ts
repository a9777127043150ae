import type { GgufModel } from "../../sources/files.ts";
import { endTokensOf } from "../tokenizer/gguf/token-kinds.ts";

const SAMPLING_KEYS = {
  temperature: "temp",
  top_k: "top_k",
  top_p: "top_p",
  min_p: "min_p",
  repetition_penalty: "penalty_repeat",
};

/** What generating needs of config.json and generation_config.json. It holds for any architecture, as an endpoint needs. */
export function ggufSettings(gguf: GgufModel): Record<string, Record<string, unknown>> {
  const { metadata } = gguf;
  const tokens = metadata["tokenizer.ggml.tokens"];
  const suppressed = metadata["tokenizer.ggml.suppress_tokens"];
  const sampling = Object.entries(SAMPLING_KEYS).flatMap(([name, key]) => {
    const value = metadata[`general.sampling.${key}`];
    // They are float32, in which 0.95 is 0.949999988.
    return typeof value === "number" ? [[name, Number(value.toPrecision(7))]] : [];
  });
  return {
    "config.json": {
      max_position_embeddings: metadata[`${metadata["general.architecture"]}.context_length`],
      vocab_size: Array.isArray(tokens) ? tokens.length : undefined,
    },
    "generation_config.json": {
      ...Object.fromEntries(sampling),
      // The converter leaves this key out.
      do_sample: sampling.some(([name]) => name !== "repetition_penalty"),
      suppress_tokens: suppressed && Array.from(suppressed as ArrayLike<number>).filter((id) => id >= 0),
      eos_token_id: endTokensOf(gguf),
    },
  };
}
