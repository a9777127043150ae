import { on, once } from "node:events";
import { createRequire } from "node:module";
import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";
import { packagePath } from "../../compiler/package-path.ts";
import type { Provider } from "./devices.ts";
import { closeOnExit, ExitGate } from "./exit-gate.ts";
import type { Job, Setup } from "./job.ts";
import type { Command, JobEvent, Started, WorkerData } from "./protocol.ts";

const WORKER_FILE = import.meta.url.endsWith(".ts") ? "inference/engine/source-worker.mjs" : "dist/worker.js";

export function requireOnnxRuntime(): void {
  try {
    createRequire(import.meta.url).resolve("onnxruntime-node");
  } catch (cause) {
    throw new Error(
      "Generating needs ONNX Runtime. Install it with `npm install onnxruntime-node` " +
        "(set ONNXRUNTIME_NODE_INSTALL=skip to leave out its CUDA download).",
      { cause },
    );
  }
}

/** Generates token ids in a worker thread, because ONNX Runtime blocks the thread that calls it. */
export class Engine {
  readonly device: Provider;
  readonly #worker: Worker;
  readonly #exited: Promise<unknown>;
  readonly #ports = new Set<MessagePort>();
  #stopped: Error | undefined;

  static async start(setup: Setup): Promise<Engine> {
    // Native code reads the process's environment, which only the main thread can change.
    process.env.ORT_DISABLE_TELEMETRY ??= "1";
    const gate = new ExitGate();
    const workerData: WorkerData = { ...setup, gateFlags: gate.flags };
    // Some of the caller's flags, such as --input-type, are errors in a worker.
    const worker = new Worker(packagePath(WORKER_FILE), { workerData, execArgv: [] });
    worker.once("exit", closeOnExit(gate));
    const [started] = (await once(worker, "message")) as [Started];
    if ("error" in started) throw started.error;
    return new Engine(worker, started.device);
  }

  private constructor(worker: Worker, device: Provider) {
    this.device = device;
    this.#worker = worker;
    this.#exited = new Promise((resolve) => worker.once("exit", resolve));
    worker.on("error", (error) => this.#stop(error));
    // An idle model doesn't keep the process alive; a job's open port does.
    worker.unref();
  }

  /** The worker doesn't wait for the reader, so a stream that nobody finishes can't block the queue. */
  async *generate(job: Job, signal?: AbortSignal): AsyncGenerator<number> {
    this.#checkRunning(signal);
    const { port1: port, port2 } = new MessageChannel();
    const cancel = (): void => port.close();
    signal?.addEventListener("abort", cancel);
    this.#ports.add(port);
    port.once("close", () => this.#ports.delete(port));
    try {
      this.#worker.postMessage({ job, port: port2 } satisfies Command, [port2]);
      for await (const [event] of on(port, "message", { close: ["close"] }) as AsyncIterable<[JobEvent]>) {
        this.#checkRunning(signal);
        if (event === "done") return;
        if (typeof event !== "number") throw event.error;
        yield event;
      }
      this.#checkRunning(signal);
      throw new Error("The model's thread stopped in the middle of a reply");
    } finally {
      signal?.removeEventListener("abort", cancel);
      cancel();
    }
  }

  /** The worker ends itself, since terminating a thread inside native code can crash the process. */
  async dispose(): Promise<void> {
    this.#stop(new Error("The model has been disposed"));
    this.#worker.ref();
    this.#worker.postMessage("dispose" satisfies Command);
    await this.#exited;
  }

  #checkRunning(signal: AbortSignal | undefined): void {
    signal?.throwIfAborted();
    if (this.#stopped) throw this.#stopped;
  }

  #stop(reason: Error): void {
    this.#stopped ??= reason;
    for (const port of this.#ports) port.close();
  }
}
