import { ModelError } from "../../../workers/model-error.ts";
import type { Config } from "../../weights/config.ts";
import type { Tower, Vision } from "./tower.ts";

const ACTIVATIONS = ["gelu_pytorch_tanh", "gelu_new", "gelu"];

function usesTanh(config: Config): boolean {
  const name = String(config.get("hidden_act") ?? ACTIVATIONS[0]);
  if (!ACTIVATIONS.includes(name)) throw config.unsupported("hidden_act", ACTIVATIONS.join(", "));
  return name !== "gelu";
}

function checkColours(config: Config, key: string): void {
  if (config.count(key, 3) !== 3) throw config.unsupported(key, "3");
}

function readSiglip(config: Config): Tower {
  checkColours(config, "num_channels");
  return {
    hiddenSize: config.count("hidden_size"),
    intermediateSize: config.count("intermediate_size", 3072),
    layerCount: config.count("num_hidden_layers", 12),
    heads: config.count("num_attention_heads"),
    patchSize: config.count("patch_size"),
    side: Math.floor(config.count("image_size", 224) / config.count("patch_size")),
    normEpsilon: config.positive("layer_norm_eps", 1e-6),
    tanhGelu: usesTanh(config),
  };
}

function readIdefics3(whole: Config, config: Config): Vision {
  const tower = readSiglip(config.withDefaults({ hidden_size: 1152, num_attention_heads: 16, patch_size: 32 }));
  const mergeSize = whole.count("scale_factor", 2);
  if (tower.side % mergeSize) throw whole.invalid("scale_factor", `a divisor of ${tower.side}`);
  const imageTokenId = whole.number("image_token_id", 128257);
  return { ...tower, family: "idefics3", imageTokenId, mergeSize, deepstackLayers: [], frames: 1 };
}

function readGemma3(whole: Config, config: Config): Vision {
  const tower = readSiglip(config.withDefaults({ hidden_size: 768, num_attention_heads: 12, patch_size: 16 }));
  const mergeSize = tower.side / Math.sqrt(whole.count("mm_tokens_per_image", 256));
  if (!Number.isInteger(mergeSize)) {
    throw whole.unsupported("mm_tokens_per_image", `the squares of the divisors of ${tower.side}`);
  }
  const imageTokenId = whole.number("image_token_id", whole.number("image_token_index", 262144));
  return { ...tower, family: "gemma3", imageTokenId, mergeSize, deepstackLayers: [], frames: 1 };
}

function readQwen(whole: Config, config: Config, imageTokenId: number, deepstackLayers: number[]): Vision {
  checkColours(config, "in_channels");
  const rope = config.section("rope_parameters");
  if (!["default", "axial"].includes(String(rope.get("rope_type") ?? "axial"))) {
    throw rope.unsupported("rope_type", "axial");
  }
  return {
    family: "qwen3_vl",
    imageTokenId: whole.number("image_token_id", imageTokenId),
    hiddenSize: config.count("hidden_size", 1152),
    intermediateSize: config.count("intermediate_size", 4304),
    layerCount: config.count("depth", 27),
    heads: config.count("num_heads", 16),
    patchSize: config.count("patch_size", 16),
    side: Math.floor(Math.sqrt(config.count("num_position_embeddings", 2304))),
    normEpsilon: 1e-6,
    tanhGelu: usesTanh(config),
    mergeSize: config.count("spatial_merge_size", 2),
    frames: config.count("temporal_patch_size", 2),
    ropeTheta: rope.positive("rope_theta", config.positive("rope_theta", 10000)),
    deepstackLayers,
  };
}

function readQwen3Vl(whole: Config, config: Config): Vision {
  const key = "deepstack_visual_indexes";
  const layers = config.get(key) ?? [8, 16, 24];
  const depth = config.count("depth", 27);
  const isLayer = (layer: number, at: number, all: number[]): boolean =>
    Number.isInteger(layer) && layer > (all[at - 1] ?? -1) && layer < depth;
  if (!Array.isArray(layers) || !layers.every(isLayer)) throw config.unsupported(key, "the tower's layers, in order");
  return readQwen(whole, config, 151655, layers);
}

const readQwen3_5 = (whole: Config, config: Config): Vision => readQwen(whole, config, 248056, []);

const READERS: Record<string, (whole: Config, config: Config) => Vision> = {
  idefics3: readIdefics3,
  gemma3: readGemma3,
  qwen3_vl: readQwen3Vl,
  qwen3_5: readQwen3_5,
  qwen3_5_moe: readQwen3_5,
};

function visionOrRefusal(whole: Config): Vision | ModelError | undefined {
  const type = String(whole.get("model_type"));
  if (!Object.hasOwn(READERS, type) || !whole.has("vision_config")) return undefined;
  try {
    return READERS[type](whole, whole.section("vision_config"));
  } catch (error) {
    if (error instanceof ModelError) return error;
    throw error;
  }
}

/** Gives nothing for a vision half that chatc can't run, since the model's text half is still of use. */
export function readVision(whole: Config): Vision | undefined {
  const found = visionOrRefusal(whole);
  return found instanceof ModelError ? undefined : found;
}

/** Names the key that keeps a model of a known family from taking images. */
export function visionRefusalOf(whole: Config): string | undefined {
  const found = visionOrRefusal(whole);
  // An ONNX export, which the error's last sentence advises, takes no images either.
  return found instanceof ModelError ? found.message.replace(/\. Use an ONNX export.*/, "") : undefined;
}
