// Writes a transformers folder as a GGUF file, so that llama.cpp runs the same weights as chatc.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { GGMLFileQuantizationType, GGUFValueType } from "@huggingface/gguf";
import type { LlamaLike } from "../../inference/architectures/architecture.ts";
import { readArchitecture } from "../../inference/architectures/read-architecture.ts";
import { Config } from "../../inference/weights/config.ts";
import { Checkpoint } from "../../inference/weights/safetensors.ts";
import { type GgufTensor, type GgufType, type Metadata, Q8_BLOCK, writeGgufFile } from "./gguf-file.ts";

const { ARRAY, BOOL, FLOAT32, INT32, STRING, UINT32 } = GGUFValueType;
const { F32, F16, Q8_0 } = GGMLFileQuantizationType;
const FILE_TYPES: Record<GgufType, number> = { f32: F32, f16: F16, q8_0: Q8_0 };
const TOKEN_TYPES = { normal: 1, control: 3, userDefined: 4, unused: 5 };

interface TokenizerDefinition {
  added_tokens: { id: number; content: string; special: boolean }[];
  pre_tokenizer: unknown;
  model: { type: string; vocab: Record<string, number>; merges: (string | string[])[] };
}

interface Model {
  folder: string;
  family: "llama" | "qwen3";
  config: Config;
  architecture: LlamaLike;
}

function readJson<Content>(folder: string, name: string): Content {
  return JSON.parse(readFileSync(join(folder, name), "utf8"));
}

/** llama.cpp knows pre-tokenizers by name. These four differ in how they split digits. */
function preTokenizerName(steps: string): string {
  if (steps.includes('"Digits"')) return "smollm";
  if (steps.includes("p{N}{1,3}")) return "llama-bpe";
  return steps.includes('"Split"') ? "qwen2" : "gpt-2";
}

function chatTemplateOf(folder: string): unknown {
  const file = join(folder, "chat_template.jinja");
  if (existsSync(file)) return readFileSync(file, "utf8");
  const configured = existsSync(join(folder, "tokenizer_config.json"));
  return configured ? readJson<{ chat_template?: unknown }>(folder, "tokenizer_config.json").chat_template : undefined;
}

function tokenizerMetadata({ folder, config, architecture }: Model): Metadata {
  const { model, added_tokens, pre_tokenizer } = readJson<TokenizerDefinition>(folder, "tokenizer.json");
  const steps = JSON.stringify(pre_tokenizer);
  if (model.type !== "BPE" || !steps.includes('"ByteLevel"')) throw new Error(`${folder} has no byte-level BPE`);
  const tokens = Array.from({ length: architecture.vocabularySize }, (_, id) => `[PAD${id}]`);
  const types = tokens.map(() => TOKEN_TYPES.unused);
  for (const [token, id] of Object.entries(model.vocab)) [tokens[id], types[id]] = [token, TOKEN_TYPES.normal];
  for (const { id, content, special } of added_tokens) {
    [tokens[id], types[id]] = [content, special ? TOKEN_TYPES.control : TOKEN_TYPES.userDefined];
  }
  if (tokens.length > architecture.vocabularySize) throw new Error(`${folder} has more tokens than its vocab_size`);
  const merges = model.merges.map((merge) => [merge].flat().join(" "));
  const metadata: Metadata = {
    "tokenizer.ggml.model": { type: STRING, value: "gpt2" },
    "tokenizer.ggml.pre": { type: STRING, value: preTokenizerName(steps) },
    "tokenizer.ggml.tokens": { type: ARRAY, subType: STRING, value: tokens },
    "tokenizer.ggml.token_type": { type: ARRAY, subType: INT32, value: types },
    "tokenizer.ggml.merges": { type: ARRAY, subType: STRING, value: merges },
    "tokenizer.ggml.add_bos_token": { type: BOOL, value: false },
  };
  for (const key of ["bos_token_id", "eos_token_id"]) {
    if (config.has(key)) metadata[`tokenizer.ggml.${key}`] = { type: UINT32, value: [config.get(key)].flat()[0] };
  }
  const template = chatTemplateOf(folder);
  if (typeof template === "string") metadata["tokenizer.chat_template"] = { type: STRING, value: template };
  return metadata;
}

