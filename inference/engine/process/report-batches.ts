import type { Report } from "../loop.ts";

/** Less than a frame of film, so that text still seems to flow. */
const HOLD_MS = 40;

const isToken = ([, event]: Report): boolean => typeof event === "object" && "token" in event;

/**
 * Passes steps' reports on in batches. Each message wakes the parent, which then takes a core from a step in progress.
 * Only tokens in the middle of a reply wait: a first token comes with its count, and a last one with "done".
 */
export function inBatches(send: (reports: Report[]) => void): (reports: Report[]) => void {
  const held: Report[] = [];
  let sentAt = 0;
  return (reports) => {
    held.push(...reports);
    if (reports.every(isToken) && performance.now() - sentAt < HOLD_MS) return;
    sentAt = performance.now();
    send(held.splice(0));
  };
}
