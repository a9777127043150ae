// An engine that runs on another machine: vLLM, SGLang or llama-server.
import { ModelError } from "../../workers/model-error.ts";
import type { Engine, Job, JobEvent } from "../engine/job.ts";
import { Bans } from "../sampling/bans.ts";
import type { Sampling } from "../sampling/distribution.ts";
import { constrainedAfterReasoning, holdsGrammarsBack } from "./after-reasoning.ts";
import { Client } from "./client.ts";
import type { Outcome } from "./dialect.ts";
import { type Discovery, discover, type Wanted } from "./discover.ts";
import { EndpointError } from "./endpoint-error.ts";

/** Every server takes the seeds below this, and none of them means "any seed", as -1 and 2 ** 32 - 1 do. */
const SEEDS = 2 ** 31 - 1;
const SEED_STRIDE = 1_000_003;
/** Stands for a context length that the server doesn't tell, since none takes an infinite limit. */
const LONGEST_CONTEXT = 2 ** 20;
const HEALTH_TIMEOUT_MS = 5000;
/** A server may be started again with other flags, so what a probe has shown of it is believed for this long. */
const PROBE_LIFE_MS = 60_000;

/** A reply that goes on in a new request must not draw the same numbers again. */
function seedAfter(tokens: number, seed: number | undefined): number | undefined {
  return seed === undefined ? undefined : ((seed % SEEDS) + SEEDS + tokens * SEED_STRIDE) % SEEDS;
}

/** A top-p of 0 keeps one token in transformers. vLLM and SGLang refuse it. */
const portable = (sampling: Sampling): Sampling => (sampling.topP > 0 ? sampling : { ...sampling, topP: 1, topK: 1 });

/** The lowest bias that every server takes. */
const BANNING_BIAS = -100;

function without(banned: number[], sampling: Sampling): Sampling {
  const biases = Object.fromEntries(banned.map((token) => [token, BANNING_BIAS]));
  return { ...sampling, logitBias: { ...sampling.logitBias, ...biases } };
}

/**
 * Asks until the reply ends by the job's rules. A server pauses it at an end token that only the server has. No server
 * takes banned sequences of ids, so where one writes a banned token, it is asked for that one place again, with a bias.
 */
async function* reply(server: Discovery, job: Job, signal: AbortSignal): AsyncGenerator<JobEvent> {
  const { client, dialect, contextLength = LONGEST_CONTEXT } = server;
  const room = contextLength - job.prompt.length;
  if (room <= 0) {
    const window = `has a context window of ${contextLength} tokens`;
    throw client.error("context-length", `${window}, and the prompt has ${job.prompt.length}. Shorten the chat.`);
  }
  const limit = Math.min(job.limit, room);
  // A grammar can't start in the middle of a reply, so under one only single tokens are banned, from the start.
  const bans = job.constraint ? undefined : Bans.of(job);
  const suppressed = (job.constraint && job.banned?.words.filter((word) => word.length === 1).flat()) || [];
  const sampling = without(suppressed, portable(job.sampling));
  const tokens: number[] = [];
  let refused: number[] = [];
  let cacheCounted = false;

  for (let outcome: Outcome = "paused"; outcome === "paused"; ) {
    const given = tokens.length;
    const isRetry = refused.length > 0;
    const rest = {
      prompt: [...job.prompt, ...tokens],
      limit: isRetry ? 1 : limit - given,
      minNewTokens: (!isRetry && Math.max(Math.min(job.minNewTokens ?? 0, limit) - given, 0)) || undefined,
      // The draw that gave the banned token would favour its neighbours.
      seed: seedAfter(isRetry ? limit + given : given, job.seed),
      sampling: without(refused, sampling),
    };
    const events = dialect.generate(server, { ...job, ...rest }, signal);
    refused = [];
    try {
      let step = await events.next();
      for (; !step.done; step = await events.next()) {
        signal.throwIfAborted();
        const event = step.value;
        if ("token" in event) {
          if (job.topLogprobs !== undefined && !event.logprobs) throw client.error("unsupported", "gives no logprobs");
          const banned = bans?.next ?? [];
          if (banned.includes(event.token)) {
            if (isRetry) throw client.error("unsupported", `writes the banned token ${event.token} despite a bias`);
            refused = banned;
            break;
          }
          bans?.accept(event.token);
          yield event;
          if (tokens.push(event.token) >= limit || job.endTokens.includes(event.token)) return;
        } else if (!cacheCounted) {
          cacheCounted = true;
          yield event;
        }
      }
      if (!step.done) continue;
      outcome = isRetry ? "paused" : step.value;
    } finally {
      await events.return("paused");
    }
    if (outcome === "paused" && tokens.length === given) throw client.error("crashed", "ended a reply with no token");
    if (outcome === "paused" && job.constraint) {
      // The grammar has allowed the end, and would start over in another request.
      const standIn = job.needsExactIds && ({ onlyFor: "reader" } as const);
      yield* job.endTokens.slice(0, 1).map((token) => ({ token, ...standIn }));
      return;
    }
  }
}

