import { SingleBar } from "cli-progress";
import { counted } from "./counted.ts";

const QUIET_MS = 1000;
const LOG_INTERVAL_MS = 5000;

/** Shows on standard error how far a run has come, once it has taken a second. */
export class RowProgress {
  private begun?: number;
  private bar?: SingleBar;

  /** `share` runs from 0 to 1, and is absent for a stream. */
  update(rows: number, share?: number): void {
    this.begun ??= performance.now();
    if (performance.now() - this.begun < QUIET_MS) return;
    const payload = { rows: counted(rows, "row") };
    if (!this.bar) {
      this.bar = new SingleBar({
        stream: process.stderr,
        format: share === undefined ? "{rows}" : "{bar} {percentage}%  {rows}",
        barsize: 24,
        noTTYOutput: true,
        notTTYSchedule: LOG_INTERVAL_MS,
        clearOnComplete: true,
        linewrap: true,
      });
      this.bar.start(1, share ?? 0, payload);
    }
    this.bar.update(share ?? 0, payload);
  }

  /** Prints a line that the bar won't write over. */
  log(message: string): void {
    console.error(this.bar && process.stderr.isTTY ? `\r\x1b[K${message}` : message);
  }

  stop(): void {
    this.bar?.stop();
  }
}
