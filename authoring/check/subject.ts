import { probing } from "../../chat/probe/budget.ts";
import { type Prober, proberOf } from "../../chat/probe/prober.ts";
import { chatRequest } from "../../chat/probe/tools.ts";
import * as WORDS from "../../chat/probe/words.ts";
import type { Expression } from "../../compiler/syntax/ast.ts";
import { unlessRefused } from "../../runtime/attempt.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import type { Definition, Template } from "../../runtime/chat/template.ts";
import type { TemplateError } from "../../runtime/errors.ts";
import { truthy } from "../../runtime/values/compare.ts";
import { mapToSource } from "../source-map.ts";
import type { Outline } from "./outline.ts";
import { ordinaryRequests } from "./samples.ts";
import { shrink } from "./shrink.ts";
import { outcomeOf } from "./trial.ts";
import { type Evaluation, type Watcher, watcherOf } from "./watch.ts";
import { type Word, wordsIn } from "./words.ts";

/** The texts around a marker that an answer speaks of. */
export const BEFORE_MARKER = "zqbefore";
export const AFTER_MARKER = "zqafter";

const PLAIN_WORDS = new Map([
  [BEFORE_MARKER, "Write"],
  [AFTER_MARKER, "to close it"],
  [WORDS.THOUGHT, "Hmm"],
  [WORDS.QUESTION, "Hi"],
  [WORDS.FOLLOW_UP, "Thanks"],
  [WORDS.ANSWER, "Hello"],
  [WORDS.PREAMBLE, "One moment"],
  [WORDS.RESULT, "Result "],
  [WORDS.SAMPLE, "Be brief"],
  ...[WORDS.NAMES, WORDS.IDS, WORDS.KEYS, WORDS.VALUES].flat().map((word, index): [string, string] => {
    return [word, ["get_weather", "get_tide", "call00001", "call00002", "city", "unit", "Oslo", "Lima"][index]];
  }),
]);

/** A probe's request, in words that a person would write. */
export const inPlainWords = (request: Request): Request =>
  JSON.parse(JSON.stringify(request).replace(/zq[a-z]+/g, (word) => PLAIN_WORDS.get(word) ?? word));

/** A template under check that renders chats, with what all rules ask of it. */
export class Subject {
  readonly prober: Prober;
  readonly withTools: Prober;
  readonly words: Word[];
  readonly samples: Request[];
  #watcher?: Watcher;

  constructor(
    readonly definition: Definition,
    readonly template: Template,
    readonly outline: Outline,
  ) {
    this.prober = proberOf(template, undefined, false);
    this.withTools = proberOf(template, undefined, true);
    this.words = wordsIn(outline);
    this.samples = ordinaryRequests(this.prober);
  }

  /** Where the template first names one of these. */
  mention(...texts: string[]): number | undefined {
    return this.words.find(({ text }) => texts.includes(text))?.at;
  }

  request(messages: Message[], rest: Partial<Request> = {}, prober = this.prober): Request {
    return { ...prober.variables, ...chatRequest(prober, messages), ...rest };
  }

  outcome(request: Request): string | TemplateError {
    return outcomeOf(this.template, request);
  }

  /** The prompt, which is empty if the template refuses the request. */
  prompt(request: Request): string {
    const outcome = this.outcome(request);
    return typeof outcome === "string" ? outcome : "";
  }

  evaluations(request: Request): Evaluation[] {
    this.#watcher ??= watcherOf(this.definition, this.outline);
    return this.#watcher(request);
  }

  /** The first test of an `if` that goes another way for the second request. */
  turningPoint(usual: Request, other: Request): Expression | undefined {
    const [before, after] = [usual, other].map((one) =>
      this.evaluations(one).filter(({ parent }) => parent.kind === "if"),
    );
    return after.find(
      ({ node, value }, index) => node === before[index]?.node && truthy(value) !== truthy(before[index].value),
    )?.node;
  }

  /** What prints the last `text` before `word`. For a text that is kept in a variable, that is where it is used. */
  printerOf(request: Request, text: string, word: string): number | undefined {
    const at = this.placeOf(request, (prompt) => prompt.lastIndexOf(text, prompt.lastIndexOf(word)));
    const isStored = this.outline.expressions.some(
      ({ node, parent }) =>
        node.start === at && node.kind === "constant" && ["set", "conditional"].includes(parent.kind),
    );
    if (at !== undefined && !isStored) return at;
    const prints = this.evaluations(request).filter(({ parent }) => parent.kind === "print");
    const end = prints.findLastIndex((one) => one.text.includes(word));
    return prints.slice(0, end + 1).findLast((one) => one.text.includes(text))?.node.start ?? at;
  }

  /** A probe's request as a finding gives it: in plain words, and as small as it can be while `shows` holds. */
  smallest(request: Request, shows: (request: Request) => boolean): Request {
    const { messages } = request;
    const { tools: _, ...toolless } = request;
    const start = shows(toolless as Request) ? toolless : request;
    // The probe has chosen its messages, so only what is around them is cut.
    const least = shrink({ ...start, messages: [] }, (one) => shows({ ...one, messages }));
    return inPlainWords({ ...least, messages });
  }

  /** What in the source printed the character that `find` points at in a request's prompt. */
  placeOf(request: Request, find: (prompt: string) => number): number | undefined {
    const mapped = unlessRefused(() =>
      probing(this.template, (options) => mapToSource(this.definition, request, options)),
    );
    const offset = mapped ? find(mapped.text) : -1;
    return mapped?.places.find(({ start, end }) => start <= offset && offset < end)?.at;
  }

  /** The smallest sample of which `shows` holds, made smaller for as long as it does. */
  proof(shows: (request: Request) => boolean): Request | undefined {
    const sample = this.samples.find(shows);
    return sample && shrink(sample, shows);
  }
}
