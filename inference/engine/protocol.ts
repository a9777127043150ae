// The messages between an Engine and its worker thread.
import type { MessagePort } from "node:worker_threads";
import type { Provider } from "./devices.ts";
import type { Job, Setup } from "./job.ts";

/** The worker answers this with `Started`. */
export interface WorkerData extends Setup {
  gateFlags: Int32Array;
}

export type Started = { device: Provider } | { error: Error };

/** Each job has a port of its own, so that replies can't mix. Closing the port cancels the job. */
export type Command = { job: Job; port: MessagePort } | "dispose";

/** What a job's port carries: token ids, then how it ended. */
export type JobEvent = number | "done" | { error: Error };
