import { once } from "node:events";
import type { GenerateOptions } from "../inference/options/options.ts";
import { Thread } from "../workers/thread.ts";
import { Jobs } from "./jobs.ts";
import { KeptReplies } from "./kept/store.ts";
import { GRACE_MS, type HttpEvent, type HttpMethods, type HttpSettings, type LogFields } from "./protocol.ts";
import type { Served } from "./sources.ts";

const ENTRY = { source: "server/http/worker.ts", built: "dist/serve-worker.js" };

export interface ServerOptions {
  /** For what a request leaves unsaid. */
  defaults?: GenerateOptions;
  /** The bytes in which replies' ids are kept, for later requests to go on from. Without it, none are. */
  keptBytes?: number;
  /** Hears of each failure that is no client's doing. The server goes on. */
  onError(error: unknown): void;
  /** Is given each request's line of the log, once its response has ended. */
  onRequest?(line: LogFields): void;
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
  { defaults = {}, keptBytes, onError, onRequest }: ServerOptions,
): Promise<Server> {
  const http = new Thread<HttpMethods>(ENTRY, { workerData: settings });
  try {
    const listening = await http.call("listen");
    http.worker.on("message", (event: HttpEvent) => event.type === "error" && onError(event.error));
    http.worker.on("message", (event: HttpEvent) => event.type === "request" && onRequest?.(event.line));
    const served = await load();
    const { maxBodySize, maxTextSize = maxBodySize } = settings;
    const jobs = new Jobs(served, defaults, onError, maxTextSize, keptBytes ? new KeptReplies(keptBytes) : undefined);
    const closed = once(http.worker, "exit").finally(() => {
      jobs.abortAll();
      return Promise.all(served.map(({ model }) => model?.dispose()));
    });
    http.worker.on("message", (event: HttpEvent) => event.type === "job" && jobs.run(event.job));
    http.worker.on("message", async (event: HttpEvent) => {
      if (event.type !== "health") return;
      const states = await Promise.all(served.map(({ model }) => model?.isUp()));
      event.port.postMessage(!states.includes(false));
    });
    await http.call(
      "serve",
      served.map(({ name }) => name),
    );
    const close = (): void => {
      // `closed` tells how the thread ended.
      http.call("close").catch(() => {});
      setTimeout(() => jobs.abortAll(), GRACE_MS).unref();
    };
    return { ...listening, close, closed: closed.then(() => {}) };
  } catch (error) {
    await http.worker.terminate();
    throw error;
  }
}
