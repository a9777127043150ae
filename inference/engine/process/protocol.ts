// The messages between an engine's process and its parent.
import { ModelError, type ModelErrorCode } from "../../../sources/model-error.ts";
import type { Provider } from "../devices.ts";
import type { Job, JobEvent } from "../job.ts";
import type { Setup } from "../setup.ts";

/** Each is answered with an `Answer`. With `trial`, the runner is compared with the CPU on those tokens. */
export type Question = { probe: Provider } | { open: Setup; trial?: number[] };

export type Command = Question | { start: number; job: Job } | { cancel: number };

/** Errors lose their class and their code on the way. */
export interface Failure {
  failure: string;
  code: ModelErrorCode | undefined;
}

/** After `open`, the most tokens that the runner can hold of one sequence. */
export type Answer = { capacity: number } | Failure;

export type Outcome = JobEvent | "done" | Failure;

export type Notice = Answer | [jobId: number, outcome: Outcome][];

export function failureOf(error: Error): Failure {
  return { failure: error.message.trim(), code: error instanceof ModelError ? error.code : undefined };
}

export function errorOf({ failure, code }: Failure): Error {
  return code ? new ModelError(code, failure) : new Error(failure);
}
