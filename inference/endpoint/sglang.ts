import { ModelError } from "../../workers/model-error.ts";
import type { Job } from "../engine/job.ts";
import type { ScoredToken } from "../sampling/logprobs.ts";
import { type Dialect, type Served, samplingFields } from "./dialect.ts";

type Scored = [logprob: number | null, token: number, text: null];

interface Chunk {
  output_ids?: number[];
  meta_info: {
    prompt_tokens: number;
    completion_tokens: number;
    cached_tokens?: number;
    finish_reason: { type: string; message?: string; status_code?: number | null } | null;
    output_token_logprobs?: Scored[];
    output_top_logprobs?: (Scored[] | null)[];
  };
}

interface ServerInfo {
  version?: string;
  speculative_algorithm?: string | null;
  enable_deterministic_inference?: boolean;
}

/** Some earlier releases take a salt, and drop it before it reaches the cache. */
const HEEDS_SALT_SINCE = "0.5.18";

/** SGLang would accept these, and answer as if it had been asked for something else. */
async function refuseUnhonoured({ client }: Served, job: Job, signal: AbortSignal): Promise<void> {
  const { temperature, repetitionPenalty, frequencyPenalty, presencePenalty, logitBias } = job.sampling;
  const scaled = temperature !== 0 && temperature !== 1;
  const shifted = repetitionPenalty !== 1 || frequencyPenalty || presencePenalty || Object.keys(logitBias).length;
  if (job.topLogprobs !== undefined && (scaled || shifted || job.constraint)) {
    throw client.cannot(
      "is SGLang, which gives the model's own logprobs only at a temperature of 0 or 1, " +
        "with no penalty, logitBias or constraint",
    );
  }
  if (job.seed === undefined || temperature === 0) return;
  const info = await client.json<ServerInfo>("get_server_info", undefined, signal);
  const seedsByDefault = Number.parseInt(info.version ?? "0", 10) >= 1 && !info.speculative_algorithm;
  if (!seedsByDefault && !info.enable_deterministic_inference) {
    throw client.cannot("may ignore a seed. Start SGLang with --enable-deterministic-inference.");
  }
}

function requestFor({ card }: Served, job: Job): object {
  const { prompt, sampling, seed, endTokens, limit, topLogprobs, constraint } = job;
  // The server keeps some of the window for itself, and refuses a limit that reaches into that part.
  const fillsWindow = prompt.length + limit >= (card.max_model_len ?? 0);
  return {
    input_ids: prompt,
    lora_path: card.parent ? card.id : undefined,
    // Earlier releases know only `extra_key`.
    cache_salt: job.cacheSalt,
    extra_key: job.cacheSalt,
    sampling_params: {
      max_new_tokens: fillsWindow ? null : limit,
      min_new_tokens: job.minNewTokens,
      stop_token_ids: endTokens,
      // Ignoring the server's own end tokens would turn off those above too.
      ignore_eos: false,
      ...samplingFields(sampling),
      top_k: sampling.topK || -1,
      sampling_seed: seed,
      structural_tag: constraint && JSON.stringify(constraint.tag),
    },
    return_logprob: topLogprobs !== undefined,
    top_logprobs_num: topLogprobs ?? 0,
    stream: true,
  };
}

/** A chunk's lists hold the whole reply so far or, with --incremental-streaming-output, only its new end. */
function at<Item>(list: Item[] | undefined, position: number, count: number): Item | undefined {
  return list?.[position - Math.max(count - list.length, 0)];
}

const scoredToken = ([logprob, token]: Scored): ScoredToken => ({
  token,
  logprob: logprob ?? Number.NEGATIVE_INFINITY,
});

export const sglang: Dialect = {
  textField: "text",
  knowsEndTokens: false,

  async heedsSalt({ client }, signal) {
    try {
      const { version = "0" } = await client.json<ServerInfo>("get_server_info", undefined, signal);
      return /^\d/.test(version) && version.localeCompare(HEEDS_SALT_SINCE, "en", { numeric: true }) >= 0;
    } catch (error) {
      // A gateway may hide the route.
      if (error instanceof ModelError) return false;
      throw error;
    }
  },

  async *generate(served, job, signal) {
    const { client } = served;
    await refuseUnhonoured(served, job, signal);
    let position = 0;
    for await (const chunk of client.events<Chunk>("generate", requestFor(served, job), signal)) {
      const { output_ids: ids, meta_info: meta } = chunk;
      const { finish_reason: finish, completion_tokens: count } = meta;
      if (finish?.type === "abort") throw client.refusal({ message: finish.message, code: finish.status_code });
      if (!ids) throw client.error("unsupported", "gives no token ids. It needs a newer SGLang.");
      if (meta.prompt_tokens < job.prompt.length) {
        throw client.error("context-length", `cut the prompt of ${job.prompt.length} tokens to ${meta.prompt_tokens}`);
      }
      if (meta.cached_tokens !== undefined) yield { cachedTokens: meta.cached_tokens };
      for (; position < count; position++) {
        const token = at(ids, position, count);
        if (token === undefined) throw client.error("crashed", "left tokens out of its stream");
        const own = at(meta.output_token_logprobs, position, count);
        const top = (at(meta.output_top_logprobs, position, count) ?? []).map(scoredToken);
        yield own ? { token, logprobs: { logprob: scoredToken(own).logprob, top } } : { token };
      }
      if (finish) return finish.type === "length" ? "length" : "paused";
    }
    throw client.cutShort();
  },
};
