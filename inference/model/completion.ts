// Generation from a prompt's ids, with no template before it and no parser after it.

import type { Engine } from "../engine/job.ts";
import type { GenerateOptions } from "../options/options.ts";
import type { PromptTokenizer } from "../tokenizer/chat-tokenizer.ts";
import { roomForReply } from "../tokenizer/context-window.ts";
import { TextStream } from "../tokenizer/text-stream.ts";
import { checkIds } from "./check-ids.ts";
import type { Reply } from "./model.ts";
import { BadOption, planReply } from "./plan.ts";
import type { Settings } from "./settings.ts";
import { StopStrings } from "./stop-strings.ts";
import { describeLogprobs, type TokenLogprob } from "./token-logprobs.ts";

/** New text, in whole characters. The last piece says why the text ends. */
export interface TextPiece {
  text: string;
  /** If asked for: the tokens that came since the last piece. */
  logprobs: TokenLogprob[];
  end?: { finishReason: "stop" | "length"; usage: Reply["usage"] };
}

export type CompleteOptions = GenerateOptions & { skipSpecialTokens: boolean };

/** Checks its arguments at once, and starts to generate when it is iterated. */
export type Complete = (prompt: number[], options: CompleteOptions) => AsyncIterable<TextPiece>;

export function createCompleter(engine: Engine, tokenizer: PromptTokenizer, settings: Settings): Complete {
  const { vocabulary } = tokenizer;
  const { endTokens, contextLength, defaults, vocabularySize = vocabulary.size } = settings;

  return (prompt, { skipSpecialTokens, ...options }) => {
    const { sampling, seed, topLogprobs, maxNewTokens, stop, cacheSalt } = planReply(options, defaults);
    if (!prompt.length) throw new BadOption("prompt", "is empty, and the model needs a token to start from");
    const unknown = prompt.find((id) => id >= vocabularySize);
    if (unknown !== undefined)
      throw new BadOption("prompt", `has the id ${unknown}, but the model's ids end at ${vocabularySize - 1}`);
    const limit = Math.min(maxNewTokens, roomForReply(prompt.length, contextLength));
    const job = { prompt, sampling, seed, topLogprobs, endTokens, limit, cacheSalt };
    checkIds(job, tokenizer, vocabularySize);

    async function* pieces(): AsyncGenerator<TextPiece> {
      const characters = new TextStream((ids) => vocabulary.decode(ids, skipSpecialTokens), prompt);
      const stops = new StopStrings(stop);
      const usage = { promptTokens: prompt.length, completionTokens: 0, cachedTokens: 0 };
      const scored: TokenLogprob[] = [];
      let hasEnded = false;
      for await (const event of engine.generate(job, options.signal)) {
        if ("cachedTokens" in event) {
          usage.cachedTokens = event.cachedTokens;
          continue;
        }
        usage.completionTokens++;
        hasEnded = endTokens.includes(event.token);
        if (hasEnded) continue;
        scored.push(...describeLogprobs(vocabulary, event));
        const text = stops.push(characters.push(event.token));
        if (text) yield { text, logprobs: scored.splice(0) };
        if (stops.found) break;
      }
      const text = stops.push(characters.end()) + stops.end();
      yield { text, logprobs: scored, end: { finishReason: hasEnded || stops.found ? "stop" : "length", usage } };
    }
    return pieces();
  };
}
