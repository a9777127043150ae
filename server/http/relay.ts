import { on } from "node:events";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import type { HttpBindings } from "@hono/node-server";
import type { Context, Handler } from "hono";
import { streamSSE } from "hono/streaming";
import { ApiError } from "../api-error.ts";
import type { Answer, HttpEvent, JobRoute } from "../protocol.ts";

export type Env = { Bindings: HttpBindings };

/** nginx's status for a client that left. Nobody receives it. */
const CLIENT_LEFT = 499;

export function jsonResponse({ status, json }: { status: number; json: string }, headers = {}): Response {
  return new Response(json, { status, headers: { "content-type": "application/json", ...headers } });
}

/** The status waits for the first answer, so that a stream that fails at once is an HTTP error. */
async function respond(context: Context<Env>, port: MessagePort): Promise<Response> {
  const answers = on(port, "message", { close: ["close"] }) as AsyncIterableIterator<[Answer]>;
  const first: Answer | undefined = (await answers.next()).value?.[0];
  if (!first) return new Response(null, { status: CLIENT_LEFT });
  if ("json" in first) return jsonResponse(first);
  return streamSSE(context, async (stream) => {
    await stream.writeSSE({ data: first.event });
    for await (const [answer] of answers)
      await stream.writeSSE({ data: "json" in answer ? answer.json : answer.event });
  });
}

/** Hands a route's requests to the main thread, up to `maxQueue` at a time. */
export function relay(route: JobRoute, main: MessagePort, maxQueue: number): Handler<Env> {
  let queued = 0;
  return async (context) => {
    const { outgoing } = context.env;
    const body = await context.req.arrayBuffer();
    if (outgoing.destroyed) return new Response(null, { status: CLIENT_LEFT });
    if (queued >= maxQueue) {
      throw new ApiError(429, `The queue is full (--max-queue ${maxQueue}). Try again shortly.`, {
        code: "queue_full",
      });
    }
    const { port1: port, port2 } = new MessageChannel();
    queued++;
    port.once("close", () => queued--);
    outgoing.once("close", () => port.close());
    main.postMessage({ type: "job", job: { route, body, port: port2 } } satisfies HttpEvent, [port2]);
    return respond(context, port);
  };
}
