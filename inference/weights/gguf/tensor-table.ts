// Gives a GGUF file's tensors transformers' names, and refuses a file with any that can't be used.
import { ModelError } from "../../../sources/model-error.ts";
import { ROPE_TENSORS } from "./config.ts";
import { ENCODINGS, type Encoding } from "./encodings.ts";
import { GGUF_FAMILIES } from "./families.ts";
import { type Contents, type GgufFamily, Keys, type Restoration, type StoredTensor } from "./family.ts";

export interface NamedTensor extends StoredTensor {
  encoding: Encoding;
  restoration?: Restoration;
}

const TENSOR_NAME = /^(?:blk\.(\d+)\.)?(\w+)(\.weight|\.bias)?$/;

/** GGML's other types, by number. */
const UNREAD_TYPES: Record<number, string> = {
  ...{ 9: "Q8_1", 15: "Q8_K", 16: "IQ2_XXS", 17: "IQ2_XS", 18: "IQ3_XXS", 19: "IQ1_S", 20: "IQ4_NL", 21: "IQ3_S" },
  ...{ 22: "IQ2_S", 23: "IQ4_XS", 24: "I8", 25: "I16", 26: "I32", 27: "I64", 28: "F64", 29: "IQ1_M", 34: "TQ1_0" },
  ...{ 35: "TQ2_0", 39: "MXFP4", 40: "NVFP4", 41: "Q1_0" },
};

export function byteLength({ blockValues, blockBytes }: Encoding, shape: readonly number[]): number {
  return (shape.reduce((values, size) => values * size, 1) / blockValues) * blockBytes;
}

export function ggufFamilyOf({ metadata, label }: Contents): GgufFamily {
  const name = String(metadata["general.architecture"]);
  if (metadata["general.type"] === "adapter") {
    throw new ModelError(
      "unsupported",
      `${label} holds an adapter, not a whole model. Merge it with llama-export-lora.`,
    );
  }
  if (Object.hasOwn(GGUF_FAMILIES, name)) return GGUF_FAMILIES[name];
  const known = Object.keys(GGUF_FAMILIES).sort().join(", ");
  throw new ModelError(
    "unsupported",
    `${label}: general.architecture "${name}" is not supported from GGUF (chatc implements ${known})`,
  );
}

export function encodingOf({ name, type, shape }: StoredTensor, label: string): Encoding {
  const encoding = ENCODINGS.get(type);
  if (!encoding) {
    const known = Array.from(ENCODINGS.values(), (one) => one.name).join(", ");
    const stored = UNREAD_TYPES[type] ?? `type ${type}`;
    throw new ModelError("unsupported", `${label}: the tensor ${name} is stored as ${stored}; chatc reads ${known}`);
  }
  if (shape[shape.length - 1] % encoding.blockValues === 0) return encoding;
  throw new ModelError("corrupt", `${label}: the rows of ${name} aren't whole blocks of ${encoding.name}`);
}

export function nameTensors(contents: Contents): Map<string, NamedTensor> {
  const { label, tensors } = contents;
  const family = ggufFamilyOf(contents);
  const keys = new Keys(contents);
  const named = new Map<string, NamedTensor>();
  for (const tensor of tensors) {
    const encoding = encodingOf(tensor, label);
    if (ROPE_TENSORS.includes(tensor.name)) continue;
    const [, layer, module = "", suffix = ""] = TENSOR_NAME.exec(tensor.name) ?? [];
    const modules = layer ? family.layerModules : family.modules;
    if (!Object.hasOwn(modules, module)) {
      throw new ModelError(
        "unsupported",
        `${label}: the tensor ${tensor.name} is not supported in ${keys.architecture}`,
      );
    }
    const name = `${layer ? `model.layers.${layer}.` : ""}${modules[module]}${suffix}`;
    named.set(name, { ...tensor, encoding, restoration: family.restore?.(module, keys) });
  }
  return named;
}
