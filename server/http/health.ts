// Only the main thread knows the engines, and it may be busy. So /health waits a moment for it, and else tells what it last said.
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import type { HttpEvent } from "../protocol.ts";

const PATIENCE_MS = 250;
/** However many ask, an endpoint is asked no more often than this. */
const FRESH_MS = 500;

export class Health {
  private isUp = true;
  private checkedAt = Number.NEGATIVE_INFINITY;
  /** Set until the main thread answers. It resolves then, or when patience runs out. */
  private checking: Promise<unknown> | undefined;

  constructor(private readonly main: MessagePort) {}

  async isHealthy(): Promise<boolean> {
    if (performance.now() - this.checkedAt > FRESH_MS)
      this.checking ??= Promise.race([this.check(), setTimeout(PATIENCE_MS)]);
    await this.checking;
    return this.isUp;
  }

  /** A request has fared otherwise than the last check foretold. */
  doubt(isUp: boolean): void {
    if (isUp !== this.isUp) this.checkedAt = Number.NEGATIVE_INFINITY;
  }

  private async check(): Promise<void> {
    const { port1, port2: port } = new MessageChannel();
    this.main.postMessage({ type: "health", port } satisfies HttpEvent, [port]);
    [this.isUp] = await once(port1, "message");
    port1.close();
    this.checkedAt = performance.now();
    this.checking = undefined;
  }
}
