// Rows of token ids, under the names that TRL's trainers read.

import type { MediaPart } from "../../chat/model/chat.ts";
import type { Encoding, PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { guardOf } from "../../inference/tokenizer/guard.ts";
import { commonLength } from "../../runtime/common-length.ts";
import { type Counts, count } from "../counts.ts";
import { controlModeOf, type RowOptions } from "../options.ts";
import type { Exchange } from "../rows/exchanges.ts";
import type { RowChat } from "../rows/read.ts";
import type { AutoIdsCheck } from "./auto-ids.ts";
import { type Line, type LineMaker, type Passage, useOfAnswer } from "./line.ts";
import { placeholderOf } from "./placeholder.ts";
import type { Rendered, Renderer } from "./renderer.ts";

interface Tokens extends Encoding {
  isAnswered: boolean;
  imageParts: MediaPart[];
}

/** The part of each of a row's sequences that `maxLength` keeps. */
type Window = [start: number, end?: number];

/** The label that PyTorch's losses pass over. */
const IGNORED = -100;

const labelsOf = (ids: number[], mask: number[]): number[] => ids.map((id, index) => (mask[index] ? id : IGNORED));

/** Most rows are not cut, and need no copy. */
const inWindow = (list: number[], [start, end]: Window): number[] =>
  start || end !== undefined ? list.slice(start, end) : list;

export class TokenLines implements LineMaker {
  constructor(
    readonly renderer: Renderer,
    private readonly tokenizer: PromptTokenizer,
    private readonly options: RowOptions,
    private readonly autoIds: AutoIdsCheck,
  ) {}

  private tokenize(
    { text, findForger, isAnswered, trained, imageParts }: Rendered,
    hasMask: boolean,
    counts: Counts,
  ): Tokens {
    const { tokenizer } = this;
    const guard = findForger && guardOf(controlModeOf(this.options), findForger);
    const encoding: Encoding = hasMask
      ? tokenizer.encodeMasked(text, trained(), guard)
      : { ids: tokenizer.encoder.encode(text, guard) };
    if (guard?.hasEscaped) counts.escapedRows = 1;
    else this.autoIds.compare(text, encoding.ids, counts);
    return { ids: encoding.ids, mask: encoding.mask, isAnswered, imageParts };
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
    const kept = inWindow(mask, window);
    return kept.includes(1) ? kept : this.refuseCut(reason);
  }

  private cutImages({ ids, imageParts }: Tokens, [start, end = ids.length]: Window): MediaPart[] {
    if (!imageParts.length || (!start && end >= ids.length)) return imageParts;
    const placeholder = placeholderOf(this.renderer.template, imageParts[0], this.options.now);
    const [before, kept, after] = [ids.slice(0, start), ids.slice(start, end), ids.slice(end)].map(
      (stretch) => (placeholder && this.tokenizer.decode(stretch).match(placeholder)?.length) ?? 0,
    );
    if (before + kept + after !== imageParts.length)
      this.refuseCut("The images can't be matched with whole placeholders");
    return imageParts.slice(before, before + kept);
  }

  /** What `ids` from `start` on add to the text. Decoded alone, they might lose a leading space. */
  private textFrom(ids: number[], start: number, end?: number): string {
    return this.tokenizer.decode(ids.slice(0, end)).slice(this.tokenizer.decode(ids.slice(0, start)).length);
  }

  private passagesOf(ids: number[], mask: number[]): Passage[] {
    const starts = [...ids.keys()].filter((index) => mask[index] !== mask[index - 1]);
    return starts.map((start, at) => ({
      text: this.textFrom(ids, start, starts[at + 1]),
      use: mask[start] ? "trained" : "untrained",
    }));
  }

  private chatLine(tokens: Tokens, counts: Counts, column = "input_ids"): Line | undefined {
    const window = this.windowFor([tokens], counts);
    if (!window) return undefined;
    const ids = inWindow(tokens.ids, window);
    const mask = tokens.mask && this.cutMask(tokens.mask, window);
    return {
      columns: {
        [column]: ids,
        ...(mask && { assistant_masks: mask }),
        ...(mask && this.options.labels && { labels: labelsOf(ids, mask) }),
      },
      imageParts: this.cutImages(tokens, window),
      length: ids.length,
      passages: () => this.passagesOf(ids, mask ?? ids.map(() => +(column === "input_ids"))),
    };
  }

  /** SFTTrainer heeds `completion_mask` in tokenized rows only if told to, and `labels` always. */
  private completionLine(tokens: Tokens, split: number, window: Window): Line {
    const ids = inWindow(tokens.ids, window);
    const completion = tokens.ids.map((_, index) => Number(index >= split));
    const trained = this.cutMask(tokens.mask?.map((bit, index) => bit & completion[index]) ?? completion, window);
    return {
      columns: {
        input_ids: ids,
        completion_mask: inWindow(completion, window),
        ...(tokens.mask && { assistant_masks: trained }),
        labels: labelsOf(ids, trained),
      },
      imageParts: this.cutImages(tokens, window),
      length: ids.length,
      passages: () => this.passagesOf(ids, trained),
    };
  }

  private preferenceLine(exchange: Exchange, sequences: Tokens[], split: number, window: Window): Line {
    const kept = sequences.map(({ ids }) => inWindow(ids, window));
    const start = split - window[0];
    if (start <= 0) this.refuseCut("The prompt has no token");
    if (window[1] && window[1] <= start) this.refuseCut("The answer has no token");
    const prompt = kept[0].slice(0, start);
    const columns: Line["columns"] = { prompt_ids: prompt };
    for (const [index, { column }] of exchange.answers.entries()) columns[`${column}_ids`] = kept[index].slice(start);
    if (exchange.label !== undefined) columns.label = exchange.label;
    return {
      columns,
      imageParts: this.cutImages(sequences[0], window),
      length: Math.max(...kept.map(({ length }) => length)),
      passages: () => [
        { text: this.tokenizer.decode(prompt), use: "untrained" },
        ...kept.map((ids, index) => ({ text: this.textFrom(ids, start), use: useOfAnswer(exchange, index) })),
      ],
    };
  }

  chat(chat: RowChat, counts: Counts): Line | undefined {
    const hasMask = !!this.options.mask;
    return this.chatLine(this.tokenize(this.renderer.chat(chat, hasMask, counts), hasMask, counts), counts);
  }

  exchange(exchange: Exchange, counts: Counts): Line | undefined {
    const isCompletion = exchange.answers.length === 1 && exchange.label === undefined;
    const hasMask = isCompletion && !!(this.options.mask || exchange.isTurn);
    const { prompt, answers } = this.renderer.exchange(exchange, hasMask, counts);
    if (!answers.length) return this.chatLine(this.tokenize(prompt, false, counts), counts, "prompt_ids");
    const sequences = answers.map((answer) => this.tokenize(answer, hasMask, counts));
    if (exchange.isTurn) return this.chatLine(sequences[0], counts);
    // A token that spans the end of the prompt goes to the answer.
    const guard = prompt.findForger && guardOf(controlModeOf(this.options), prompt.findForger);
    const promptIds = this.tokenizer.encoder.encode(prompt.text, guard);
    const split = Math.min(...sequences.map(({ ids }) => commonLength(promptIds, ids)));
    const window = this.windowFor(sequences, counts);
    if (!window) return undefined;
    return isCompletion
      ? this.completionLine(sequences[0], split, window)
      : this.preferenceLine(exchange, sequences, split, window);
  }
}
