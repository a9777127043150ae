// A Qwen3 with random weights, for a machine that can download none.
import { closeSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ByteLevelPreTokenizer } from "@huggingface/tokenizers";

export const SIZES = {
  "0.6b": { vocabulary: 151_936, hidden: 1024, intermediate: 3072, layers: 28, heads: 16, groups: 8, headSize: 128 },
  tiny: { vocabulary: 5000, hidden: 64, intermediate: 96, layers: 2, heads: 4, groups: 2, headSize: 32 },
};

type Size = (typeof SIZES)[keyof typeof SIZES];

const BFLOAT16_BYTES = 2;
const TEMPLATE =
  "{% for message in messages %}{{ message.role }}: {{ message.content }}\n{% endfor %}" +
  "{% if add_generation_prompt %}assistant: {% endif %}";

function shapesOf({ vocabulary, hidden, intermediate, layers, heads, groups, headSize }: Size): [string, number[]][] {
  const layer = {
    input_layernorm: [hidden],
    "self_attn.q_proj": [heads * headSize, hidden],
    "self_attn.k_proj": [groups * headSize, hidden],
    "self_attn.v_proj": [groups * headSize, hidden],
    "self_attn.o_proj": [hidden, heads * headSize],
    "self_attn.q_norm": [headSize],
    "self_attn.k_norm": [headSize],
    post_attention_layernorm: [hidden],
    "mlp.gate_proj": [intermediate, hidden],
    "mlp.up_proj": [intermediate, hidden],
    "mlp.down_proj": [hidden, intermediate],
  };
  const layerShapes = Array.from({ length: layers }, (_, index) =>
    Object.entries(layer).map(([name, shape]): [string, number[]] => [`layers.${index}.${name}`, shape]),
  );
  return [["embed_tokens", [vocabulary, hidden]], ...layerShapes.flat(), ["norm", [hidden]]];
}

/** Matrices keep the size of their input, and the weights of norms lie around 1. The same at every call. */
function writeWeights(path: string, size: Size): void {
  const shapes = shapesOf(size);
  const countOf = (shape: number[]): number => shape.reduce((all, length) => all * length);
  const header: Record<string, object> = { __metadata__: { format: "pt" } };
  let end = 0;
  for (const [name, shape] of shapes) {
    const start = end;
    end += countOf(shape) * BFLOAT16_BYTES;
    header[`model.${name}.weight`] = { dtype: "BF16", shape, data_offsets: [start, end] };
  }
  const json = JSON.stringify(header);
  const padded = json.padEnd(Math.ceil(json.length / 8) * 8);
  const file = openSync(path, "w");
  writeFileSync(file, BigUint64Array.of(BigInt(padded.length)));
  writeFileSync(file, padded);

  const value = new Float32Array(1);
  const bits = new Uint32Array(value.buffer);
  let state = 1;
  for (const [, shape] of shapes) {
    const [centre, reach] = shape.length === 1 ? [1, 0.3] : [0, Math.sqrt(3 / shape[1])];
    const halves = new Uint16Array(countOf(shape));
    for (let index = 0; index < halves.length; index++) {
      state ^= state << 13;
      state ^= state >>> 17;
      state ^= state << 5;
      value[0] = centre + (reach * state) / 2 ** 31;
      halves[index] = bits[0] >>> 16;
    }
    writeFileSync(file, halves);
  }
  closeSync(file);
}

/** A prompt has a token for each byte. Every other token is a made-up word, so that each shows in a stream. */
function tokenizerOf(vocabulary: number): object {
  const letters: Record<number, string> = new ByteLevelPreTokenizer({ type: "ByteLevel" }).byte_encoder;
  const spell = (id: number): string => letters[id] ?? `${letters[32]}w${id}`;
  const byteLevel = { type: "ByteLevel", add_prefix_space: false, trim_offsets: false, use_regex: true };
  const vocab = Object.fromEntries(Array.from({ length: vocabulary }, (_, id) => [spell(id), id]));
  // llama.cpp wants at least one merge.
  delete vocab[spell(256)];
  vocab.zq = 256;
  return {
    version: "1.0",
    added_tokens: [],
    normalizer: null,
    pre_tokenizer: byteLevel,
    post_processor: null,
    decoder: byteLevel,
    model: { type: "BPE", vocab, merges: ["z q"] },
  };
}

/** The model has no end token, so a reply is as long as it is allowed to be. */
export function writeRandomModel(folder: string, size: Size): void {
  const files = {
    "config.json": {
      model_type: "qwen3",
      architectures: ["Qwen3ForCausalLM"],
      vocab_size: size.vocabulary,
      hidden_size: size.hidden,
      intermediate_size: size.intermediate,
      num_hidden_layers: size.layers,
      num_attention_heads: size.heads,
      num_key_value_heads: size.groups,
      head_dim: size.headSize,
      max_position_embeddings: 8192,
      rope_theta: 1e6,
      tie_word_embeddings: true,
    },
    "tokenizer.json": tokenizerOf(size.vocabulary),
    "tokenizer_config.json": { tokenizer_class: "PreTrainedTokenizerFast", chat_template: TEMPLATE },
  };
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), JSON.stringify(content));
  writeWeights(join(folder, "model.safetensors"), size);
}
