// Generation from a prompt's ids, with no template before it and no parser after it.

import type { Engine } from "../engine/job.ts";
import type { GenerateOptions } from "../options/options.ts";
import type { PromptTokenizer } from "../tokenizer/chat-tokenizer.ts";
import { roomForReply } from "../tokenizer/context-window.ts";
import { StopStrings, specialTokensIn } from "../tokenizer/stop-strings.ts";
import { TextStream } from "../tokenizer/text-stream.ts";
import type { Vocabulary } from "../tokenizer/vocabulary.ts";
import { checkIds } from "./check-ids.ts";
import { BadOption, planSampling } from "./plan.ts";
import type { Settings } from "./settings.ts";
import { type ReplyMeter, TokenLoop, type TokenReader, type Tokens, type Usage } from "./token-loop.ts";

/** New text, in whole characters, with the tokens that came since the last piece. The last piece says why the text ends. */
export interface TextPiece extends Tokens {
  text: string;
  end?: { finishReason: "stop" | "length"; usage: Usage };
}

export type CompleteOptions = GenerateOptions & { skipSpecialTokens: boolean };

/** Checks its arguments at once, and starts to generate when it is iterated. */
export type Complete = (prompt: number[], options: CompleteOptions) => AsyncIterable<TextPiece>;

function textReader(
  vocabulary: Vocabulary,
  prompt: number[],
  stop: readonly string[],
  skipSpecialTokens: boolean,
): TokenReader<string> {
  const characters = new TextStream((ids) => vocabulary.decode(ids, skipSpecialTokens), prompt);
  const stops = new StopStrings(stop);
  const skipped = specialTokensIn(skipSpecialTokens ? stop : [], vocabulary);
  return {
    get stopped() {
      return stops.found;
    },
    push(token) {
      const spelling = skipped.get(token);
      return [spelling ? stops.pushToken(spelling, "") : stops.push(characters.push(token))].filter(Boolean);
    },
    end: () => [stops.push(characters.end()) + stops.flush()].filter(Boolean),
  };
}

export function createCompleter(
  engine: Engine,
  tokenizer: PromptTokenizer,
  settings: Settings,
  meter?: ReplyMeter,
): Complete {
  const { vocabulary } = tokenizer;
  const { endTokens, contextLength, defaults, vocabularySize = vocabulary.size } = settings;

  return (prompt, { skipSpecialTokens, ...options }) => {
    const {
      maxNewTokens,
      stop,
      returnTokenIds,
      controlTokens: _,
      constraints: __,
      callPieces: ___,
      ...chosen
    } = planSampling(options, defaults);
    if (!prompt.length) throw new BadOption("prompt", "is empty, and the model needs a token to start from");
    const unknown = prompt.find((id) => id >= vocabularySize);
    if (unknown !== undefined)
      throw new BadOption("prompt", `has the id ${unknown}, but the model's ids end at ${vocabularySize - 1}`);
    const limit = Math.min(maxNewTokens, roomForReply(prompt.length, contextLength));
    const job = { ...chosen, prompt, endTokens, limit, needsExactIds: returnTokenIds };
    checkIds(job, tokenizer, vocabularySize);

    async function* pieces(): AsyncGenerator<TextPiece> {
      const reader = textReader(vocabulary, prompt, stop, skipSpecialTokens);
      const loop = new TokenLoop(engine, vocabulary, job, reader, { signal: options.signal, meter, returnTokenIds });
      for await (const [text, tokens] of loop) yield { text, ...tokens };
      const finishReason = loop.endedBy === "length" ? "length" : "stop";
      yield { text: "", ...loop.takeTokens(), end: { finishReason, usage: loop.usage } };
    }
    return pieces();
  };
}
