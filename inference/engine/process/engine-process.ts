import { type ChildProcess, fork } from "node:child_process";
import type { Socket } from "node:net";
import { launchOf } from "../../../workers/entry.ts";
import { ModelError } from "../../../workers/model-error.ts";
import { EngineClient, type OnConverted } from "./engine-client.ts";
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
    stdio: ["pipe", "ignore", "pipe", "ipc"],
    // A terminal sends its signals to a whole group of processes.
    detached: process.platform !== "win32",
  });
}

/** One child process, from its parent's side. It keeps the parent alive only while something waits for it. */
export class EngineProcess extends EngineClient {
  readonly #child = spawnEngine();
  readonly #closed: Promise<void>;

  constructor(onConverted?: OnConverted) {
    super(onConverted);
    let lastWords = "";
    const child = this.#child;
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      lastWords = (lastWords + text).slice(-LAST_WORDS);
    });
    child.on("message", (notice: Notice) => this.take(notice));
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

  protected send(command: Command): void {
    this.#keepParentAlive(true);
    // A process that can't be reached is about to be reported as ended.
    this.#child.send(command, () => {});
  }

  protected override onIdle(): void {
    this.#keepParentAlive(false);
  }

  #keepParentAlive(keep: boolean): void {
    const { channel, stdin, stderr } = this.#child;
    for (const handle of [this.#child, channel, stdin as Socket, stderr as Socket]) handle?.[keep ? "ref" : "unref"]();
  }
}
