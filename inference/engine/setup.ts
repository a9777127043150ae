// What a runner is opened from. The public types reach this file, so it must not need Node's types.

import type { ProcessorSettings } from "../images/types.ts";
import type { Provider } from "../options/devices.ts";
import type { Weights } from "./weight-files.ts";

/** Where the keys and values are kept: by the caller, inside the graph, or passed in and out at each step. */
export type CacheKind = "owned" | "paged" | "returned";

export interface Setup {
  weights: Weights;
  device: Provider;
  cache: CacheKind;
  /** For graphs that leave it symbolic. */
  headSize?: number;
  /** The model's window, or the one that was asked for. */
  contextLength: number;
  /** Whether it was asked for, so that a GPU's cache must hold it whatever the budget. */
  needsWholeContext?: boolean;
  /** The cache's budget, in bytes. */
  cacheBytes?: number;
  /** The free memory of the GPU, where its driver tells. */
  cardBytes?: number;
  /** The part of a GPU's default budget to take, after the whole did not fit. */
  cacheShare?: number;
  threads?: number;
  /** Of a model that takes images. */
  processor?: ProcessorSettings;
}
