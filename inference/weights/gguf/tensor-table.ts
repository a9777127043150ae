// Gives a GGUF file's tensors transformers' names, and refuses a file with any that can't be used.
import { ModelError } from "../../../workers/model-error.ts";
import { ROPE_TENSORS } from "./config.ts";
import { ENCODINGS, type Encoding } from "./encodings.ts";
import * as families from "./families/index.ts";
import { type Contents, type GgufFamily, Keys, type Restoration, type StoredTensor } from "./family.ts";

export interface NamedTensor extends StoredTensor {
  encoding: Encoding;
  restoration?: Restoration;
}

const GGUF_FAMILIES: Record<string, GgufFamily> = families;
/** No model comes near. It bounds the work that a damaged header can ask for. */
const MOST_EXPERTS = 4096;
const TENSOR_NAME = /^(?:blk\.(\d+)\.)?(.+?)(\.weight|\.bias)?$/;

/** GGML's other types, by number. */
const UNREAD_TYPES: Record<number, string> = {
  ...{ 9: "Q8_1", 15: "Q8_K", 16: "IQ2_XXS", 17: "IQ2_XS", 18: "IQ3_XXS", 19: "IQ1_S", 21: "IQ3_S" },
  ...{ 22: "IQ2_S", 24: "I8", 25: "I16", 26: "I32", 27: "I64", 28: "F64", 29: "IQ1_M", 34: "TQ1_0" },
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

/** Some of a matrix's rows, as a tensor of their own. */
export function rowsOf(tensor: NamedTensor, first: number, count: number): NamedTensor {
  const columns = tensor.shape[tensor.shape.length - 1];
  return { ...tensor, shape: [count, columns], offset: tensor.offset + byteLength(tensor.encoding, [first, columns]) };
}

function* unstack(experts: NamedTensor, parts: string[]): Generator<[string, NamedTensor]> {
  const [count, rows] = [Math.min(experts.shape[0], MOST_EXPERTS), experts.shape[1] / parts.length];
  for (let index = 0; index < count * parts.length; index++) {
    const name = parts[index % parts.length].replace("*", String(Math.floor(index / parts.length)));
    yield [name, rowsOf(experts, index * rows, rows)];
  }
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
    if (Number(layer) >= keys.layerCount) continue;
    const modules = layer ? family.layerModules : family.modules;
    const key = [module + suffix, module].find((name) => Object.hasOwn(modules, name));
    if (!key) {
      throw new ModelError(
        "unsupported",
        `${label}: the tensor ${tensor.name} is not supported in ${keys.architecture}`,
      );
    }
    const nameOf = (own: string): string =>
      (layer ? `model.layers.${layer}.` : "") + own + (key === module ? suffix : "");
    const whole = { ...tensor, encoding, restoration: family.restore?.(module, keys) };
    const target = modules[key];
    if (typeof target === "string") named.set(nameOf(target), whole);
    else for (const [name, part] of unstack(whole, target)) named.set(nameOf(name), part);
  }
  return named;
}
