import type { TensorEntry } from "../../../sources/gguf-header.ts";
import { ModelError } from "../../../sources/model-error.ts";
import { Config } from "../../config.ts";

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
  originalOf?(stored: number): number;
}

/** One `general.architecture`, in transformers' terms. */
export interface GgufFamily {
  /** The keys of config.json beyond those that all families share. */
  config(keys: Keys): Record<string, unknown>;
  /** transformers' names for the modules outside the layers and in each, by GGUF's. A file with others is refused. */
  modules: Record<string, string>;
  layerModules: Record<string, string>;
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
    return Array.isArray(value) ? value : Array(this.count("block_count")).fill(this.count(key, fallback));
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
