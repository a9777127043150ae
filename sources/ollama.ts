// Ollama's own converter writes GGUF a little otherwise than llama.cpp's. This gives such a header as llama.cpp would have
// it, and leaves any other as it is. The differences are those in Ollama's convert/ and llama/compat/.
import type { GgufHeader } from "./gguf-header.ts";

type Metadata = GgufHeader["metadata"];

/** The encoders of images and sound, their projectors, and the layers that guess further tokens. */
const BESIDE_THE_TEXT_MODEL = /^(?:v|a|mm|mtp|model\.vision_tower)\./;
const TENSOR_RENAMES: [RegExp, string][] = [
  [/\.ssm_dt$/, ".ssm_dt.bias"],
  [/\.ffn_gate_inp\.per_expert_scale$/, ".ffn_down_exps.scale"],
];
/** llama.cpp's name for each of Ollama's keys, after the architecture's. */
const KEY_RENAMES = {
  "rope.global.freq_base": "rope.freq_base",
  "rope.local.freq_base": "rope.freq_base_swa",
  "rope.scaling.beta_fast": "rope.scaling.yarn_beta_fast",
  "rope.scaling.beta_slow": "rope.scaling.yarn_beta_slow",
  "rope.scaling.extrapolation_factor": "rope.scaling.yarn_ext_factor",
  "rope.scaling.mscale_all_dim": "rope.scaling.yarn_log_multiplier",
  "rope.scaling_beta": "attention.temperature_scale",
};
const PRE_TOKENIZER = "tokenizer.ggml.pre";
/** The Gemma 3 models with this window scale their rotation, and the smaller ones don't. */
const LONG_GEMMA_3 = 131072;
const LLAMA_3_END = { id: 128009, text: "<|eot_id|>" };

function namePreTokenizer(metadata: Metadata, name: string): void {
  if ((metadata[PRE_TOKENIZER] || "default") === "default") metadata[PRE_TOKENIZER] = name;
}

/** What Ollama assumes of an architecture where its files are silent, or wrong. */
const REPAIRS: Record<string, (header: GgufHeader, isMultimodal: boolean) => void> = {
  gemma3({ metadata, tensors }, isMultimodal) {
    const epsilon = "gemma3.attention.layer_norm_rms_epsilon";
    if (!isMultimodal && epsilon in metadata && !("gemma3.rope.local.freq_base" in metadata)) return;
    metadata[epsilon] ??= 1e-6;
    metadata["gemma3.rope.freq_base"] ??= 1e6;
    if (Number(metadata["gemma3.context_length"]) >= LONG_GEMMA_3) metadata["gemma3.rope.scaling.factor"] ??= 8;
    metadata["tokenizer.ggml.add_space_prefix"] ??= false;
    // The list may go on to an image's token, which has no embedding.
    const rows = tensors.find(({ name }) => name === "token_embd.weight")?.shape[0];
    for (const key of ["tokens", "scores", "token_type"].map((list) => `tokenizer.ggml.${list}`)) {
      if (Array.isArray(metadata[key])) metadata[key] = metadata[key].slice(0, rows);
    }
  },
  gemma4({ metadata }) {
    if (metadata["tokenizer.ggml.model"] === "llama" && metadata["tokenizer.ggml.merges"]) {
      metadata["tokenizer.ggml.model"] = "gemma4";
    }
  },
  lfm2({ metadata, tensors }) {
    if (!tensors.some(({ name }) => name === "output_norm.weight")) return;
    namePreTokenizer(metadata, "lfm2");
    const gate = tensors.find(({ name }) => name === "blk.0.ffn_gate.weight");
    if (gate) metadata["lfm2.feed_forward_length"] = gate.shape[0];
  },
  llama({ metadata }) {
    const tokens = metadata["tokenizer.ggml.tokens"];
    if (Array.isArray(tokens) && tokens[LLAMA_3_END.id] === LLAMA_3_END.text) namePreTokenizer(metadata, "llama-bpe");
  },
  mistral3({ metadata }, isMultimodal) {
    if (isMultimodal || "mistral3.rope.scaling.beta_fast" in metadata) namePreTokenizer(metadata, "tekken");
    if (metadata["mistral3.rope.scaling.type"] === "") metadata["mistral3.rope.scaling.type"] = "none";
  },
};

export function withoutOllamaDialect(stored: GgufHeader): GgufHeader {
  const metadata = { ...stored.metadata };
  const architecture = String(metadata["general.architecture"]);
  for (const [own, usual] of Object.entries(KEY_RENAMES)) {
    const value = metadata[`${architecture}.${own}`];
    if (value !== undefined) metadata[`${architecture}.${usual}`] ??= value;
  }
  const tensors = stored.tensors
    .filter(({ name }) => !BESIDE_THE_TEXT_MODEL.test(name))
    .map((tensor) => ({
      ...tensor,
      name: TENSOR_RENAMES.reduce((name, [own, usual]) => name.replace(own, usual), tensor.name),
    }));
  const isMultimodal = tensors.length < stored.tensors.length;
  if (Object.hasOwn(REPAIRS, architecture)) REPAIRS[architecture]({ metadata, tensors }, isMultimodal);
  return { metadata, tensors };
}
