import { type ChildProcess, fork } from "node:child_process";
import { EventEmitter, on } from "node:events";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { pathToFileURL } from "node:url";
import { packagePath } from "../../../compiler/bundle/package-path.ts";
import { ModelError } from "../../../sources/model-error.ts";
import type { Job, JobEvent } from "../job.ts";
import { type Answer, type Command, errorOf, type Notice, type Outcome, type Question } from "./protocol.ts";

const FROM_SOURCE = import.meta.url.endsWith(".ts");
const LAST_WORDS = 1000;
/** Huge pages for the weights, and cheaper small allocations, make a small model's step about 7% faster with glibc. */
const ALLOCATOR = "glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=64:glibc.malloc.mxfast=0";

function spawnEngine(): ChildProcess {
  const loader = (): string => pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;
  return fork(packagePath(FROM_SOURCE ? "inference/engine/process/main.ts" : "dist/engine.js"), {
    // Some of the caller's flags, such as --input-type or --inspect, would be errors here.
    execArgv: FROM_SOURCE ? ["--import", loader()] : [],
    env: { ORT_DISABLE_TELEMETRY: "1", GLIBC_TUNABLES: ALLOCATOR, ...process.env },
    serialization: "advanced",
    stdio: ["pipe", "ignore", "pipe", "ipc"],
    // A terminal sends its signals to a whole group of processes.
    detached: process.platform !== "win32",
  });
}

/** One child process, from its parent's side. It keeps the parent alive only while something waits for it. */
export class EngineProcess {
  /** Why it has ended, if it has. */
  ended: Error | undefined;
  readonly #child = spawnEngine();
  readonly #closed: Promise<void>;
  /** Each question and job that is waited for, by its number. The question is 0. */
  readonly #listeners = new Map<number, EventEmitter>();
  #lastId = 0;

  constructor() {
    let lastWords = "";
    const child = this.#child;
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      lastWords = (lastWords + text).slice(-LAST_WORDS);
    });
    child.on("message", (notice: Notice) => {
      for (const [id, outcome] of Array.isArray(notice) ? notice : [[0, notice] as const]) {
        this.#listeners.get(id)?.emit("message", outcome);
      }
    });
    this.#closed = new Promise((resolve) => {
      const crash = (reason: string): void => {
        this.#end(new ModelError("crashed", `The model's process ${reason}${lastWords && `: ${lastWords.trim()}`}`));
        resolve();
      };
      child.on("error", (error) => crash(`can't start (${error.message})`));
      child.on("close", (code, signal) => crash(signal ? `was ended by ${signal}` : `ended with code ${code}`));
    });
    this.#keepParentAlive(false);
  }

  async ask(question: Question): Promise<number> {
    for await (const answer of this.#exchange<Answer>(0, question)) {
      if ("failure" in answer) throw errorOf(answer);
      return answer.capacity;
    }
    throw this.ended;
  }

  /** The process doesn't wait for the reader, so a stream that nobody finishes holds nothing up. */
  async *generate(job: Job, signal?: AbortSignal): AsyncGenerator<JobEvent> {
    const id = ++this.#lastId;
    const cancel = (): void => {
      if (this.#listeners.has(id)) this.#send({ cancel: id });
      this.#forget(id);
    };
    signal?.throwIfAborted();
    signal?.addEventListener("abort", cancel);
    try {
      for await (const outcome of this.#exchange<Outcome>(id, { start: id, job })) {
        signal?.throwIfAborted();
        if (outcome === "done") return;
        if ("failure" in outcome) throw errorOf(outcome);
        yield outcome;
      }
      signal?.throwIfAborted();
      throw this.ended;
    } finally {
      signal?.removeEventListener("abort", cancel);
      cancel();
    }
  }

  /** There is nothing to save, and a process that is killed frees its memory soonest. */
  async kill(reason: Error): Promise<void> {
    this.#end(reason);
    this.#keepParentAlive(true);
    this.#child.kill("SIGKILL");
    await this.#closed;
  }

  /** The messages for `id`, up to its last, its cancellation or the end of the process. */
  async *#exchange<T extends Answer | Outcome>(id: number, command: Command): AsyncGenerator<T> {
    if (this.ended) return;
    const listener = new EventEmitter();
    const messages = on(listener, "message", { close: ["close"] }) as AsyncIterable<[T]>;
    listener.on("message", (message: Answer | Outcome) => {
      if (id === 0 || message === "done" || "failure" in message) this.#forget(id);
    });
    this.#listeners.set(id, listener);
    this.#keepParentAlive(true);
    this.#send(command);
    for await (const [message] of messages) yield message;
  }

  #send(command: Command): void {
    // A process that can't be reached is about to be reported as ended.
    this.#child.send(command, () => {});
  }

  #forget(id: number): void {
    const listener = this.#listeners.get(id);
    if (!listener) return;
    this.#listeners.delete(id);
    listener.emit("close");
    if (!this.#listeners.size) this.#keepParentAlive(false);
  }

  #end(reason: Error): void {
    this.ended ??= reason;
    for (const id of this.#listeners.keys()) this.#forget(id);
  }

  #keepParentAlive(keep: boolean): void {
    const { channel, stdin, stderr } = this.#child;
    for (const handle of [this.#child, channel, stdin as Socket, stderr as Socket]) handle?.[keep ? "ref" : "unref"]();
  }
}
