import type { Job } from "../engine/job.ts";
import type { Generated } from "../sampling/logprobs.ts";
import { type Dialect, samplingFields } from "./dialect.ts";

interface Choice {
  token_ids?: number[] | null;
  finish_reason?: string | null;
  logprobs?: { token_logprobs: number[]; top_logprobs: Record<string, number>[] } | null;
}

interface Chunk {
  choices: Choice[];
  usage?: { prompt_tokens_details?: { cached_tokens?: number } | null } | null;
}

function requestFor(model: string, job: Job): object {
  const { prompt, sampling, seed, endTokens, limit, topLogprobs, constraint } = job;
  return {
    model,
    prompt,
    add_special_tokens: false,
    max_tokens: limit,
    min_tokens: job.minNewTokens,
    stop_token_ids: endTokens,
    // A grammar that has taken the server's own end token can't go on.
    ignore_eos: !constraint,
    structured_outputs: constraint && { structural_tag: JSON.stringify(constraint.tag) },
    ...samplingFields(sampling),
    seed,
    cache_salt: job.cacheSalt,
    logprobs: topLogprobs,
    return_token_ids: true,
    return_tokens_as_token_ids: true,
    stream: true,
    stream_options: { include_usage: true },
  };
}

function generatedIn({ token_ids, logprobs }: Choice, topLogprobs: number | undefined): Generated[] {
  return (token_ids ?? []).map((token, index) => {
    if (!logprobs) return { token };
    // The chosen token comes first, whether or not it is among the likeliest.
    const top = Object.entries(logprobs.top_logprobs[index])
      .map(([name, logprob]) => ({ token: Number(name.slice("token_id:".length)), logprob }))
      .sort((a, b) => b.logprob - a.logprob);
    return { token, logprobs: { logprob: logprobs.token_logprobs[index], top: top.slice(0, topLogprobs) } };
  });
}

export const vllm: Dialect = {
  textField: "prompt",
  knowsEndTokens: false,
  mayHoldGrammarsBack: true,
  // Every release that gives token ids is later than `cache_salt`.
  heedsSalt: () => true,

  async *generate({ client, card }, job, signal) {
    let last: Choice | undefined;
    for await (const { choices, usage } of client.events<Chunk>("v1/completions", requestFor(card.id, job), signal)) {
      const cachedTokens = usage?.prompt_tokens_details?.cached_tokens;
      if (cachedTokens !== undefined) yield { cachedTokens };
      for (const choice of choices) {
        if (!choice.token_ids) throw client.error("unsupported", "gives no token ids. It needs a newer vLLM.");
        // The usage follows the last tokens, at which the caller leaves.
        if (choice.finish_reason) last = choice;
        else yield* generatedIn(choice, job.topLogprobs);
      }
    }
    if (!last) throw client.cutShort();
    if (last.finish_reason !== "stop" && last.finish_reason !== "length") {
      throw client.error("crashed", `gave up on the reply: ${last.finish_reason}`);
    }
    yield* generatedIn(last, job.topLogprobs);
    return last.finish_reason === "length" ? "length" : "paused";
  },
};