/** A server that refuses a grammar does so before any token. */
async function* constrainedIfTaken(server: Discovery, job: Job, signal: AbortSignal): AsyncGenerator<JobEvent> {
  let hasBegun = false;
  try {
    for await (const event of reply(server, job, signal)) {
      hasBegun = true;
      yield event;
    }
  } catch (error) {
    const isRefused = !hasBegun && error instanceof ModelError && error.code === "unsupported";
    if (!isRefused || !job.constraint?.isOptional) throw error;
    yield* reply(server, { ...job, constraint: undefined }, signal);
  }
}

export async function connectEndpoint(
  url: string,
  options: Wanted & { apiKey?: string },
): Promise<Engine & { contextLength: number | undefined }> {
  const server = await discover(new Client(url, options.apiKey), options);
  const running = new Set<AbortController>();
  let disposal: Error | undefined;
  let firstSalt: string | undefined;
  let heedsSalt = false;
  let probed: { isHeld: boolean; at: number } | undefined;

  async function* eventsOf(job: Job, signal: AbortSignal): AsyncGenerator<JobEvent> {
    const { split } = job;
    const { dialect, vocabulary } = server;
    if (!split || !dialect.mayHoldGrammarsBack) return yield* constrainedIfTaken(server, job, signal);
    const ask = (part: Job): AsyncIterable<JobEvent> => reply(server, part, signal);
    if (!probed || Date.now() - probed.at > PROBE_LIFE_MS)
      probed = { isHeld: await holdsGrammarsBack(ask, job, split, vocabulary), at: Date.now() };
    yield* probed.isHeld ? constrainedAfterReasoning(ask, job, split, vocabulary) : ask(job);
  }

  /** Whether a count of cached tokens can only be of the job's own salt's prefixes. */
  async function isCountPrivate(signal: AbortSignal): Promise<boolean> {
    if (!server.hasSeveralSalts) return true;
    heedsSalt ||= await server.dialect.heedsSalt(server, signal);
    return heedsSalt;
  }

  async function* generate(job: Job, signal?: AbortSignal): AsyncGenerator<JobEvent> {
    if (disposal) throw disposal;
    signal?.throwIfAborted();
    firstSalt ??= job.cacheSalt ?? "";
    server.hasSeveralSalts ||= (job.cacheSalt ?? "") !== firstSalt;
    const controller = new AbortController();
    const abort = (): void => controller.abort(signal?.reason);
    signal?.addEventListener("abort", abort);
    running.add(controller);
    try {
      for await (const event of eventsOf(job, controller.signal)) {
        if ("token" in event || (await isCountPrivate(controller.signal))) yield event;
      }
    } catch (error) {
      throw controller.signal.aborted ? controller.signal.reason : error;
    } finally {
      signal?.removeEventListener("abort", abort);
      running.delete(controller);
    }
  }

  async function isUp(): Promise<boolean> {
    try {
      await server.client.json("v1/models", undefined, AbortSignal.timeout(HEALTH_TIMEOUT_MS));
      return true;
    } catch (error) {
      // A server that is busy is up.
      return error instanceof EndpointError && error.facts.status === 429;
    }
  }

  async function dispose(): Promise<void> {
    disposal ??= new Error("The model has been disposed");
    for (const controller of running) controller.abort(disposal);
  }

  const serverGrammar = { knowsEndTokens: server.dialect.knowsEndTokens };
  return { contextLength: server.contextLength, serverGrammar, generate, isUp, dispose };
}
