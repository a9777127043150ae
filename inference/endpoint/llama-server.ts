import { randomInt } from "node:crypto";
import type { Job } from "../engine/job.ts";
import type { Generated, ScoredToken } from "../sampling/logprobs.ts";
import type { Dialect, Outcome, Served } from "./dialect.ts";
import { withheldRuns } from "./withheld-tokens.ts";

interface Probabilities {
  /** The token's, after those of any withheld tokens before it. */
  bytes: number[];
  logprob: number;
  top_logprobs: { id: number; logprob: number }[];
}

interface Completion {
  tokens: number[];
  tokens_predicted: number;
  stop: boolean;
  stop_type?: string;
  timings?: { cache_n?: number };
  completion_probabilities?: Probabilities[];
}

const FIRST_RANKING_SIZE = 64;
const FORCING_BIAS = 10_000;
/** Older builds parse even this route's text as a chat message, and fail on a broken character. This reads nothing. */
export const IDLE_PARSER = JSON.stringify({ parsers: [{ type: "epsilon" }], rules: {}, root: 0 });

function requestFor({ card, hasSeveralSalts }: Served, { prompt, sampling, seed, limit, topLogprobs }: Job): object {
  const penalizes = sampling.repetitionPenalty !== 1 || sampling.frequencyPenalty || sampling.presencePenalty;
  return {
    model: card.id,
    prompt,
    n_predict: limit,
    // It takes no salt, and the time to a first token would show how much of another caller's prompt it has reused.
    cache_prompt: !hasSeveralSalts,
    ignore_eos: false,
    samplers: ["penalties", "temperature", "top_k", "top_p", "min_p"],
    mirostat: 0,
    dynatemp_range: 0,
    temperature: sampling.temperature,
    // Spares the server from sorting the whole vocabulary for `n_probs`.
    top_k: sampling.temperature === 0 ? 1 : Math.min(sampling.topK, 2 ** 31 - 1),
    top_p: sampling.topP,
    min_p: sampling.minP,
    repeat_last_n: penalizes ? prompt.length + limit : 0,
    repeat_penalty: sampling.repetitionPenalty,
    frequency_penalty: sampling.frequencyPenalty,
    presence_penalty: sampling.presencePenalty,
    logit_bias: sampling.logitBias,
    seed: seed ?? -1,
    // Only probabilities come with raw bytes, which withheld tokens are found from. Those after sampling cost least.
    n_probs: topLogprobs || 1,
    post_sampling_probs: topLogprobs === undefined,
    ...(topLogprobs !== undefined && { backend_sampling: false }),
    chat_parser: IDLE_PARSER,
    return_tokens: true,
    timings_per_token: true,
  };
}

function rankingIn({ top_logprobs }: Probabilities): ScoredToken[] {
  return top_logprobs.map(({ id, logprob }) => ({ token: id, logprob }));
}

function streamed(token: number, probabilities: Probabilities, topLogprobs: number | undefined): Generated {
  if (topLogprobs === undefined) return { token };
  return { token, logprobs: { logprob: probabilities.logprob, top: rankingIn(probabilities).slice(0, topLogprobs) } };
}

/** Finds the logprobs of a token that follows `job.prompt`, in ever longer rankings of the tokens that could. */
async function scored(served: Served, job: Job, token: number, signal: AbortSignal): Promise<Generated> {
  const { topLogprobs } = job;
  if (topLogprobs === undefined) return { token };
  // No ranking is sent for a withheld token, so the server is made to choose a letter.
  const sampling = { ...job.sampling, temperature: 0, logitBias: { [`${served.vocabulary.idOf("a")}`]: FORCING_BIAS } };
  for (let size = Math.max(FIRST_RANKING_SIZE, topLogprobs); ; size *= FIRST_RANKING_SIZE) {
    const request = requestFor(served, { ...job, sampling, limit: 1, topLogprobs: size });
    const answer = await served.client.json<Completion>("completion", request, signal);
    const ranking = answer.completion_probabilities?.flatMap(rankingIn) ?? [];
    const own = ranking.find((candidate) => candidate.token === token);
    if (own) return { token, logprobs: { logprob: own.logprob, top: ranking.slice(0, topLogprobs) } };
    if (ranking.length < size) throw served.client.error("unsupported", `gives no logprob for the token ${token}`);
  }
}

