// Renders chats to train on: each ends with an end token, and an answer starts where its prompt stops.

import { type TurnEnding, turnEnding } from "../../chat/probe/ending.ts";
import { sharedStart } from "../../chat/probe/markers.ts";
import { proberOf } from "../../chat/probe/prober.ts";
import { isAssistant, isWeightless } from "../../chat/trace/trained.ts";
import { unlessRefused } from "../../runtime/attempt.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { definitionOf, type Template } from "../../runtime/chat/template.ts";
import { commonLength } from "../../runtime/common-length.ts";
import { addCounts, type CountName, type Counts, count } from "../counts.ts";
import type { RowOptions } from "../options.ts";
import { prepare } from "../prepare.ts";
import { type Screen, type Screened, screenOf } from "../screen.ts";
import type { Answer, Exchange } from "./exchange.ts";

export interface Rendered extends Screened {
  /** As adapted. */
  request: Request;
  /** Whether it ends with a finished turn of the assistant's. */
  isAnswered: boolean;
  /** Whether the text ends with an end token that the template didn't print. */
  hasAddedEnd: boolean;
}

export interface RenderedExchange {
  /** What every answer's text starts with. */
  prompt: string;
  answers: (Rendered & Pick<Answer, "column">)[];
}

const SHOWN_LENGTH = 40;

/** The index of the first of the assistant's messages with which a chat ends. */
export const lastTurnOf = ({ messages }: Request): number => messages.findLastIndex((one) => !isAssistant(one)) + 1;

function describeMismatch(prompt: string, { column, text }: RenderedExchange["answers"][0], isTurn?: boolean): string {
  const start = sharedStart(prompt, text);
  const [alone, whole] = [prompt, text].map((one) => JSON.stringify(one.slice(start, start + SHOWN_LENGTH)));
  const remedy = isTurn ? "Add --mask, which needs no split, or --as-is" : "Add --as-is";
  return (
    `With this template, prompt + ${column} can't be the whole rendering: the prompt has ${alone} where the chat has ` +
    `${whole}. ${remedy} to split where they differ, as TRL does. If it is reasoning, try enable_thinking`
  );
}

export class Renderer {
  private readonly endToken?: string;
  private ending?: TurnEnding;

  constructor(
    readonly template: Template,
    private readonly options: RowOptions,
    private readonly screen: Screen = screenOf(template, options),
  ) {
    this.endToken = definitionOf(template).specialTokens?.eos_token;
  }

  /** Some templates leave it to the next header to end a turn, so a chat's last turn has no end. */
  private lacksEnd(request: Request, text: string): boolean {
    this.ending ??= proberOf(this.template, {}, false).learn(turnEnding);
    if (!this.ending.open) return false;
    const ends = [this.ending.marker, this.endToken, request.eos_token];
    return !ends.some((end) => end && text.trimEnd().endsWith(end));
  }

  private countReasoning(request: Request, dropped: number[], counts: Counts): void {
    const { turns = "all" } = this.options;
    const lastTurn = lastTurnOf(request);
    const inLastTurn = dropped.filter((index) => index >= lastTurn).length;
    // Under `each`, an earlier turn has a row of its own.
    count(counts, "droppedReasoning", turns === "each" ? inLastTurn : dropped.length);
    if (turns !== "each" && !inLastTurn) count(counts, "earlierReasoning", dropped.length);
  }

  chat(given: Request, counts: Counts): Rendered {
    const { request, text, findForger, droppedReasoning } = prepare(
      this.template,
      given,
      this.options,
      counts,
      this.screen,
    );
    if (droppedReasoning.length) this.countReasoning(request, droppedReasoning, counts);
    const isOpen = request.add_generation_prompt || request.continue_final_message;
    const isAnswered = !isOpen && isAssistant(request.messages.at(-1));
    if (!isAnswered || !this.lacksEnd(request, text))
      return { request, text, findForger, isAnswered, hasAddedEnd: false };
    const end = this.options.asIs ? "" : (this.endToken ?? "");
    count(counts, end ? "addedEnds" : "missingEnds");
    return { request, text: text + end, findForger, isAnswered, hasAddedEnd: !!end };
  }

  /** For output with no mask, all of which is trained from `messages[first]` on. */
  refuseWeightless({ messages, add_generation_prompt }: Request, first: number, counts: Counts): void {
    const index = add_generation_prompt ? -1 : messages.findIndex((one, at) => at >= first && isWeightless(one));
    if (index < 0) return;
    const remedy = first ? "Move it to the prompt" : "Add --mask, or --turns each";
    if (this.options.asIs) count(counts, "ignoredWeights");
    else throw new Error(`messages[${index}] has weight 0, but a trainer would learn it from this output. ${remedy}`);
  }

  private promptOf({ prompt }: Exchange, answers: Rendered[]): string {
    const { template, options, screen } = this;
    const own = unlessRefused(() => prepare(template, prompt, options, {}, screen).text);
    const fits = (text?: string): text is string => !!text && answers.every((one) => one.text.startsWith(text));
    if (fits(own)) return own;
    // A chat may need adapting that its prompt doesn't, as where a system message prints only before the user's last.
    const [{ request }] = answers;
    const messages = request.messages.slice(0, lastTurnOf(request));
    const isOneTurn = messages.filter(isAssistant).length === prompt.messages.filter(isAssistant).length;
    const cut = { ...request, messages, add_generation_prompt: true };
    const adapted = isOneTurn
      ? unlessRefused(() => screen(cut, template.apply(cut, { now: options.now })).text)
      : undefined;
    return fits(adapted) ? adapted : (own ?? prepare(template, prompt, options, {}, screen).text);
  }

  exchange(exchange: Exchange, counts: Counts): RenderedExchange {
    // Two answers are one row, and share the turns of their prompt.
    const most: Counts = {};
    const answers = exchange.answers.map(({ column, request }) => {
      const own: Counts = {};
      const rendered = this.chat(request, own);
      if (!exchange.isTurn) delete own.earlierReasoning;
      for (const name of Object.keys(own) as CountName[]) most[name] = Math.max(most[name] ?? 0, own[name] ?? 0);
      return { ...rendered, column };
    });
    addCounts(counts, most);
    const prompt = this.promptOf(exchange, answers);
    const unlike = answers.find(({ text }) => !text.startsWith(prompt));
    if (!unlike) return { prompt, answers };
    if (!this.options.asIs) throw new Error(describeMismatch(prompt, unlike, exchange.isTurn));
    count(counts, "shortenedPrompts");
    return { prompt: answers.reduce((start, { text }) => start.slice(0, commonLength(start, text)), prompt), answers };
  }
}
