import { type ChildProcess, fork } from "node:child_process";
import { EventEmitter, on } from "node:events";
import type { Socket } from "node:net";
import { ModelError } from "../../../sources/model-error.ts";
import { Caller } from "../../workers/calls.ts";
import { launchOf } from "../../workers/entry.ts";
import { errorOf } from "../../workers/failure.ts";
import type { Job, JobEvent } from "../job.ts";
import type { Command, Converting, EngineMethods, Notice, Outcome } from "./protocol.ts";

const ENTRY = { source: "inference/engine/process/main.ts", built: "dist/engine.js" };
const LAST_WORDS = 1000;
/** Huge pages for the weights, and cheaper small allocations, make a small model's step about 7% faster with glibc. */
const ALLOCATOR = "glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=64:glibc.malloc.mxfast=0";

function spawnEngine(): ChildProcess {
  const { file, argv, execArgv } = launchOf(ENTRY);
  return fork(file, argv, {
    execArgv,
    env: { ORT_DISABLE_TELEMETRY: "1", GLIBC_TUNABLES: ALLOCATOR, ...process.env },
    serialization: "advanced",
    stdio: ["pipe", "ignore", "pipe", "ipc"],
    // A terminal sends its signals to a whole group of processes.
    detached: process.platform !== "win32",
  });
}

/** One child process, from its parent's side. It keeps the parent alive only while something waits for it. */
export class EngineProcess extends Caller<EngineMethods> {
  readonly #child = spawnEngine();
  readonly #closed: Promise<void>;
  /** Each job that is waited for, by its number. */
  readonly #jobs = new Map<number, EventEmitter>();
  #lastJob = 0;
  #sentTokensKey: string | undefined;

  constructor(onConverted?: (progress: Converting) => void) {
    super();
    let lastWords = "";
    const child = this.#child;
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      lastWords = (lastWords + text).slice(-LAST_WORDS);
    });
    child.on("message", (notice: Notice) => {
      if (Array.isArray(notice)) for (const [id, outcome] of notice) this.#jobs.get(id)?.emit("message", outcome);
      else if ("loaded" in notice)
        Promise.resolve(notice)
          .then(onConverted)
          .catch((error: Error) => this.kill(error));
      else {
        this.receive(notice);
        this.#releaseParentIfIdle();
      }
    });
    this.#closed = new Promise((resolve) => {
      const crash = (reason: string): void => {
        this.end(new ModelError("crashed", `The model's process ${reason}${lastWords && `: ${lastWords.trim()}`}`));
        resolve();
      };
      child.on("error", (error) => crash(`can't start (${error.message})`));
      child.on("close", (code, signal) => crash(signal ? `was ended by ${signal}` : `ended with code ${code}`));
    });
    this.#keepParentAlive(false);
  }

  /** The process doesn't wait for the reader, so a stream that nobody finishes holds nothing up. */
  async *generate(job: Job, signal?: AbortSignal): AsyncGenerator<JobEvent> {
    const id = ++this.#lastJob;
    const cancel = (): void => {
      if (this.#jobs.has(id)) this.send({ cancel: id });
      this.#forget(id);
    };
    signal?.throwIfAborted();
    signal?.addEventListener("abort", cancel);
    try {
      for await (const outcome of this.#outcomes(id, job)) {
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
    this.end(reason);
    this.#keepParentAlive(true);
    this.#child.kill("SIGKILL");
    await this.#closed;
  }

  /** Starts a job, and gives its outcomes up to its last, its cancellation or the end of the process. */
  async *#outcomes(id: number, job: Job): AsyncGenerator<Outcome> {
    if (this.ended) return;
    const listener = new EventEmitter();
    const messages = on(listener, "message", { close: ["close"] });
    listener.on("message", (outcome: Outcome) => {
      if (outcome === "done" || "failure" in outcome) this.#forget(id);
    });
    this.#jobs.set(id, listener);
    this.#start(id, job);
    for await (const [outcome] of messages) yield outcome;
  }

  /** A table of tokens is sent once. The process reads only a pipeful between steps, so it would hold each job up for several. */
  #start(id: number, { constraint, ...job }: Job): void {
    const tokens = constraint?.tokens;
    if (tokens && tokens.key !== this.#sentTokensKey) {
      this.send({ tokens });
      this.#sentTokensKey = tokens.key;
    }
    this.send({ start: id, job: { ...job, constraint: constraint && { ...constraint, tokens: undefined } } });
  }

  protected send(command: Command): void {
    this.#keepParentAlive(true);
    // A process that can't be reached is about to be reported as ended.
    this.#child.send(command, () => {});
  }

  #forget(id: number): void {
    const listener = this.#jobs.get(id);
    if (!listener) return;
    this.#jobs.delete(id);
    listener.emit("close");
    this.#releaseParentIfIdle();
  }

  protected override end(reason: Error): void {
    super.end(reason);
    for (const id of this.#jobs.keys()) this.#forget(id);
  }

  /** A process that was killed holds its parent until it is gone. */
  #releaseParentIfIdle(): void {
    if (!this.ended && !this.#jobs.size && !this.unanswered) this.#keepParentAlive(false);
  }

  #keepParentAlive(keep: boolean): void {
    const { channel, stdin, stderr } = this.#child;
    for (const handle of [this.#child, channel, stdin as Socket, stderr as Socket]) handle?.[keep ? "ref" : "unref"]();
  }
}
