import { setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import type { ReplyMeter } from "../inference/model/token-loop.ts";
import type { GenerateOptions } from "../inference/options/options.ts";
import { ApiError, badField, shuttingDown, unknownModel } from "./api-error.ts";
import type { Body } from "./body.ts";
import { readBoundedBody } from "./body-size.ts";
import { cacheSaltOf } from "./cache-salt.ts";
import { completeChat } from "./chat-completions.ts";
import { memoryOf } from "./kept/memory.ts";
import type { KeptReplies } from "./kept/store.ts";
import { countTokens, createMessage } from "./messages/messages.ts";
import { applyTemplate, detokenize, tokenize } from "./prompts.ts";
import { type Answer, type Job, type JobRoute, jsonAnswer, type LogFields, type Report } from "./protocol.ts";
import { takePlaces } from "./queue.ts";
import { failureOf, refusalOf } from "./refusals.ts";
import { respond } from "./responses/responses.ts";
import type { Served } from "./sources.ts";
import { completeText } from "./text-completions.ts";

const GENERATORS = {
  "/v1/chat/completions": completeChat,
  "/v1/responses": respond,
  "/v1/completions": completeText,
  "/v1/messages": createMessage,
};

/** The routes that need no weights. */
const INSPECTORS = {
  "/v1/messages/count_tokens": countTokens,
  "/apply-template": applyTemplate,
  "/tokenize": tokenize,
  "/detokenize": detokenize,
};

const needsNoWeights = (route: JobRoute): route is keyof typeof INSPECTORS => route in INSPECTORS;

const report = ({ port }: Job, news: Report): void => port.postMessage(news);

function noWeights(name: string): ApiError {
  const message = `${name} is served without weights, so it can't generate. /apply-template gives its prompt.`;
  return new ApiError(400, message, { param: "model", code: "no_weights" });
}

/** Answers the requests that the HTTP thread hands over. */
export class Jobs {
  private readonly running = new Set<AbortController>();
  private lastTurn: Promise<void> = Promise.resolve();

  constructor(
    private readonly served: Served[],
    private readonly defaults: GenerateOptions,
    private readonly onError: (error: unknown) => void,
    private readonly maxTextSize: number,
    private readonly kept?: KeptReplies,
  ) {}

  async run(job: Job): Promise<void> {
    const { port } = job;
    const controller = new AbortController();
    const { signal } = controller;
    // Each of a request's replies listens.
    setMaxListeners(0, signal);
    this.running.add(controller);
    // A port hears of its closing only while it has a listener for messages.
    port.on("message", () => {}).once("close", () => controller.abort());
    try {
      // One job starts in each turn of the event loop, so a burst of them can't hold up the replies under way.
      this.lastTurn = this.lastTurn.then(() => setImmediate());
      await this.lastTurn;
      signal.throwIfAborted();
      for await (const answer of this.answer(job, signal)) port.postMessage(answer);
    } catch (error) {
      port.postMessage(this.refuse(error, job, signal).answerOn(job.route));
    } finally {
      // Stops the other replies of a request, if one has failed.
      controller.abort();
      this.running.delete(controller);
      port.close();
    }
  }

  abortAll(): void {
    for (const controller of this.running) controller.abort();
  }

  private refuse(error: unknown, job: Job, signal: AbortSignal): ApiError {
    const known = signal.aborted ? shuttingDown() : refusalOf(error, job.route);
    if (!known) this.onError(error);
    const refusal = known ?? failureOf(error);
    report(job, { report: "note", fields: { error: refusal.kind } });
    return refusal;
  }

  private async *answer(job: Job, signal: AbortSignal): AsyncGenerator<Answer> {
    const { route, queue } = job;
    const body = readBoundedBody(job, this.maxTextSize);
    const served = this.choose(body);
    const note = (fields: LogFields): void => report(job, { report: "note", fields });
    note({ model: served.name });
    const cacheSalt = cacheSaltOf(job.credentials, body);
    const notices: Body = {};
    const memory =
      this.kept &&
      memoryOf(this.kept, served, cacheSalt, (outcome) => {
        notices.kept_tokens = outcome;
        note({ kept_status: outcome.status, kept_tokens: outcome.count });
      });
    if (needsNoWeights(route)) {
      const work = (): object => ({ ...INSPECTORS[route](served, body, this.defaults, memory), ...notices });
      return yield jsonAnswer(served.tokenizer ? served.tokenizer.encoder.withSalt(cacheSalt, work) : work());
    }
    const { name, variables } = served;
    const meter: ReplyMeter = {
      onFirstToken: () => report(job, { report: "first-token", model: name }),
      onEnd: (measure) => report(job, { report: "reply", model: name, ...measure }),
    };
    const model = served.model?.forRequest(meter, memory);
    if (!model) throw noWeights(name);
    let free = (): void => {};
    function reserve(replies: number): void {
      const excess = `asks for ${replies} replies, but the queue holds ${queue.size} (--max-queue)`;
      if (replies > queue.size) badField(body.n == null ? "prompt" : "n", excess);
      free = takePlaces(queue, replies - 1);
    }
    const refusalOf = (error: unknown): ApiError => this.refuse(error, job, signal);
    try {
      yield* GENERATORS[route](
        {
          name,
          model,
          defaults: { ...this.defaults, cacheSalt, signal },
          variables,
          notices,
          note,
          reserve,
          refusalOf,
        },
        body,
      );
    } finally {
      free();
    }
  }

  /** A lone model answers to any name, so that an application needs no change to use it. */
  private choose({ model }: Body): Served {
    if (model != null && typeof model !== "string") badField("model", "must be a string");
    if (this.served.length === 1) return this.served[0];
    const names = this.served.map(({ name }) => name);
    if (model == null) badField("model", `must name one of: ${names.join(", ")}`);
    if (!names.includes(model)) throw unknownModel(names);
    return this.served[names.indexOf(model)];
  }
}
