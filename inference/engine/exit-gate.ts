const BUSY = 0;
const EXITING = 1;
const LONGEST_WAIT_MS = 30_000;

/**
 * A process that exits while a worker is inside ONNX Runtime aborts with a core dump. Through this shared
 * memory the main thread's exit waits for the call in progress, and the worker starts no other.
 */
export class ExitGate {
  readonly flags: Int32Array;

  constructor(flags: Int32Array = new Int32Array(new SharedArrayBuffer(2 * Int32Array.BYTES_PER_ELEMENT))) {
    this.flags = flags;
  }

  close(): void {
    Atomics.store(this.flags, EXITING, 1);
    Atomics.wait(this.flags, BUSY, 1, LONGEST_WAIT_MS);
  }

  throwIfClosed(): void {
    if (Atomics.load(this.flags, EXITING)) throw new Error("The process is exiting");
  }

  async pass<T>(nativeWork: () => Promise<T>): Promise<T> {
    Atomics.store(this.flags, BUSY, 1);
    try {
      this.throwIfClosed();
      return await nativeWork();
    } finally {
      Atomics.store(this.flags, BUSY, 0);
      Atomics.notify(this.flags, BUSY);
    }
  }
}

const gates = new Set<ExitGate>();

function closeAll(): void {
  for (const gate of gates) gate.close();
}

/** Closes `gate` when the process exits. The returned function undoes that. */
export function closeOnExit(gate: ExitGate): () => void {
  if (gates.size === 0) process.on("exit", closeAll);
  gates.add(gate);
  return () => {
    gates.delete(gate);
    if (gates.size === 0) process.off("exit", closeAll);
  };
}
