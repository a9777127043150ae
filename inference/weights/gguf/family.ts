import type { TensorEntry } from "../../../sources/gguf-header.ts";
import { ModelError } from "../../../workers/model-error.ts";
import { Config } from "../config.ts";

export type Json = Record<string, unknown>;

/** A tensor in one of a model's files. */
export interface StoredTensor extends TensorEntry {
  part: number;
}

/** What a model's headers say of its network. It is plain data, since it is sent to the engine's process. */
export interface Contents {
  label: string;
  /** Without the tokenizer's. */
  metadata: Record<string, unknown>;
  tensors: StoredTensor[];
}

/** Undoes what llama.cpp's converter did to a tensor. */
export interface Restoration {
  /** Where each of transformers' rows is stored. */
  rowOf?(row: number): number;
  /** Where each of some equal groups of transformers' columns is stored. */
  columnGroups?: number[];
  originalOf?(stored: number): number;
}

/** One `general.architecture`, in transformers' terms. */
export interface GgufFamily {
  /** The keys of config.json beyond those that all families share, of which `rope` is `rope_parameters`. */
  config(keys: Keys, rope: Json): Json;
  /** transformers' names for the modules outside the layers, or for whole tensors, by GGUF's. A file with others is refused. */
  modules: Record<string, string>;
  /** Those in each layer. A list names the parts of each expert in a stack of them, with `*` for its number. */
  layerModules: Record<string, string | string[]>;
  restore?(module: string, keys: Keys): Restoration | undefined;
}

/** A model's metadata, by the keys that follow its architecture's name. */
export class Keys {
  readonly architecture: string;
  readonly #contents: Contents;
  readonly #config: Config;

  constructor(contents: Contents) {
    this.architecture = String(contents.metadata["general.architecture"]);
    this.#contents = contents;
    this.#config = new Config(contents.metadata, contents.label);
  }

  get(key: string): unknown {
    return this.#config.get(`${this.architecture}.${key}`);
  }

  number(key: string, fallback?: number): number {
    return this.#config.number(`${this.architecture}.${key}`, fallback);
  }

  count(key: string, fallback?: number): number {
    return this.#config.count(`${this.architecture}.${key}`, fallback);
  }

  /** A count for each layer. A file gives one number if they are all alike. */
  byLayer(key: string, fallback?: number): number[] {
    const value = this.get(key);
    return Array.isArray(value) ? value : Array(this.layerCount).fill(this.count(key, fallback));
  }

  /** Without the layers that guess further tokens. */
  get layerCount(): number {
    return this.count("block_count") - this.number("nextn_predict_layers", 0);
  }

  get headSize(): number {
    return this.count("attention.key_length", this.count("embedding_length") / this.count("attention.head_count"));
  }

  tensor(pattern: RegExp): StoredTensor | undefined {
    return this.#contents.tensors.find(({ name }) => pattern.test(name));
  }

  unsupported(key: string, supported: string): ModelError {
    const stated = `${this.architecture}.${key} ${JSON.stringify(this.get(key))}`;
    const { label } = this.#contents;
    return new ModelError("unsupported", `${label}: ${stated} is not supported (chatc implements ${supported})`);
  }
}
