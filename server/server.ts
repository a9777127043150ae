import { on, once } from "node:events";
import { Worker } from "node:worker_threads";
import { packagePath } from "../compiler/bundle/package-path.ts";
import type { GenerateOptions } from "../inference/options.ts";
import { Jobs } from "./jobs.ts";
import { GRACE_MS, type HttpEvent, type HttpSettings, type Listening, type Notice } from "./protocol.ts";
import type { Served } from "./sources.ts";

const WORKER_FILE = import.meta.url.endsWith(".ts") ? "server/http/source-worker.mjs" : "dist/serve-worker.js";

export interface ServerOptions {
  /** For what a request leaves unsaid. */
  defaults?: GenerateOptions;
  /** Hears of each failure that is no client's doing. The server goes on. */
  onError(error: unknown): void;
}

export interface Server {
  url: string;
  isLoopback: boolean;
  /** Stops listening, gives replies in progress a moment to end, and frees the models. */
  close(): void;
  closed: Promise<void>;
}

/** Takes the port before `load`, so that nobody waits for a download only to hear that the port is in use. */
export async function startServer(
  settings: HttpSettings,
  load: () => Promise<Served[]>,
  { defaults = {}, onError }: ServerOptions,
): Promise<Server> {
  const http = new Worker(packagePath(WORKER_FILE), { workerData: settings, execArgv: [] });
  const notify = (notice: Notice): void => http.postMessage(notice);
  try {
    const [listening] = (await once(http, "message")) as [Listening];
    if ("failure" in listening) throw new Error(listening.failure);
    http.on("message", (event: HttpEvent) => event.type === "error" && onError(event.error));
    const served = await load();
    const jobs = new Jobs(served, defaults, onError);
    const closed = once(http, "exit").finally(() => {
      jobs.abortAll();
      return Promise.all(served.map(({ model }) => model?.dispose()));
    });
    http.on("message", (event: HttpEvent) => event.type === "job" && jobs.run(event.job));
    notify({ names: served.map(({ name }) => name) });
    for await (const [event] of on(http, "message")) if (event.type === "ready") break;
    const close = (): void => {
      notify("close");
      setTimeout(() => jobs.abortAll(), GRACE_MS).unref();
    };
    return { ...listening, close, closed: closed.then(() => {}) };
  } catch (error) {
    await http.terminate();
    throw error;
  }
}
