import type { ImageUse } from "../../architectures/image-inputs.ts";
import type { Logits } from "../../sampling/logits.ts";

/** An image token's embedding, then what is added to it after each of the first layers. */
export type ImageRow = Float32Array[];
export type Position = [time: number, row: number, column: number];
export type ImageSupport = ImageUse & { hiddenSize: number };

/** One sequence's share of a step. */
export interface Entry {
  /** The tokens to compute. */
  tokens: number[];
  /** How many of the last of them are a draft. The next entry's `past` may end before those, and they are written over. */
  drafted?: number;
  /** How many tokens before them are in the cache. */
  past: number;
  /** The blocks that hold the sequence, in order, with room for the new tokens. */
  blocks: readonly number[];
  /** Its recurrent state, in a model that has them. One that the store doesn't have yet is zeros. */
  state: number;
  /** Only this many of the highest logits are needed. */
  candidates: number;
  /** Whether the whole sequence has more tokens than the store's `shortLength`. */
  isLong?: boolean;
  /** For each token, its features if it is an image's. */
  imageRows?: (ImageRow | undefined)[];
  /** For each token, where images have made its position differ from its place. */
  positions?: Position[];
  /** Whether the tokens are one image's, and see each other both ways. They may be more than `chunkSize`. */
  isTwoWay?: boolean;
}

/** Where each entry's tokens end, when all are laid in a row. */
export function tokenEnds(entries: readonly Entry[]): number[] {
  const ends: number[] = [];
  for (const { tokens } of entries) ends.push((ends.at(-1) ?? 0) + tokens.length);
  return ends;
}

/** The places in that row whose logits are wanted: each entry's last token before its draft, and all of the draft. */
export function wantedPlaces(entries: readonly Entry[]): number[] {
  const ends = tokenEnds(entries);
  return entries.flatMap(({ drafted = 0 }, entry) =>
    Array.from({ length: drafted + 1 }, (_, place) => ends[entry] - 1 - drafted + place),
  );
}

/** Keeps numbered recurrent states: all that a sequence's convolutions and linear attention carry between tokens. */
export interface StateStore {
  /** How many the memory budget holds. */
  readonly count: number;
  copy(source: number, target: number): void;
  free(state: number): void;
}

/** Keeps keys and values, in numbered blocks of tokens. Which block holds what is the prefix cache's business. */
export interface BlockStore {
  readonly blockSize: number;
  /** How many blocks the memory budget holds. */
  readonly blockCount: number;
  /** Under longrope, a sequence with more tokens than this has other keys and values from its first token on. */
  readonly shortLength?: number;
  /** For a model that has recurrent states beside its keys and values. */
  readonly states?: StateStore;
  /** A store without it can reuse a part of a block only by giving up the rest. */
  copyBlock?(source: number, target: number): void;
  /** Whether a block can be cut back to its first tokens. One that has dropped its oldest can't. */
  canCut(block: number): boolean;
  freeBlock(block: number): void;
}

export interface BatchLimits {
  /** The most tokens of prompts in one step. It bounds a step's memory, and the wait after an abort. */
  readonly chunkSize: number;
  readonly maxSequences: number;
}

/** New tokens of several sequences in, their logits out. */
export interface Runner extends BlockStore, BatchLimits {
  /** Whether entries may have drafts. A recurrent state can't be taken back to before a token that was refused. */
  readonly takesDrafts?: boolean;
  /** Set if entries may have images. */
  readonly imageSupport?: ImageSupport;
  /** The logits at each of the entries' `wantedPlaces`, which without drafts is one for each entry. */
  run(entries: readonly Entry[]): Promise<Logits[]>;
  release(): Promise<void>;
}

/**
 * From 32 tokens a run, ONNX Runtime 1.31 takes a general shader for attention that gives wrong results on some WebGPU
 * drivers, such as lavapipe. GroupQueryAttention always does, and PagedAttention in a layer that has a window.
 */
export const SAFE_WEBGPU_CHUNK = 31;
