// What an Engine is given. The public types reach this file, so it must not need Node's types.
import type { Sampling } from "../sampling/distribution.ts";
import type { Weights } from "../weights/weight-files.ts";
import type { Device } from "./devices.ts";

export interface Setup {
  weights: Weights;
  device: Device;
  /** For graphs that leave it symbolic. */
  headSize: number | undefined;
}

export interface Job {
  prompt: number[];
  sampling: Sampling;
  seed: number | undefined;
  endTokens: number[];
  /** The most tokens to generate. */
  limit: number;
}
