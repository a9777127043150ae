// Renders chats to train on: each ends with the token that the model stops at, and an answer follows the served prompt.
import { type Adapted, adaptChat } from "../../chat/adapt/adapt.ts";
import { findReasoning } from "../../chat/adapt/reasoning.ts";
import {
  type Chat,
  describePath,
  isBlank,
  isReasoning,
  type MediaPart,
  messageFrom,
  type TextPart,
} from "../../chat/model/chat.ts";
import { capabilitiesOf } from "../../chat/probe/capabilities.ts";
import { callEnding, turnEnding } from "../../chat/probe/ending.ts";
import { sharedStart } from "../../chat/probe/markers.ts";
import { type Prober, proberOf } from "../../chat/probe/prober.ts";
import { type Trace, TracingTemplate } from "../../chat/trace/trace.ts";
import type { Range } from "../../chat/trace/tracer.ts";
import { trainedRanges } from "../../chat/trace/trained.ts";
import type { ForgerFinder } from "../../inference/tokenizer/guard.ts";
import { attempt } from "../../runtime/attempt.ts";
import type { Request } from "../../runtime/chat/request.ts";
import { definitionOf, type Template } from "../../runtime/chat/template.ts";
import { commonLength } from "../../runtime/common-length.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { addCounts, type Counts, count, countingOnce } from "../counts.ts";
import type { RowOptions } from "../options.ts";
import type { Answer, Exchange } from "../rows/exchanges.ts";
import { imagePartsOf } from "../rows/images.ts";
import type { RowChat } from "../rows/read.ts";
import { adaptedPlace, isAssistant, isWeightless, judge, type Lesson } from "./policy.ts";
import { type Screen, type Screened, screenOf } from "./screen.ts";
import { jointOf, promptsOtherwise } from "./served.ts";

/** A text for a line of the output. */
export interface Rendered extends Omit<Screened, "trace"> {
  /** Whether it ends with a finished turn of the assistant's. */
  isAnswered: boolean;
  /** What the assistant writes in the turns that are trained. */
  trained(): Range[];
  /** In the order of their placeholders, which follows the messages as they were adapted. */
  imageParts: MediaPart[];
}

/** The rendering of one request, with any end token that was added. */
interface Whole extends Rendered, Screened {
  /** The request's first message that is trained. */
  first: number;
  prober(): Prober;
}

interface Prepared {
  request: Request;
  prompt: string;
  /** The trace that gave the prompt, if one did. */
  traced?: Trace;
  /** It has a message for each of the request's, but for an empty first one. */
  chat: Chat;
  first: number;
}

export interface RenderedExchange {
  /** What every answer's text starts with. */
  prompt: Rendered;
  answers: Rendered[];
}

/** The characters of a screened text from `from` to `to`. */
type Stretch = [source: Pick<Screened, "text" | "findForger">, from: number, to?: number];

const SHOWN_LENGTH = 40;

function describeMismatch(prompt: string, text: string, column: string): string {
  const start = sharedStart(prompt, text);
  const [alone, whole] = [prompt, text].map((one) => JSON.stringify(one.slice(start, start + SHOWN_LENGTH)));
  return (
    `With this template, ${column} can't follow the prompt that is served: the prompt has ${alone} where the chat has ` +
    `${whole}. If it is reasoning, add --var enable_thinking=true. --as-is splits where they differ, as TRL does`
  );
}

/** Each token is checked in the text that it was cut from. One across two stretches is in neither, so it is escaped. */
function joinStretches(stretches: Stretch[]): Pick<Screened, "text" | "findForger"> {
  const texts = stretches.map(([{ text }, from, to]) => text.slice(from, to));
  const findForger: ForgerFinder = (start, end, token) => {
    let [at, offset] = [0, 0];
    while (at < texts.length - 1 && start >= offset + texts[at].length) offset += texts[at++].length;
    if (end > offset + texts[at].length) return { field: () => ["messages"], isWhole: false };
    const [source, from] = stretches[at];
    return source.findForger?.(start - offset + from, end - offset + from, token);
  };
  return { text: texts.join(""), findForger: stretches[0][0].findForger && findForger };
}

