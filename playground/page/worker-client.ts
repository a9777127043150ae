import type { Progress } from "../../sources/files.ts";
import { type Call, Caller } from "../../workers/calls.ts";
import type { WorkerEvent, WorkerMethods } from "../worker/main.ts";

export class WorkerClient extends Caller<WorkerMethods> {
  onEvent: (event: WorkerEvent) => void = () => {};
  readonly #worker = new Worker(new URL("./playground-worker.js", location.href), { type: "module" });

  constructor() {
    super();
    this.#worker.onmessage = ({ data }) => ("event" in data ? this.onEvent(data.event) : this.receive(data));
    this.#worker.onerror = ({ message }) =>
      this.stop(`The worker failed${message ? `: ${message}` : ""}. Reload the page.`);
  }

  stop(reason: string): void {
    this.end(new Error(reason));
    this.#worker.terminate();
  }

  protected send(call: Call<WorkerMethods>): void {
    this.#worker.postMessage(call);
  }
}

export function describeProgress({ file, loaded, total, converting }: Progress): string {
  const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(1);
  return `${converting ? "Converting the weights" : `Downloading ${file}`}: ${megabytes(loaded)} of ${megabytes(total)} MB`;
}
