// What the routes that generate have in common: several replies to one request, and their usage.
import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import type { GenerateOptions, Reply } from "../inference/index.ts";
import type { PromptModel } from "../inference/model/model.ts";
import { mustBe } from "../inference/model/plan.ts";
import { countFrom } from "../inference/options/option-types.ts";
import { type ApiError, badField } from "./api-error.ts";
import { type Body, readFlag, readObject, unboxed } from "./body.ts";
import { wrappedSeed } from "./options.ts";
import type { Answer, LogFields } from "./protocol.ts";

export interface Generation {
  name: string;
  model: PromptModel;
  /** The server's options, with the request's salt and signal. */
  defaults: GenerateOptions;
  /** Template variables for all requests. */
  variables?: Body;
  /** Fields of chatc's own for the response. They are known once its prompt is, before the reply's first event. */
  notices: Body;
  /** Adds fields to the request's line in the log. */
  note(fields: LogFields): void;
  /** Counts the request as this many in the queue. */
  reserve(replies: number): void;
  /** What the client is told of an error. */
  refusalOf(error: unknown): ApiError;
}

/** What every object of one answer starts with. */
export interface Head {
  id: string;
  created: number;
  model: string;
}

export type Usage = Reply["usage"];

/** OpenAI's range. */
const CHOICES = countFrom(1, 128);

export const unixTime = (): number => Math.floor(Date.now() / 1000);

export function headOf(prefix: string, model: string): Head {
  return { id: `${prefix}-${randomUUID()}`, created: unixTime(), model };
}

export function readChoiceCount(body: Body): number {
  const count = unboxed(body.n ?? 1);
  return CHOICES.allows(count) ? (count as number) : badField("n", mustBe(CHOICES, count));
}

/** The options of each choice. With one seed for all, they would be the same reply. */
export function optionsOfChoices<Options extends GenerateOptions>(options: Options, count: number): Options[] {
  const { seed } = options;
  return Array.from({ length: count }, (_, index) =>
    seed === undefined ? options : { ...options, seed: wrappedSeed(BigInt(seed) + BigInt(index)) },
  );
}

/** Runs replies together, and gives their events as they come. The first error ends it, and the job's signal the rest. */
export async function* interleave<Event>(replies: AsyncIterable<Event>[]): AsyncGenerator<[number, Event]> {
  const merged = new Readable({ objectMode: true, read() {} });
  let unfinished = replies.length;
  async function pump(index: number): Promise<void> {
    for await (const event of replies[index]) merged.push([index, event]);
    if (!--unfinished) merged.push(null);
  }
  async function startAll(): Promise<void> {
    for (let index = 0; index < replies.length && !merged.destroyed; index++) {
      pump(index).catch((error) => merged.destroy(error));
      // Each renders its prompt, so they start in turns, as requests do.
      await setImmediate();
    }
  }
  void startAll();
  yield* merged;
}

/** `usages` has `perPrompt` replies of each prompt in a row. A prompt counts once, however many replies it has. */
export function totalUsage(usages: Usage[], perPrompt: number): object {
  let [prompt, cached] = [0, 0];
  for (let first = 0; first < usages.length; first += perPrompt) {
    prompt += usages[first].promptTokens;
    cached += Math.min(...usages.slice(first, first + perPrompt).map(({ cachedTokens }) => cachedTokens));
  }
  const total = (count: keyof Usage): number => usages.reduce((sum, usage) => sum + usage[count], 0);
  const completion = total("completionTokens");
  return {
    prompt_tokens: prompt,
    completion_tokens: completion,
    total_tokens: prompt + completion,
    prompt_tokens_details: { cached_tokens: cached },
    // OpenAI's `rejected_prediction_tokens` would say that refused tokens are among `completion_tokens`.
    completion_tokens_details: { drafted_tokens: total("draftedTokens"), accepted_tokens: total("acceptedTokens") },
  };
}

/** Writes the events of a stream of choices, in chat's form or in plain text's. */
export class Chunks {
  private readonly withUsage: boolean;

  constructor(
    private readonly head: Head & { object: string },
    body: Body,
  ) {
    this.withUsage = readFlag(readObject(body, "stream_options"), "include_usage");
  }

  of(choices: object[], fields?: object): Answer {
    return { event: JSON.stringify({ ...this.head, choices, ...(this.withUsage && { usage: null }), ...fields }) };
  }

  end(usage: object): Answer[] {
    return [...(this.withUsage ? [this.of([], { usage })] : []), { event: "[DONE]" }];
  }
}
