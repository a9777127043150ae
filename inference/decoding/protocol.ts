// The messages between an Engine and its worker thread.
import type { MessagePort } from "node:worker_threads";
import type { Sampling } from "../sampling/distribution.ts";
import type { Weights } from "../weight-files.ts";
import type { Device, Provider } from "./devices.ts";

export interface Setup {
  weights: Weights;
  device: Device;
  /** For graphs that leave it symbolic. */
  headSize: number | undefined;
}

/** The worker answers this with `Started`. */
export interface WorkerData extends Setup {
  gateFlags: Int32Array;
}

export type Started = { device: Provider } | { error: Error };

export interface Job {
  prompt: number[];
  sampling: Sampling;
  seed: number | undefined;
  endTokens: number[];
  /** The most tokens to generate. */
  limit: number;
}

/** Each job has a port of its own, so that replies can't mix. Closing the port cancels the job. */
export type Command = { job: Job; port: MessagePort } | "dispose";

/** What a job's port carries: token ids, then how it ended. */
export type JobEvent = number | "done" | { error: Error };