/** A grammar can't start in the middle, so the whole reply is asked for again. Unstreamed, it has every id. */
async function* restOf(
  served: Served,
  job: Job,
  request: object,
  context: number[],
  signal: AbortSignal,
): AsyncGenerator<Generated, Outcome> {
  const given = context.slice(job.prompt.length);
  const { tokens, stop_type } = await served.client.json<Completion>("completion", request, signal);
  const text = (ids: number[]): string => served.vocabulary.decode(ids.slice(0, given.length), false);
  if (text(given) !== text(tokens))
    throw served.client.error("crashed", "did not repeat a reply that it left tokens out of");
  for (const token of tokens.slice(given.length)) {
    yield await scored(served, { ...job, prompt: context }, token, signal);
    context.push(token);
  }
  return stop_type === "limit" ? "length" : "paused";
}

/** The `count` tokens after `given` when a seeded request is made again, or undefined if its reply starts otherwise. */
async function repeatedAfter(
  { client }: Served,
  request: object,
  given: number[],
  count: number,
  signal: AbortSignal,
): Promise<number[] | undefined> {
  const { tokens } = await client.json<Completion>(
    "completion",
    { ...request, n_predict: given.length + count },
    signal,
  );
  return given.every((token, place) => token === tokens[place]) ? tokens.slice(given.length) : undefined;
}

export const llamaServer: Dialect = {
  textField: "content",
  knowsEndTokens: true,
  heedsSalt: () => false,

  async contextLength({ client, card }, signal) {
    const route = `props?model=${encodeURIComponent(card.id)}`;
    const props = await client.json<{ default_generation_settings?: { n_ctx?: number } }>(route, undefined, signal);
    return props.default_generation_settings?.n_ctx || undefined;
  },

  async *generate(served, job, signal) {
    const { client, vocabulary } = served;
    const context = [...job.prompt];
    /** Where the stream is left so that the server can be asked about withheld tokens. */
    let gap: { count: number; tokens?: number[]; next?: Generated } | undefined;

    const request = {
      ...requestFor(served, job),
      ...(job.constraint && (await import("./gbnf.ts")).grammarFields(job.constraint.tag)),
      ...((job.constraint || job.needsExactIds) && { seed: job.seed ?? randomInt(2 ** 31 - 1) }),
    };
    for await (const event of client.events<Completion>("completion", { ...request, stream: true }, signal)) {
      if (event.timings?.cache_n !== undefined) yield { cachedTokens: event.timings.cache_n };
      const unseen = event.tokens_predicted - (context.length - job.prompt.length);
      if (event.stop && unseen === 0) return event.stop_type === "limit" ? "length" : "paused";
      if (unseen === 0) continue;
      const probabilities = event.completion_probabilities?.[0];
      if (event.stop || !probabilities) {
        gap = { count: unseen };
        break;
      }
      const next = streamed(event.tokens[0], probabilities, job.topLogprobs);
      const runs = unseen === 1 ? [[]] : withheldRuns(vocabulary, probabilities.bytes, unseen - 1, next.token);
      // A greedy choice is cheap to make again. A sampled one is not, and every run spells the same text.
      const asksAgain = runs.length > 1 && (job.needsExactIds || (job.sampling.temperature === 0 && !job.constraint));
      const tokens = asksAgain ? undefined : runs.at(0);
      if (!tokens || (tokens.length && job.topLogprobs !== undefined)) {
        gap = { count: unseen, tokens, next: tokens && next };
        break;
      }
      context.push(...tokens, next.token);
      yield* [...tokens.map((token) => ({ token })), next];
    }
    if (!gap) throw client.cutShort();
    if (job.constraint) return yield* restOf(served, job, request, context, signal);

    // An answer that isn't streamed has every id.
    if (job.needsExactIds && job.sampling.temperature > 0)
      gap.tokens ??= await repeatedAfter(served, request, context.slice(job.prompt.length), gap.count, signal);
    const again = requestFor(served, { ...job, prompt: context, limit: gap.count });
    for (const token of gap.tokens ?? (await client.json<Completion>("completion", again, signal)).tokens) {
      yield await scored(served, { ...job, prompt: context }, token, signal);
      context.push(token);
    }
    if (gap.next) yield gap.next;
    return "paused";
  },
};
