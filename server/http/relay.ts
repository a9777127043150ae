import { on } from "node:events";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import type { Context, Handler } from "hono";
import { streamSSE } from "hono/streaming";
import type { Answer, HttpEvent, JobRoute, Report, Whole } from "../protocol.ts";
import type { Queue } from "../queue.ts";
import type { Env } from "./env.ts";
import { credentialsOf } from "./guards.ts";
import { CLIENT_LEFT } from "./record.ts";

export function jsonResponse({ status, json, headers }: Whole): Response {
  return new Response(json, { status, headers: { "content-type": "application/json", ...headers } });
}

async function* answersOf(port: MessagePort): AsyncGenerator<Answer> {
  for await (const [message] of on(port, "message", { close: ["close"] })) if (!("report" in message)) yield message;
}

/** The status waits for the first answer, so that a stream that fails at once is an HTTP error. */
async function respond(context: Context<Env>, port: MessagePort): Promise<Response> {
  const answers = answersOf(port);
  const first: Answer | undefined = (await answers.next()).value;
  if (!first) return new Response(null, { status: CLIENT_LEFT });
  if ("json" in first) return jsonResponse(first);
  return streamSSE(context, async (stream) => {
    await stream.writeSSE({ data: first.event, event: first.name });
    for await (const answer of answers)
      await stream.writeSSE({ data: "json" in answer ? answer.json : answer.event, event: answer.name });
  });
}

/** Hands a route's requests to the main thread. */
export function relay(route: JobRoute, main: MessagePort, queue: Queue): Handler<Env> {
  return async (context) => {
    const body = await context.req.arrayBuffer();
    const { over, record } = context.var;
    if (over.aborted) return new Response(null, { status: CLIENT_LEFT });
    const { port1: port, port2 } = new MessageChannel();
    over.addEventListener("abort", () => port.close());
    port.on("message", (message: Answer | Report) => "report" in message && record.take(message));
    const job = { route, body, credentials: credentialsOf(context.req), port: port2, queue };
    main.postMessage({ type: "job", job } satisfies HttpEvent, [port2]);
    return respond(context, port);
  };
}
