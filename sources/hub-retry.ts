// Which failures pass, and how long to wait for that, by the rules of huggingface_hub.
import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import type { HubSettings } from "./hub-settings.ts";

const RETRIES = 5;
const LONGEST_WAIT_FACTOR = 8;
const TOO_MANY_REQUESTS = 429;
const BUSY_STATUSES = [408, TOO_MANY_REQUESTS, 500, 502, 503, 504];
/** The Hub counts requests in windows of five minutes. A server that asks for much more is not waited for. */
const LONGEST_ASKED_SECONDS = 600;
const BROKEN_CONNECTION =
  /^(?:ECONNRESET|ECONNABORTED|EPIPE|ETIMEDOUT|UND_ERR_(?:SOCKET|\w+_TIMEOUT|RES_CONTENT_\w+))$/;
const NO_CONNECTION = /^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ENETDOWN|EHOSTUNREACH)$/;

/** A failure that another try may not meet. */
export class PassingFailure extends Error {
  constructor(
    message: string,
    readonly askedSeconds = 0,
  ) {
    super(message);
  }
}

function secondsAskedIn({ status, headers }: Response): number {
  const usedUp =
    status === TOO_MANY_REQUESTS && /;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)/.exec(headers.get("ratelimit") ?? "");
  return Number(usedUp ? usedUp[1] : headers.get("retry-after")) || 0;
}

/** Throws for a status that says to come back later. */
export async function refuseIfBusy(response: Response): Promise<void> {
  if (!BUSY_STATUSES.includes(response.status)) return;
  await response.body?.cancel();
  const seconds = secondsAskedIn(response);
  const wait = seconds ? `, and asks for a wait of ${seconds} seconds` : "";
  throw new PassingFailure(`it answers with status ${response.status}${wait}`, seconds);
}

function hasCode(error: unknown, codes: RegExp): boolean {
  if (!(error instanceof Error)) return false;
  return codes.test((error as NodeJS.ErrnoException).code ?? "") || hasCode(error.cause, codes);
}

/** Whether a server is there, though it failed. Without a network, a mistyped name should fail at once. */
export const isPassing = (error: unknown): boolean =>
  error instanceof PassingFailure || hasCode(error, BROKEN_CONNECTION);

/** For a server that has answered before, so that even a lost network may come back. */
export const isInterruption = (error: unknown): boolean => isPassing(error) || hasCode(error, NO_CONNECTION);

export function withRetries<T>(
  attempt: () => Promise<T>,
  isWorthRetrying: (error: unknown) => boolean,
  { retryWaitMs }: HubSettings,
): Promise<T> {
  return pRetry(attempt, {
    retries: RETRIES,
    minTimeout: retryWaitMs,
    maxTimeout: LONGEST_WAIT_FACTOR * retryWaitMs,
    async shouldRetry({ error }) {
      const seconds = error instanceof PassingFailure ? error.askedSeconds : 0;
      if (!isWorthRetrying(error) || seconds > LONGEST_ASKED_SECONDS) return false;
      return sleep(1000 * seconds, true);
    },
  });
}
