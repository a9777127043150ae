// The only thread that a browser's engine starts is the grammar's.
import { answer, type Call, Caller, type Methods } from "./calls.ts";

export class Thread<M extends Methods<M>> extends Caller<M> {
  readonly worker = Object.assign(new Worker(new URL("./browser-grammar.js", import.meta.url), { type: "module" }), {
    unref(): void {},
  });

  constructor() {
    super();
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
