import { SingleBar } from "cli-progress";
import type { Progress } from "../sources/files.ts";

const MEGABYTE = 1e6;
const LOG_INTERVAL_MS = 5000;

/** Runs `work` with one bar on standard error for all its downloads. Nothing shows unless a megabyte is to come. */
export async function withProgress<T>(work: (onProgress: (progress: Progress) => void) => Promise<T>): Promise<T> {
  const bar = new SingleBar({
    stream: process.stderr,
    format: "{bar} {percentage}% of {megabytes} MB  {file}",
    barsize: 24,
    noTTYOutput: true,
    notTTYSchedule: LOG_INTERVAL_MS,
    // Otherwise the bar turns the terminal's wrapping off, and Ctrl-C leaves it so.
    linewrap: true,
  });
  const downloads = new Map<string, Progress>();
  const sum = (field: "loaded" | "total"): number => [...downloads.values()].reduce((all, one) => all + one[field], 0);
  let started = false;

  function show(progress: Progress): void {
    downloads.set(progress.file, progress);
    const total = sum("total");
    if (total < MEGABYTE) return;
    const payload = { file: progress.file, megabytes: Math.round(total / MEGABYTE) };
    if (!started) bar.start(total, sum("loaded"), payload);
    started = true;
    bar.setTotal(total);
    bar.update(sum("loaded"), payload);
  }

  try {
    return await work(show);
  } finally {
    bar.stop();
  }
}
