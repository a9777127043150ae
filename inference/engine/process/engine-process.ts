import { type ChildProcess, fork } from "node:child_process";
import type { Socket } from "node:net";
import { launchOf } from "../../../workers/entry.ts";
import { ModelError } from "../../../workers/model-error.ts";
import { EngineClient, type OnConverted } from "./engine-client.ts";
import { Liveness, PATIENCE, type Patience } from "./liveness.ts";
import type { Command, Notice } from "./protocol.ts";

const ENTRY = { source: "inference/engine/process/main.ts", built: "dist/engine.js" };
const LAST_WORDS = 1000;
/** Huge pages for the weights, and cheaper small allocations, make a small model's step about 7% faster with glibc. */
const ALLOCATOR = "glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=64:glibc.malloc.mxfast=0";
/** From Node 24, a busy process's young generation goes on doubling, to 80 MB and more of garbage. */
const YOUNG_GENERATION = "--max-semi-space-size=16";

function spawnEngine(): ChildProcess {
  const { file, argv, execArgv } = launchOf(ENTRY);
  return fork(file, argv, {
    execArgv: [...execArgv, YOUNG_GENERATION],
    env: { ORT_DISABLE_TELEMETRY: "1", GLIBC_TUNABLES: ALLOCATOR, ...process.env },
    serialization: "advanced",
    stdio: ["pipe", "ignore", "pipe", "ipc", "pipe"],
    // A terminal sends its signals to a whole group of processes.
    detached: process.platform !== "win32",
  });
}

/** One child process, from its parent's side. It keeps the parent alive only while something waits for it. */
export class EngineProcess extends EngineClient {
  readonly #child = spawnEngine();
  /** By descriptor. Those of the output and the messages are null. */
  readonly #pipes = [...this.#child.stdio] as Socket[];
  readonly #closed: Promise<void>;
  readonly #liveness: Liveness;
  #keepsParentAlive = true;

  constructor(onConverted?: OnConverted, patience: Patience = PATIENCE) {
    super(onConverted);
    let lastWords = "";
    const child = this.#child;
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      lastWords = (lastWords + text).slice(-LAST_WORDS);
    });
    const onSilent = (reason: string): void =>
      void this.kill(new ModelError("crashed", `The model's process ${reason}, and was ended`));
    const [pings, , , , answers] = this.#pipes;
    this.#liveness = new Liveness({ pings, answers, onSilent, isLoading: () => this.unanswered > 0 }, patience);
    child.on("message", (notice: Notice) => {
      this.#liveness.noteMessage();
      this.take(notice);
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

  async kill(reason: Error): Promise<void> {
    this.end(reason);
    this.#keepParentAlive(true);
    this.#child.kill("SIGKILL");
    await this.#closed;
  }

  protected override end(reason: Error): void {
    this.#liveness.watch(false);
    super.end(reason);
  }

  protected send(command: Command): void {
    this.#liveness.watch(!this.ended);
    this.#keepParentAlive(true);
    // A process that can't be reached is about to be reported as ended.
    this.#child.send(command, () => {});
  }

  protected override onIdle(): void {
    this.#liveness.watch(false);
    this.#keepParentAlive(false);
  }

  #keepParentAlive(keep: boolean): void {
    if (keep === this.#keepsParentAlive) return;
    this.#keepsParentAlive = keep;
    // Bun counts these calls, so none is repeated. Its channel and standard input have neither method, and follow the child.
    for (const handle of [this.#child, this.#child.channel, ...this.#pipes]) handle?.[keep ? "ref" : "unref"]?.();
  }
}
