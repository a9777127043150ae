// Both threads count here: the HTTP thread each request, and the main thread a request's further replies.
import { ApiError } from "./api-error.ts";

export interface Queue {
  size: number;
  taken: Int32Array;
}

export function createQueue(size: number): Queue {
  return { size, taken: new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)) };
}

/** Gives the function that frees the places. */
export function takePlaces({ size, taken }: Queue, count: number): () => void {
  const free = (): void => void Atomics.sub(taken, 0, count);
  if (!count || Atomics.add(taken, 0, count) + count <= size) return free;
  free();
  throw new ApiError(429, `The queue is full (--max-queue ${size}). Try again shortly.`, { code: "queue_full" });
}
