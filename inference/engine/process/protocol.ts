// The messages between an engine's process and its parent.
import type { Call, Return } from "../../../workers/calls.ts";
import type { Failure } from "../../../workers/failure.ts";
import type { Provider } from "../../options/devices.ts";
import type { TokenTable } from "../../sampling/grammar/constraint.ts";
import type { Job, JobEvent } from "../job.ts";
import type { Setup } from "../setup.ts";

export interface EngineMethods {
  probe(provider: Provider): Promise<void>;
  /** Returns the most tokens that the runner can hold of one sequence. With `trial`, it is compared with the CPU on those. */
  open(request: { setup: Setup; trial?: number[] }): Promise<number>;
}

/** `tokens` is the table of every constraint that follows. */
export type Command = Call<EngineMethods> | { tokens: TokenTable } | { start: number; job: Job } | { cancel: number };

export type Outcome = JobEvent | "done" | Failure;

/** How many bytes of the weights are converted, while `open` runs. */
export type Converting = { loaded: number; total: number };

export type Notice = Return | Converting | [jobId: number, outcome: Outcome][];