export class Renderer {
  private readonly endToken?: string;

  constructor(
    readonly template: Template,
    private readonly options: RowOptions,
    private readonly screen: Screen = screenOf(template, options),
  ) {
    this.endToken = definitionOf(template).specialTokens?.eos_token;
  }

  private adapt(chat: Chat, lesson: Lesson, counts: Counts, via?: TracingTemplate): Adapted {
    const { template, options } = this;
    const adapted = adaptChat(template, chat, { now: options.now, emulateTools: options.emulateTools, via });
    judge(template, chat, adapted, lesson, options, counts);
    return adapted;
  }

  /** Throws if the template would lose some of the chat. Under `asIs` it changes nothing, and counts the losses. */
  private prepare({ chat, given, isLossy }: RowChat, lesson: Lesson, counts: Counts): Prepared {
    const weightless = lesson.hasMask ? undefined : chat.messages.slice(lesson.first).find(isWeightless);
    if (weightless && !given) {
      const remedy = lesson.first ? "Move it to the prompt" : "Add --mask, or --turns each";
      const name = describePath(weightless.path);
      throw new Error(`${name} has weight 0, but a trainer would learn it from this output. ${remedy}`);
    }
    if (!given) {
      const via = lesson.hasMask ? new TracingTemplate(this.template) : undefined;
      const adapted = this.adapt(chat, lesson, counts, via);
      const { request, prompt } = adapted;
      const added = request.messages.length - adapted.chat.messages.length;
      const first = lesson.first && added + adaptedPlace(chat, adapted, lesson.first);
      return { request, prompt, traced: via?.traceOf(request), chat: adapted.chat, first };
    }
    if (weightless) count(counts, "ignoredWeights");
    const prompt = this.template.apply(given, { now: this.options.now });
    const own: Counts = {};
    const right = isLossy ? undefined : attempt(() => this.adapt(chat, lesson, own));
    addCounts(counts, !(right instanceof TemplateError) && right?.prompt === prompt ? own : { lossyRows: 1 });
    return { request: given, prompt, chat, first: lesson.first };
  }

  /** Some templates leave it to the next turn's first token to end a turn, so a chat's last turn has no end. */
  private missingEnd({ request, chat }: Prepared, prober: Prober, text: string, counts: Counts): string {
    const { open, marker } = prober.learn(turnEnding);
    const afterCall = chat.messages.at(-1)?.calls.length ? prober.learn(callEnding) : undefined;
    const ends = [afterCall, marker, this.endToken, request.eos_token];
    if (!(open || afterCall) || ends.some((end) => end && text.trimEnd().endsWith(end.trim()))) return "";
    const end = this.options.asIs ? "" : (afterCall ?? this.endToken ?? "");
    count(counts, !end ? "missingEnds" : afterCall ? "addedCallEnds" : "addedEnds");
    return end;
  }

  private render(rowChat: RowChat, lesson: Lesson, counts: Counts): Whole {
    const prepared = this.prepare(rowChat, lesson, counts);
    const { request, chat, first } = prepared;
    const screened = this.screen(request, prepared.prompt, prepared.traced);
    const prober = (): Prober => proberOf(this.template, chat.variables, chat.tools.length > 0);
    const last = chat.messages[chat.messages.length - 1];
    const isAnswered = !chat.addsGenerationPrompt && !chat.continues && isAssistant(last);
    const end = isAnswered ? this.missingEnd(prepared, prober(), screened.text, counts) : "";
    const text = screened.text + end;
    const trained = (): Range[] => {
      const ranges = trainedRanges(request, screened.trace(), first);
      return end && last.weight && ranges.length
        ? ranges.with(-1, [ranges[ranges.length - 1][0], text.length])
        : ranges;
    };
    return {
      text,
      findForger: screened.findForger,
      trace: screened.trace,
      isAnswered,
      trained,
      first,
      prober,
      imageParts: imagePartsOf(chat),
    };
  }