function ropeBase({ config }: Model): number {
  const rope = config.section(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
  return rope.positive("rope_theta", config.positive("rope_theta", 10000));
}

function modelMetadata(model: Model, type: GgufType): Metadata {
  const { family, architecture } = model;
  const counts = {
    vocab_size: architecture.vocabularySize,
    context_length: architecture.contextLength,
    embedding_length: architecture.hiddenSize,
    feed_forward_length: architecture.intermediateSize,
    block_count: model.config.count("num_hidden_layers"),
    "attention.head_count": architecture.heads,
    "attention.head_count_kv": architecture.keyValueHeads,
    "attention.key_length": architecture.headSize,
    "attention.value_length": architecture.headSize,
    "rope.dimension_count": architecture.headSize,
  };
  return {
    "general.architecture": { type: STRING, value: family },
    "general.file_type": { type: UINT32, value: FILE_TYPES[type] },
    "general.quantization_version": { type: UINT32, value: 2 },
    ...Object.fromEntries(Object.entries(counts).map(([key, value]) => [`${family}.${key}`, { type: UINT32, value }])),
    [`${family}.attention.layer_norm_rms_epsilon`]: { type: FLOAT32, value: architecture.normEpsilon },
    [`${family}.rope.freq_base`]: { type: FLOAT32, value: ropeBase(model) },
  };
}

/** What each rotary frequency is divided by, if the model scales any. */
function ropeScaling(model: Model): GgufTensor[] {
  const { rope, headSize } = model.architecture;
  const base = ropeBase(model);
  const factors = Float32Array.from(rope.frequencies, (scaled, pair) => base ** ((-2 * pair) / headSize) / scaled);
  if (factors.every((factor) => Math.abs(factor - 1) < 1e-4)) return [];
  if (model.family !== "llama") throw new Error(`llama.cpp has no such rope scaling for ${model.family}`);
  return [{ name: "rope_freqs.weight", shape: [factors.length], type: "f32", values: () => [factors] }];
}

/** transformers rotates a head's two halves against each other. llama.cpp's Llama rotates neighbouring rows. */
function* interleaveHalves(pieces: Iterable<Float32Array>, headSize: number, width: number): Generator<Float32Array> {
  const head = new Float32Array(headSize * width);
  const half = headSize / 2;
  let row = 0;
  for (const piece of pieces) {
    for (let start = 0; start < piece.length; start += width) {
      head.set(piece.subarray(start, start + width), (2 * (row % half) + Math.floor(row / half)) * width);
      row = (row + 1) % headSize;
      if (row === 0) yield head.slice();
    }
  }
}

function tensorsOf(model: Model, matrixType: GgufType): GgufTensor[] {
  const { folder, family, architecture } = model;
  const { vocabularySize, hiddenSize, intermediateSize, heads, keyValueHeads, headSize, bias } = architecture;
  const files = readdirSync(folder).filter((name) => /^model.*\.safetensors$/.test(name));
  const checkpoint = new Checkpoint(files.map((name) => join(folder, name)));
  const tensors = ropeScaling(model);

  function add(name: string, source: string, shape: number[], biased = false): void {
    for (const [suffix, partShape] of Object.entries({ weight: shape, ...(biased && { bias: [shape[0]] }) })) {
      const width = partShape[1] ?? 1;
      const fitting = matrixType === "q8_0" && width % Q8_BLOCK ? "f16" : matrixType;
      const read = (): Iterable<Float32Array> => checkpoint.read(`${source}.${suffix}`, partShape);
      const rotated = family === "llama" && /attn_[qk]$/.test(name);
      const values = rotated ? () => interleaveHalves(read(), headSize, width) : read;
      tensors.push({ name: `${name}.${suffix}`, shape: partShape, type: partShape[1] ? fitting : "f32", values });
    }
  }

  add("token_embd", "model.embed_tokens", [vocabularySize, hiddenSize]);
  add("output_norm", "model.norm", [hiddenSize]);
  if (!architecture.tiedEmbeddings) add("output", "lm_head", [vocabularySize, hiddenSize]);
  for (let layer = 0; layer < model.config.count("num_hidden_layers"); layer++) {
    const addToLayer: typeof add = (name, source, ...rest) =>
      add(`blk.${layer}.${name}`, `model.layers.${layer}.${source}`, ...rest);
    addToLayer("attn_norm", "input_layernorm", [hiddenSize]);
    addToLayer("attn_q", "self_attn.q_proj", [heads * headSize, hiddenSize], bias.queryKeyValue);
    addToLayer("attn_k", "self_attn.k_proj", [keyValueHeads * headSize, hiddenSize], bias.queryKeyValue);
    addToLayer("attn_v", "self_attn.v_proj", [keyValueHeads * headSize, hiddenSize], bias.queryKeyValue);
    addToLayer("attn_output", "self_attn.o_proj", [hiddenSize, heads * headSize], bias.attentionOutput);
    if (architecture.queryKeyNorm) {
      addToLayer("attn_q_norm", "self_attn.q_norm", [headSize]);
      addToLayer("attn_k_norm", "self_attn.k_norm", [headSize]);
    }
    addToLayer("ffn_norm", "post_attention_layernorm", [hiddenSize]);
    addToLayer("ffn_gate", "mlp.gate_proj", [intermediateSize, hiddenSize], bias.mlp);
    addToLayer("ffn_up", "mlp.up_proj", [intermediateSize, hiddenSize], bias.mlp);
    addToLayer("ffn_down", "mlp.down_proj", [hiddenSize, intermediateSize], bias.mlp);
  }
  return tensors;
}

/** Matrices are stored as `type`, and vectors as float32. The file appears only once it is whole. */
export async function writeGguf(modelFolder: string, outputPath: string, type: GgufType): Promise<void> {
  const config = new Config(readJson(modelFolder, "config.json"), join(modelFolder, "config.json"));
  const family = config.get("model_type");
  if (family !== "llama" && family !== "qwen3") throw config.invalid("model_type", "llama or qwen3");
  const model: Model = { folder: modelFolder, family, config, architecture: readArchitecture(config) as LlamaLike };
  const metadata = { ...modelMetadata(model, type), ...tokenizerMetadata(model) };
  const partial = `${outputPath}.${process.pid}.partial`;
  try {
    await writeGgufFile(partial, metadata, tensorsOf(model, type));
    await rename(partial, outputPath);
  } finally {
    await rm(partial, { force: true });
  }
}
