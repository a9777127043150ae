import type * as InNode from "./machine.ts";

/** All that WebAssembly can address. */
export const memoryBytes: typeof InNode.memoryBytes = () => 2 ** 32;

/** Threads need shared memory. Past a few, waking them costs a small model more than they give. */
export const defaultThreads: typeof InNode.defaultThreads = () =>
  crossOriginIsolated ? Math.min(navigator.hardwareConcurrency, 4) : 1;
