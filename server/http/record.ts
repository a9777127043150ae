// Each request's id, its line in the log, and its part in the metrics.
import { randomUUID } from "node:crypto";
import type { MessagePort } from "node:worker_threads";
import type { HonoRequest, MiddlewareHandler } from "hono";
import type { HttpEvent, LogFields, Report } from "../protocol.ts";
import type { Env } from "./env.ts";
import { credentialsOf } from "./guards.ts";
import type { Metrics } from "./metrics.ts";

/** nginx's status for a client that left. Nobody receives it. */
export const CLIENT_LEFT = 499;

const SAFE_ID = /^[\w.:-]{1,128}$/;
const USAGE_FIELDS = {
  promptTokens: "prompt_tokens",
  cachedTokens: "cached_tokens",
  completionTokens: "completion_tokens",
} as const;

function idOf(request: HonoRequest): string {
  const own = request.header("x-request-id") ?? "";
  const isSafe = SAFE_ID.test(own) && !credentialsOf(request).includes(own);
  return isSafe ? own : `req_${randomUUID().replaceAll("-", "")}`;
}

/** Gathers what is learnt of a request while it is answered. */
export class RequestRecord {
  readonly fields: LogFields = {};
  private readonly start = performance.now();

  constructor(private readonly metrics: Metrics) {}

  get milliseconds(): number {
    return performance.now() - this.start;
  }

  take(report: Report): void {
    const { fields, metrics } = this;
    if (report.report === "note") Object.assign(fields, report.fields);
    else if (report.report === "first-token") {
      fields.first_token_ms ??= Math.round(this.milliseconds);
      metrics.countFirstToken(report.model, this.milliseconds / 1000);
    } else {
      const { usage, recoveries } = report;
      for (const [count, field] of Object.entries(USAGE_FIELDS))
        fields[field] = Number(fields[field] ?? 0) + usage[count as keyof typeof USAGE_FIELDS];
      if (recoveries.length)
        fields.recoveries = [...new Set([...((fields.recoveries ?? []) as string[]), ...recoveries])];
      metrics.countReply(report);
    }
  }
}

/** `routeOf` gives one of a few names, since a path is a client's text. */
export function record(metrics: Metrics, main: MessagePort, routeOf: (path: string) => string): MiddlewareHandler<Env> {
  return (context, next) => {
    const { incoming, outgoing } = context.env;
    const { socket } = incoming;
    const { method, path } = context.req;
    const [id, route, kept] = [idOf(context.req), routeOf(path), new RequestRecord(metrics)];
    context.set("record", kept);
    // OpenAI's clients read the first, and Anthropic's the second.
    outgoing.setHeader("x-request-id", id).setHeader("request-id", id);
    let isWritten = false;
    function write(): void {
      if (isWritten) return;
      isWritten = true;
      socket.off("close", write);
      const status = outgoing.writableEnded ? outgoing.statusCode : CLIENT_LEFT;
      const { milliseconds, fields } = kept;
      metrics.countRequest(route, status, milliseconds / 1000);
      const time = new Date().toISOString();
      const line = { time, request_id: id, method, route, status, duration_ms: Math.round(milliseconds), ...fields };
      main.postMessage({ type: "request", line } satisfies HttpEvent);
    }
    outgoing.once("close", write);
    // A response that waits behind another on its connection isn't told when that closes.
    socket.setMaxListeners(0).once("close", write);
    return next();
  };
}
