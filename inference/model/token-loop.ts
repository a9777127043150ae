// The one loop from a job's tokens to a reply, for a chat and for a text completion alike.
import type { Engine, Job } from "../engine/job.ts";
import type { Vocabulary } from "../tokenizer/vocabulary.ts";
import { describeLogprobs, type TokenLogprob } from "./token-logprobs.ts";

/** Turns generated tokens into pieces: of a parsed reply, or of plain text. */
export interface TokenReader<Piece> {
  /** Whether a stop string has come. */
  readonly stopped: boolean;
  /** Those that reading the reply has needed. */
  readonly recoveries?: readonly string[];
  push(token: number): Piece[];
  /** Gives what was held back. `endToken` is the token that ended the reply, if one did. */
  end(endToken?: number): Piece[];
}

export type Usage = {
  promptTokens: number;
  /** The end token counts too. */
  completionTokens: number;
  /** The part of the prompt that wasn't computed again. */
  cachedTokens: number;
  /** The tokens that were guessed ahead and verified, and those of them that the reply has. */
  draftedTokens: number;
  acceptedTokens: number;
};

export interface ReplyMeasure {
  usage: Usage;
  /** From the first token to the last. */
  seconds: number;
  recoveries: readonly string[];
}

/** Is told how replies go. One that fails or is aborted has no end. */
export interface ReplyMeter {
  onFirstToken(): void;
  onEnd(measure: ReplyMeasure): void;
}

/** Some of a reply's tokens. */
export interface Tokens {
  ids: number[];
  /** Empty unless the job asks for them. */
  logprobs: TokenLogprob[];
}

interface LoopOptions {
  signal?: AbortSignal;
  meter?: ReplyMeter;
  /** Whether `logprobs` has every token of `ids`, and not only those that the reply's text is made of. */
  returnTokenIds?: boolean;
}

/** Runs a job when it is iterated. Each piece comes with the tokens since the last piece. */
export class TokenLoop<Piece> {
  readonly usage: Usage;
  /** With the end token, or up to the token that completed a stop string. */
  readonly ids: number[] = [];
  readonly logprobs: TokenLogprob[] = [];
  /** What ended the reply, once the loop is over. */
  endedBy: "end-token" | "stop-string" | "length" = "length";
  #given = { ids: 0, logprobs: 0 };

  constructor(
    private readonly engine: Engine,
    private readonly vocabulary: Vocabulary,
    private readonly job: Job,
    private readonly reader: TokenReader<Piece>,
    private readonly options: LoopOptions,
  ) {
    this.usage = {
      promptTokens: job.prompt.length,
      completionTokens: 0,
      cachedTokens: 0,
      draftedTokens: 0,
      acceptedTokens: 0,
    };
  }

  /** The tokens that no piece has had yet. */
  takeTokens(): Tokens {
    const fresh = { ids: this.ids.slice(this.#given.ids), logprobs: this.logprobs.slice(this.#given.logprobs) };
    this.#given = { ids: this.ids.length, logprobs: this.logprobs.length };
    return fresh;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<[Piece, Tokens]> {
    const { job, reader, usage } = this;
    const { signal, meter, returnTokenIds } = this.options;
    let endToken: number | undefined;
    let start = 0;
    for await (const event of this.engine.generate(job, signal)) {
      if ("cachedTokens" in event) {
        usage.cachedTokens = event.cachedTokens;
        continue;
      }
      if (event.onlyFor === "reader") {
        endToken = event.token;
        continue;
      }
      this.ids.push(event.token);
      if (!usage.completionTokens++) {
        start = performance.now();
        meter?.onFirstToken();
      }
      usage.draftedTokens += event.drafted ?? 0;
      if (event.isAccepted) usage.acceptedTokens++;
      // The loop goes on after an end token, since the count of cached tokens may follow it.
      if (job.endTokens.includes(event.token)) endToken = event.token;
      const isRead = endToken === undefined && event.onlyFor !== "model";
      if (isRead || returnTokenIds) this.logprobs.push(...describeLogprobs(this.vocabulary, event));
      if (isRead) for (const piece of reader.push(event.token)) yield [piece, this.takeTokens()];
      if (reader.stopped) break;
    }
    for (const piece of reader.end(endToken)) yield [piece, this.takeTokens()];
    this.endedBy = reader.stopped ? "stop-string" : endToken === undefined ? "length" : "end-token";
    meter?.onEnd({ usage, seconds: (performance.now() - start) / 1000, recoveries: reader.recoveries ?? [] });
  }
}
