// Rows of token ids, under the names that TRL's trainers read.

import { isWeightless, trainedRanges } from "../../chat/trace/trained.ts";
import type { Encoding, PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { type CountingGuard, guardOf } from "../../inference/tokenizer/guard.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { commonLength } from "../../runtime/common-length.ts";
import { type Counts, count } from "../counts.ts";
import { controlModeOf, type RowOptions } from "../options.ts";
import type { Exchange } from "./exchange.ts";
import { type Line, type LineMaker, type Passage, useOfAnswer } from "./line.ts";
import { lastTurnOf, type Rendered, type Renderer } from "./renderer.ts";

interface Tokens extends Encoding {
  guard?: CountingGuard;
  isAnswered: boolean;
}

/** The part of each of a row's sequences that `maxLength` keeps. */
type Window = [start: number, end?: number];

/** The label that PyTorch's losses pass over. */
const IGNORED = -100;

function countEscapes(sequences: Tokens[], counts: Counts): void {
  if (sequences.some(({ guard }) => guard?.hasEscaped)) count(counts, "escapedRows");
}

export class TokenLines implements LineMaker {
  constructor(
    private readonly renderer: Renderer,
    private readonly tokenizer: PromptTokenizer,
    private readonly options: RowOptions,
  ) {}

  /** With `firstTrained`, it also masks the assistant's turns from that message on. */
  private tokenize({ request, text, findForger, isAnswered, hasAddedEnd }: Rendered, firstTrained?: number): Tokens {
    const { tokenizer } = this;
    const mode = controlModeOf(this.options);
    if (firstTrained === undefined) {
      const guard = findForger && guardOf(mode, findForger);
      return { ids: tokenizer.encoder.encode(text, guard), guard, isAnswered };
    }
    const traced = tokenizer.traceFor(request, mode, { now: this.options.now });
    const guard = tokenizer.guardFor(request, traced, mode);
    const ranges = trainedRanges(request, traced, firstTrained);
    const last = ranges.at(-1);
    if (last && hasAddedEnd && !isWeightless(request.messages[request.messages.length - 1])) last[1] = text.length;
    return { ...tokenizer.encodeMasked(text, ranges, guard), guard, isAnswered };
  }

  private losesEnd({ ids, mask, isAnswered }: Tokens, length: number): boolean {
    // A newline may follow the end token.
    if (ids.length <= length) return false;
    return mask ? mask.includes(1, length) : isAnswered && !!this.tokenizer.decode(ids.slice(length)).trim();
  }

  /** Undefined for a row that is to be dropped. */
  private windowFor(sequences: Tokens[], counts: Counts): Window | undefined {
    const { maxLength, dropLong } = this.options;
    const longest = Math.max(...sequences.map(({ ids }) => ids.length));
    if (!maxLength || longest <= maxLength) return [0];
    if (dropLong) return undefined;
    count(counts, "cutRows");
    if (this.tokenizer.settings.cutsLeft) return [longest - maxLength];
    if (sequences.some((tokens) => this.losesEnd(tokens, maxLength))) count(counts, "cutEnds");
    return [0, maxLength];
  }

  private refuseCut(reason: string): never {
    const side = this.tokenizer.settings.cutsLeft ? "last" : "first";
    throw new Error(`${reason} in the ${side} ${this.options.maxLength}. To drop such rows, add --drop-long`);
  }

  private cutMask(mask: number[], window: Window): number[] {
    const reason = "The mask is empty: the assistant has no token";
    if (!mask.includes(1)) throw new Error(reason);
    const kept = mask.slice(...window);
    return kept.includes(1) ? kept : this.refuseCut(reason);
  }

  /** What `ids` from `start` on add to the text. Decoded alone, they might lose a leading space. */
  private textFrom(ids: number[], start: number, end?: number): string {
    return this.tokenizer.decode(ids.slice(0, end)).slice(this.tokenizer.decode(ids.slice(0, start)).length);
  }

  private passagesOf(ids: number[], mask: number[] = ids.map(() => 1)): Passage[] {
    const starts = [...ids.keys()].filter((index) => mask[index] !== mask[index - 1]);
    return starts.map((start, at) => ({
      text: this.textFrom(ids, start, starts[at + 1]),
      use: mask[start] ? "trained" : "untrained",
    }));
  }

  private chatLine(tokens: Tokens, counts: Counts): Line | undefined {
    countEscapes([tokens], counts);
    const window = this.windowFor([tokens], counts);
    if (!window) return undefined;
    const ids = tokens.ids.slice(...window);
    const mask = tokens.mask && this.cutMask(tokens.mask, window);
    return {
      columns: mask ? { input_ids: ids, assistant_masks: mask } : { input_ids: ids },
      length: ids.length,
      passages: () => this.passagesOf(ids, mask),
    };
  }

  /** SFTTrainer heeds `completion_mask` in tokenized rows only if told to, and `labels` always. */
  private completionLine(tokens: Tokens, split: number, window: Window): Line {
    const ids = tokens.ids.slice(...window);
    const completion = tokens.ids.map((_, index) => Number(index >= split));
    const trained = this.cutMask(tokens.mask?.map((bit, index) => bit & completion[index]) ?? completion, window);
    return {
      columns: {
        input_ids: ids,
        completion_mask: completion.slice(...window),
        ...(tokens.mask && { assistant_masks: trained }),
        labels: ids.map((id, index) => (trained[index] ? id : IGNORED)),
      },
      length: ids.length,
      passages: () => this.passagesOf(ids, trained),
    };
  }

  private preferenceLine(exchange: Exchange, sequences: Tokens[], split: number, window: Window): Line {
    const kept = sequences.map(({ ids }) => ids.slice(...window));
    const start = split - window[0];
    if (start <= 0) this.refuseCut("The prompt has no token");
    if (window[1] && window[1] <= start) this.refuseCut("The answer has no token");
    const prompt = kept[0].slice(0, start);
    const columns: Line["columns"] = { prompt_ids: prompt };
    for (const [index, { column }] of exchange.answers.entries()) columns[`${column}_ids`] = kept[index].slice(start);
    if (exchange.label !== undefined) columns.label = exchange.label;
    return {
      columns,
      length: Math.max(...kept.map(({ length }) => length)),
      passages: () => [
        { text: this.tokenizer.decode(prompt), use: "untrained" },
        ...kept.map((ids, index) => ({ text: this.textFrom(ids, start), use: useOfAnswer(exchange, index) })),
      ],
    };
  }

  chat(request: Request, counts: Counts): Line | undefined {
    const { mask } = this.options;
    if (!mask) this.renderer.refuseWeightless(request, 0, counts);
    return this.chatLine(this.tokenize(this.renderer.chat(request, counts), mask ? 0 : undefined), counts);
  }

  exchange(exchange: Exchange, counts: Counts): Line | undefined {
    const { renderer } = this;
    if (exchange.isTurn) {
      const rendered = renderer.chat(exchange.answers[0].request, counts);
      return this.chatLine(this.tokenize(rendered, lastTurnOf(rendered.request)), counts);
    }
    const isCompletion = exchange.answers.length === 1 && exchange.label === undefined;
    const isMasked = isCompletion && this.options.mask;
    for (const { request } of isMasked ? [] : exchange.answers)
      renderer.refuseWeightless(request, exchange.prompt.messages.length, counts);
    const { prompt, answers } = renderer.exchange(exchange, counts);
    const sequences = answers.map((answer) => this.tokenize(answer, isMasked ? 0 : undefined));
    countEscapes(sequences, counts);
    // A token that spans the end of the prompt goes to the answer.
    const promptIds = this.tokenizer.encoder.encode(prompt, sequences[0].guard);
    const split = Math.min(...sequences.map(({ ids }) => commonLength(promptIds, ids)));
    const window = this.windowFor(sequences, counts);
    if (!window) return undefined;
    return isCompletion
      ? this.completionLine(sequences[0], split, window)
      : this.preferenceLine(exchange, sequences, split, window);
  }
}
