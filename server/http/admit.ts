// A request has a place in the queue from its headers to the last byte of its response, so a slow client is timed out.
import type { Socket } from "node:net";
import type { MiddlewareHandler } from "hono";
import { ApiError } from "../api-error.ts";
import { type Queue, takePlaces } from "../queue.ts";
import type { Env } from "./env.ts";

const CHECKS = 10;

/** The waits are added up, or a client that reads a little now and then could stay for good. */
function dropSlowReader(socket: Socket, timeoutMs: number): NodeJS.Timeout {
  let waits = 0;
  return setInterval(() => {
    if (socket.writableLength > 0 && ++waits > CHECKS) socket.resetAndDestroy();
  }, timeoutMs / CHECKS);
}

export function admit(queue: Queue, timeoutSeconds: number): MiddlewareHandler<Env> {
  const timeoutMs = timeoutSeconds * 1000;
  const tooSlow = (): ApiError =>
    new ApiError(408, `The request's body took over ${timeoutSeconds} s to arrive (--client-timeout)`, {
      code: "request_timeout",
    });
  return (context, next) => {
    const { incoming, outgoing } = context.env;
    const { socket } = incoming;
    const free = takePlaces(queue, 1);
    const over = new AbortController();
    context.set("over", over.signal);
    return new Promise((resolve, reject) => {
      const sending = setTimeout(() => incoming.complete || reject(tooSlow()), timeoutMs);
      const reading = dropSlowReader(socket, timeoutMs);
      function leave(): void {
        if (over.signal.aborted) return;
        outgoing.off("close", leave);
        socket.off("close", leave);
        clearTimeout(sending);
        clearInterval(reading);
        free();
        over.abort();
      }
      outgoing.on("close", leave);
      // A response that waits behind another on its connection isn't told when that closes.
      socket.setMaxListeners(0).on("close", leave);
      next().then(resolve, reject);
    });
  };
}
