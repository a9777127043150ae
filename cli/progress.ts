import { SingleBar } from "cli-progress";
import type { Progress } from "../sources/files.ts";

const MEGABYTE = 1e6;
const LOG_INTERVAL_MS = 5000;

/** Is given the bytes of all downloads together, or of a conversion, with the name of the file in progress. */
interface Display {
  update(progress: Progress): void;
  stop(): void;
}

function describe({ file, loaded, total }: Progress): string {
  return `${Math.floor((100 * loaded) / total)}% of ${Math.round(total / MEGABYTE)} MB  ${file}`;
}

function terminalBar(verb: string): Display {
  // Without `linewrap` the bar turns the terminal's wrapping off, and Ctrl-C leaves it so.
  const bar = new SingleBar({ stream: process.stderr, format: `${verb} {bar} {status}`, barsize: 24, linewrap: true });
  return {
    update(progress) {
      const payload = { status: describe(progress) };
      if (!bar.isActive) bar.start(progress.total, progress.loaded, payload);
      bar.setTotal(progress.total);
      bar.update(progress.loaded, payload);
    },
    stop: () => bar.stop(),
  };
}

/** A log can't be redrawn, so it gets a line now and then while bytes arrive, and one at the end. */
function logLines(verb: string): Display {
  let latest: Progress | undefined;
  let due: number | undefined;
  const print = (progress: Progress): void => console.error(`${verb} ${describe(progress)}`);
  return {
    update(progress) {
      latest = progress;
      due ??= Date.now() + LOG_INTERVAL_MS;
      if (Date.now() < due || progress.loaded === progress.total) return;
      due = Date.now() + LOG_INTERVAL_MS;
      print(progress);
    },
    stop: () => latest && print(latest),
  };
}

const displayOf = (verb: string): Display => (process.stderr.isTTY ? terminalBar : logLines)(verb);

/**
 * Runs `work`, and shows on standard error all its downloads as one, then the conversion of its weights. Nothing shows
 * unless a megabyte is to come.
 */
export async function withProgress<T>(work: (onProgress: (progress: Progress) => void) => Promise<T>): Promise<T> {
  let display = displayOf("Downloaded");
  let isConverting = false;
  const tasks = new Map<string, Progress>();
  const sum = (field: "loaded" | "total"): number => [...tasks.values()].reduce((all, one) => all + one[field], 0);
  try {
    return await work((progress) => {
      if (isConverting !== Boolean(progress.converting)) {
        display.stop();
        tasks.clear();
        isConverting = !isConverting;
        display = displayOf(isConverting ? "Converted" : "Downloaded");
      }
      tasks.set(progress.file, progress);
      const total = sum("total");
      if (total >= MEGABYTE) display.update({ file: progress.file, loaded: sum("loaded"), total });
    });
  } finally {
    display.stop();
  }
}
