// Tells an engine that has stopped answering from one that is only slow. While something waits for the engine, its parent
// pings a thread in it, which answers whether the process has done any work since the last ping.
import type { Readable, Writable } from "node:stream";

/** The descriptor of the answers in the engine's process. Pings come on its standard input. */
const ANSWERS = 4;
const [WORKING, STILL] = ["+", "-"];
/** Several times what answering a ping costs. It adds up over pings, so a process that gets little of a core still counts. */
const LEAST_WORK_MICROSECONDS = 2000;

/**
 * The thread's program. The main thread may be in native code for minutes. Standard input closes when the parent ends, however
 * it does. Bun reads a descriptor only through `connect`, and Node only through a new socket.
 */
export const WATCHDOG = `
  let [cpu, transfers, pings] = [0, 0, 0];
  function answer() {
    const usage = process.resourceUsage();
    const now = [usage.userCPUTime + usage.systemCPUTime, usage.majorPageFault + usage.fsRead + usage.fsWrite];
    const hasWorked = now[0] - cpu > ${LEAST_WORK_MICROSECONDS} * ++pings || now[1] > transfers;
    if (hasWorked) [cpu, transfers, pings] = [...now, 0];
    try {
      require("node:fs").writeSync(${ANSWERS}, hasWorked ? "${WORKING}" : "${STILL}");
    } catch {}
  }
  const { connect, Socket } = require("node:net");
  (process.versions.bun ? connect({ fd: 0 }) : new Socket({ fd: 0, writable: false }))
    .on("error", () => {}).on("close", () => process.kill(process.pid, "SIGKILL")).on("data", answer)`;

/** In pings, never by the clock: a parent that was suspended or blocked has sent none meanwhile. */
export interface Patience {
  pingMs: number;
  /** Of a process that doesn't answer at all. */
  unanswered: number;
  /** Of one that uses no processor and no disk. */
  still: number;
  /** The same while it starts or loads, when it may wait long for a slow disk or a driver. */
  loading: number;
}

export const PATIENCE: Patience = { pingMs: 1000, unanswered: 15, still: 60, loading: 600 };

interface Watched {
  pings: Writable;
  answers: Readable;
  isLoading(): boolean;
  onSilent(reason: string): void;
}

export class Liveness {
  readonly #watched: Watched;
  readonly #patience: Patience;
  #timer: NodeJS.Timeout | undefined;
  #hasAnswered = false;
  #unanswered = 0;
  #still = 0;

  constructor(watched: Watched, patience: Patience) {
    this.#watched = watched;
    this.#patience = patience;
    // A pipe breaks when the process ends, which is reported by itself.
    for (const pipe of [watched.pings, watched.answers]) pipe.on("error", () => {});
    watched.answers.on("data", (answer: Buffer) => {
      [this.#hasAnswered, this.#unanswered] = [true, 0];
      if (answer.includes(WORKING)) this.#still = 0;
    });
  }

  /** Any message from the engine shows that it works. */
  noteMessage(): void {
    [this.#hasAnswered, this.#unanswered, this.#still] = [true, 0, 0];
  }

  watch(isWaitedFor: boolean): void {
    if (isWaitedFor) {
      this.#timer ??= setInterval(() => this.#ping(), this.#patience.pingMs).unref();
      return;
    }
    clearInterval(this.#timer);
    [this.#timer, this.#unanswered, this.#still] = [undefined, 0, 0];
  }

  #ping(): void {
    const { pings, isLoading, onSilent } = this.#watched;
    const { pingMs, unanswered, still, loading } = this.#patience;
    const span = (count: number): string => `${(count * pingMs) / 1000} seconds`;
    // The thread that answers takes a while to start.
    const mostUnanswered = this.#hasAnswered ? unanswered : still;
    const mostStill = isLoading() ? loading : still;
    if (this.#unanswered++ >= mostUnanswered) onSilent(`gave no answer for ${span(mostUnanswered)}`);
    else if (this.#still++ >= mostStill) onSilent(`did no work for ${span(mostStill)}`);
    else pings.write("?");
  }
}
