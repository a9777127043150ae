import { type MessagePort, parentPort, Worker, type WorkerOptions } from "node:worker_threads";
import { answer, type Call, Caller, type Methods, type Return } from "./calls.ts";
import { type Entry, launchOf } from "./entry.ts";

/** The `bytes` of an argument or a result are handed over, not copied, so they need a buffer of their own. */
function post(port: Worker | MessagePort, message: { value?: unknown }): void {
  const { bytes } = Object(message.value);
  port.postMessage(message, bytes ? [bytes.buffer] : []);
}

/** A worker thread that has called `answerParent`, from its parent's side. */
export class Thread<M extends Methods<M>> extends Caller<M> {
  readonly worker: Worker;

  constructor(entry: Entry, options: WorkerOptions = {}) {
    super();
    const { file, ...launch } = launchOf(entry);
    this.worker = new Worker(file, { ...launch, ...options })
      .on("message", (message: Return) => this.receive(message))
      .on("error", (error: Error) => this.end(error))
      .on("exit", () => this.end(new Error("A worker thread stopped before its work was done")));
  }

  protected send(call: Call<M>): void {
    post(this.worker, call);
  }
}

/** Returns the port, for the thread's messages of its own. */
export function answerParent<M extends Methods<M>>(methods: M): MessagePort {
  const port = parentPort;
  if (!port) throw new Error("This file must run in a worker thread");
  return port.on("message", async (call: Call<M>) => post(port, await answer(methods, call)));
}