  /** A whole chat keeps the template's own text, which is how the model is served all but its last turn. */
  chat(rowChat: RowChat, hasMask: boolean, counts: Counts): Rendered {
    const { addsGenerationPrompt, messages } = rowChat.chat;
    const first = addsGenerationPrompt && !hasMask ? messages.length : 0;
    const whole = this.render(rowChat, { first, hasMask }, counts);
    if (whole.isAnswered && !rowChat.given && whole.prober().learn(promptsOtherwise)) {
      const hasReasoning = messages[messages.length - 1].parts.some(isReasoning);
      if (!hasReasoning) count(counts, "unservedRows");
    }
    return whole;
  }

  /** The reasoning is screened as an assistant's text, since the template prints it nowhere else. */
  private screenedThought({ chat }: Answer, first: number, thought: TextPart): Stretch {
    const part: TextPart = { type: "text", text: thought.text.trim(), author: thought.author, path: thought.path };
    const messages = [...chat.messages.slice(0, first), messageFrom(chat.messages[first], "assistant", [part])];
    const { request, prompt } = this.adapt({ ...chat, messages }, { first: messages.length }, {});
    const screened = this.screen(request, prompt);
    const from = screened.text.lastIndexOf(part.text);
    if (from < 0) throw new Error(`The template would cut the reasoning in ${describePath(thought.path)}`);
    return [screened, from, from + part.text.length];
  }

  private afterPrompt(prompt: Whole, whole: Whole, answer: Answer, first: number, counts: Counts): Rendered {
    const prober = whole.prober();
    const context = { prober, can: capabilitiesOf(prober), changes: [] };
    const message = answer.chat.messages[first];
    const thoughts = findReasoning(context, message).parts.filter(isReasoning);
    const joint = jointOf(prober, prompt.trace(), whole.trace(), whole.first, thoughts.length > 0);
    if (!joint) throw new Error(describeMismatch(prompt.text, whole.text, answer.column));
    const { from, closer, isInReasoning } = joint;
    const said = thoughts.filter((part) => !isBlank(part));
    const stretches: Stretch[] = [[prompt, 0]];
    // A template may drop the reasoning from every finished turn, though its prompt asks for some.
    if (isInReasoning && said.length && counts.droppedReasoning && !whole.text.includes(said[0].text.trim(), from)) {
      for (const part of said) stretches.push(this.screenedThought(answer, first, part), [{ text: "\n" }, 0]);
      count(counts, "droppedReasoning", -1);
    }
    stretches.push([{ text: closer ? `${closer}\n\n` : "" }, 0], [whole, from]);
    const joined = joinStretches(stretches);
    const shift = joined.text.length - whole.text.length;
    const trained = (): Range[] =>
      whole
        .trained()
        .map(([start, end], at) => [at || !message.weight ? start + shift : prompt.text.length, end + shift]);
    return { ...joined, isAnswered: whole.isAnswered, trained, imageParts: whole.imageParts };
  }

  exchange(exchange: Exchange, hasMask: boolean, counts: Counts): RenderedExchange {
    const first = exchange.prompt.chat.messages.length;
    const prompt = this.render(exchange.prompt, { first }, exchange.answers.length ? {} : counts);
    const answers = countingOnce(counts, exchange.answers, (answer, own): Rendered => {
      const isUnwanted = answer.column === "rejected" || exchange.label === false;
      const whole = this.render(answer, { first, hasMask, hasPrompt: true, isUnwanted }, own);
      if (!exchange.isTurn) delete own.earlierReasoning;
      if (answer.given) return whole;
      if (!whole.text.startsWith(prompt.text)) return this.afterPrompt(prompt, whole, answer, first, own);
      // A template's {% generation %} tags may take in what the prompt already holds.
      return {
        ...whole,
        trained: () => whole.trained().map(([start, end]) => [Math.max(start, prompt.text.length), end]),
      };
    });
    if (answers.every(({ text }) => text.startsWith(prompt.text))) return { prompt, answers };
    if (!(exchange.isTurn && hasMask)) count(counts, "shortenedPrompts");
    const text = answers.reduce((start, one) => start.slice(0, commonLength(start, one.text)), prompt.text);
    return { prompt: { ...prompt, text }, answers };
  }
}
