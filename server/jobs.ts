import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { GenerateOptions } from "../inference/options.ts";
import { BadOption } from "../inference/plan.ts";
import { TemplateError } from "../runtime/errors.ts";
import { ModelError } from "../sources/model-error.ts";
import { ApiError, badField, serverFailed, shuttingDown, unknownModel } from "./api-error.ts";
import { type Body, readBody } from "./body.ts";
import { complete } from "./completions.ts";
import { fieldOf } from "./options.ts";
import { applyTemplate, tokenize } from "./prompts.ts";
import type { Answer, Job } from "./protocol.ts";
import type { Served } from "./sources.ts";

const jsonAnswer = (value: object): Answer => ({ status: 200, json: JSON.stringify(value) });

/** Undefined for an error that is not the client's doing. */
function refusalOf(error: unknown): ApiError | undefined {
  if (error instanceof ApiError) return error;
  if (error instanceof TemplateError) {
    // Where the server keeps its files is no business of a client's.
    const { file = "", message, kind } = error;
    const shown = message.startsWith(file) ? basename(file) + message.slice(file.length) : message;
    return new ApiError(400, shown, { code: `template_${kind}` });
  }
  if (error instanceof ModelError && error.code === "context-length")
    return new ApiError(400, error.message, { param: "messages", code: "context_length_exceeded" });
  if (error instanceof BadOption) {
    const param = fieldOf(error);
    return new ApiError(400, `${param} ${error.reason}`, { param, code: "invalid_value" });
  }
  return undefined;
}

/** Answers the requests that the HTTP thread hands over. */
export class Jobs {
  private readonly running = new Set<AbortController>();
  private lastTurn: Promise<void> = Promise.resolve();

  constructor(
    private readonly served: Served[],
    private readonly defaults: GenerateOptions,
    private readonly onError: (error: unknown) => void,
  ) {}

  async run(job: Job): Promise<void> {
    const { port } = job;
    const controller = new AbortController();
    const { signal } = controller;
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
      const refusal = signal.aborted ? shuttingDown() : refusalOf(error);
      if (!refusal) this.onError(error);
      const { status, json } = refusal ?? serverFailed();
      port.postMessage({ status, json } satisfies Answer);
    } finally {
      this.running.delete(controller);
      port.close();
    }
  }

  abortAll(): void {
    for (const controller of this.running) controller.abort();
  }

  private async *answer({ route, body: bytes }: Job, signal: AbortSignal): AsyncGenerator<Answer> {
    const body = readBody(bytes);
    const served = this.choose(body);
    if (route === "/apply-template") yield jsonAnswer(applyTemplate(served, body));
    else if (route === "/tokenize") yield jsonAnswer(tokenize(served, body, this.defaults.controlTokens));
    else yield* complete(served, body, { ...this.defaults, signal });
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
