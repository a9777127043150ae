// A browser's engine starts threads for grammars and for images.
import { answer, type Call, Caller, type Methods } from "./calls.ts";
import type { Entry } from "./entry.ts";

/** A bundler finds a worker only where its URL is written out. */
function startWorker({ built }: Entry): Worker {
  return built.endsWith("vision-worker.js")
    ? new Worker(new URL("./browser-vision.js", import.meta.url), { type: "module" })
    : new Worker(new URL("./browser-grammar.js", import.meta.url), { type: "module" });
}

export class Thread<M extends Methods<M>> extends Caller<M> {
  readonly worker: Worker & { unref(): void };

  constructor(entry: Entry) {
    super();
    this.worker = Object.assign(startWorker(entry), { unref(): void {} });
    this.worker.onmessage = ({ data }) => this.receive(data);
    this.worker.onerror = ({ message }) => this.end(new Error(message || "its worker can't be loaded"));
  }

  protected send(call: Call<M>): void {
    this.worker.postMessage(call);
  }
}

export function answerParent<M extends Methods<M>>(methods: M): void {
  addEventListener("message", async ({ data }) => postMessage(await answer(methods, data)));
}
