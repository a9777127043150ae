// Every label has a few values that the server chooses, so no client can make the metrics grow.
import { Counter, exponentialBuckets, Gauge, Histogram, Registry } from "prom-client";
import type { ReplyMeasure } from "../../inference/model/token-loop.ts";
import type { Queue } from "../queue.ts";

/** From 10 ms to over five minutes. */
const SECONDS = exponentialBuckets(0.01, 2, 16);
const TOKENS_A_SECOND = exponentialBuckets(1, 2, 12);

export interface Metrics {
  registry: Registry;
  countRequest(route: string, status: number, seconds: number): void;
  countFirstToken(model: string, seconds: number): void;
  countReply(reply: ReplyMeasure & { model: string }): void;
}

export function createMetrics(queue: Queue): Metrics {
  const registry = new Registry();
  const described = (name: string, help: string, labelNames: string[]) => ({
    name: `chatc_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const counter = (name: string, help: string, labels = ["model"]): Counter =>
    new Counter(described(`${name}_total`, help, labels));
  const histogram = (name: string, help: string, buckets: number[], label = "model"): Histogram =>
    new Histogram({ ...described(name, help, [label]), buckets });

  const requests = counter("requests", "Requests that have ended.", ["route", "status"]);
  const duration = histogram("request_duration_seconds", "From a request's arrival to its end.", SECONDS, "route");
  new Gauge(described("queue_size", "The places in the queue.", [])).set(queue.size);
  new Gauge({
    ...described("queue_used", "Replies in progress or waiting.", []),
    collect() {
      this.set(Atomics.load(queue.taken, 0));
    },
  });
  const firstToken = histogram("time_to_first_token_seconds", "From a request's arrival to a first token.", SECONDS);
  const speed = histogram("tokens_per_second", "A reply's speed after its first token.", TOKENS_A_SECOND);
  const replies = counter("replies", "Replies that were written to their end.");
  const recovered = counter("recovered_replies", "Replies that could be read only with a recovery.");
  const tokens = {
    promptTokens: counter("prompt_tokens", "The tokens of prompts."),
    cachedTokens: counter("cached_tokens", "The tokens of prompts that came from the cache."),
    completionTokens: counter("completion_tokens", "The tokens of replies."),
    draftedTokens: counter("drafted_tokens", "Tokens that were guessed ahead."),
    acceptedTokens: counter("accepted_tokens", "Drafted tokens that were right."),
  };

  return {
    registry,
    countRequest(route, status, seconds) {
      requests.inc({ route, status });
      duration.observe({ route }, seconds);
    },
    countFirstToken: (model, seconds) => firstToken.observe({ model }, seconds),
    countReply({ model, usage, seconds, recoveries }) {
      replies.inc({ model });
      recovered.inc({ model }, recoveries.length ? 1 : 0);
      for (const [count, total] of Object.entries(tokens)) total.inc({ model }, usage[count as keyof typeof tokens]);
      if (usage.completionTokens > 1 && seconds > 0) speed.observe({ model }, (usage.completionTokens - 1) / seconds);
    },
  };
}
