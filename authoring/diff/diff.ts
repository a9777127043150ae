// How two templates behave differently. A cause is a set of changes that a smallest request shows together.
import { sharingBudget } from "../../chat/probe/budget.ts";
import { traceMessages } from "../../chat/trace/trace.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import { hasGenerationTag } from "../../compiler/syntax/ast.ts";
import { parse } from "../../compiler/syntax/parse.ts";
import { attempt, unlessRefused } from "../../runtime/attempt.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { Definition, Template } from "../../runtime/chat/template.ts";
import { DEFAULT_LIMITS } from "../../runtime/limits.ts";
import { dictPairs } from "../../runtime/values/dict.ts";
import { type Fields, viewOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { reasonIn } from "../check/finding.ts";
import { shrink } from "../check/shrink.ts";
import { outcomeOf, STAND_IN_TOKENS } from "../check/trial.ts";
import { type Change, changesBetween } from "./changes.ts";
import { generatedRequests } from "./requests.ts";

/** `trained` is what the mask covers, where one of the templates has {% generation %} tags. */
export type Outcome = { text: string; trained?: string } | { error: string };

export interface Cause {
  /** The smallest request that shows it. */
  request: Request;
  a: Outcome;
  b: Outcome;
  /** Where both give a prompt. */
  changes?: Change[];
  /** The runs of the text that both train, where the masks differ in more than the prompts do. */
  maskChanges?: Change[];
  /** How many of the requests show it. */
  count: number;
}

export interface Difference {
  /** How many requests were rendered, and how many of them had different outcomes. */
  requests: number;
  differing: number;
  causes: Cause[];
}

/** Templates that differ in more ways than this have little in common. */
const MOST_CAUSES = 20;
const NOW = new Date(2025, 0, 1);

function wordsOf(value: unknown, words = new Set<string>()): Set<string> {
  if (Array.isArray(value)) for (const item of value) wordsOf(item, words);
  else if (isDict(value)) wordsOf(dictPairs(value), words);
  else for (const word of String(value).match(/[\p{L}\p{N}_]+/gu) ?? []) words.add(word);
  return words;
}

/** What differs, in terms that don't depend on the request's own words. */
function signsIn(changes: Change[], request: Request): string[] {
  const data = wordsOf(request);
  // Arguments that are lost are another matter than text that is.
  const inCalls = wordsOf([viewOf(request).messages].flat().map((message) => viewOf(message).tool_calls));
  const nameOf = (word: string): string => (inCalls.has(word) ? "call" : data.has(word) ? "data" : word);
  return changes.flatMap(({ in: side, text }) => {
    if (side === "both") return [];
    // A change may fall a little earlier or later among like characters, so each unit is a sign of its own.
    const markers = text.match(/<[^<>\s]{1,64}>/g) ?? [];
    const words = text.replace(/<[^<>\s]{1,64}>/g, " ").match(/[\p{L}\p{N}_]+/gu) ?? [];
    const named = [...markers, ...words.map(nameOf)];
    return [...new Set(named.length ? named : text)].map((unit) => `${side} ${unit}`);
  });
}

/** A change to an assistant's turn changes what is trained too, and that is no second difference. */
function maskSignsOf({ changes = [], maskChanges = [], request }: Cause): string[] {
  const known = signsIn(changes, request);
  const signs = signsIn(maskChanges, request);
  // Like turns follow each other here, so a change may take one of them along on both sides.
  const oneSided = signs.filter((sign) => !signs.includes(sign.replace(/^./, (side) => (side === "a" ? "b" : "a"))));
  return (oneSided.length ? oneSided : signs).flatMap((sign) => (known.includes(sign) ? [] : `mask ${sign}`));
}

/** Two failures count as alike. */
function signsOf(cause: Cause): string[] {
  const { a, b, changes = [], request } = cause;
  if ("error" in a !== "error" in b)
    return [JSON.stringify(["error" in a, Object(a).error ?? Object(b).error]).replace(/\d+/g, "")];
  return [...signsIn(changes, request), ...maskSignsOf(cause)];
}

/** Undefined where no mask can be derived. */
function trainedBy(template: Template, request: Request): string | undefined {
  return unlessRefused(() => {
    const { text, assistant } = traceMessages(template, request, { now: NOW });
    return assistant.map((range) => text.slice(...range)).join("");
  });
}

/** Whether a reader would take it for a chat: each reply follows a question, and each result a call. */
function isSound({ messages }: Request): boolean {
  const follows = (index: number, holds: (message: Fields) => unknown): boolean =>
    messages.slice(0, index).map(viewOf).some(holds);
  return (
    Array.isArray(messages) &&
    messages.map(viewOf).every(({ role }, index) => {
      if (role === "assistant") return follows(index, (earlier) => earlier.role === "user");
      return role !== "tool" || follows(index, (earlier) => earlier.tool_calls);
    })
  );
}

/** The same request, or the same changes amid other text. */
function isAlike(one: Cause, other: Cause): boolean {
  const changed = ({ changes, maskChanges = [], request }: Cause): unknown =>
    changes ? [changes, maskChanges].map((runs) => runs.filter((run) => run.in !== "both")) : request;
  return JSON.stringify(changed(one)) === JSON.stringify(changed(other));
}

class Comparison {
  readonly causes: Cause[] = [];
  requests = 0;
  differing = 0;
  readonly #bySign = new Map<string, Cause>();

  constructor(
    private readonly templates: Template[],
    private readonly comparesMasks: boolean,
  ) {}

  add(request: Request): void {
    this.requests++;
    const signs = this.#signsOf(request);
    if (!signs.length) return;
    this.differing++;
    const isNew = (sign: string): boolean => !this.#bySign.has(sign);
    for (let sign = signs.find(isNew); sign && this.causes.length < MOST_CAUSES; sign = signs.find(isNew)) {
      const wanted = sign;
      const least = shrink(
        request,
        (other) => (isSound(other) || !isSound(request)) && this.#signsOf(other).includes(wanted),
      );
      const found = this.#causeIn(least);
      const known = this.causes.find((cause) => isAlike(cause, found));
      const cause = known ?? found;
      if (!known) this.causes.push(cause);
      for (const own of this.#signsOf(least).filter(isNew)) this.#bySign.set(own, cause);
    }
    for (const cause of new Set(signs.flatMap((sign) => this.#bySign.get(sign) ?? []))) cause.count++;
  }

  #outcomeOf(template: Template, request: Request): Outcome {
    const text = attempt(() => template.apply(request, { now: NOW }));
    if (typeof text !== "string") return { error: reasonIn(text) };
    const trained = this.comparesMasks ? trainedBy(template, request) : undefined;
    return trained === undefined ? { text } : { text, trained };
  }

  #causeIn(request: Request): Cause {
    const [a, b] = this.templates.map((template) => this.#outcomeOf(template, request));
    if ("error" in a || "error" in b) return { request, a, b, count: 0 };
    const cause: Cause = { request, a, b, changes: changesBetween(a.text, b.text), count: 0 };
    if (a.trained === undefined || b.trained === undefined || a.trained === b.trained) return cause;
    const withMasks = { ...cause, maskChanges: changesBetween(a.trained, b.trained) };
    return maskSignsOf(withMasks).length ? withMasks : cause;
  }

  #signsOf(request: Request): string[] {
    return signsOf(this.#causeIn(request));
  }
}

/** Without tags on either side, both masks follow from the prompts. */
const isTagged = ({ sources, limits }: Definition): boolean =>
  sources.some(({ source }) => parse(source, { ...DEFAULT_LIMITS, ...limits }).some(hasGenerationTag));

/** A template that comes without its model is given the other's special tokens. */
export function diff(a: Definition, b: Definition, requests: Iterable<Request> = []): Difference {
  const definitions = [a, b].map((own, index) => {
    const hasTokens = Object.keys(own.specialTokens ?? {}).length > 0;
    const other = [b, a][index].specialTokens;
    return hasTokens ? own : { ...own, specialTokens: Object.keys(other ?? {}).length ? other : STAND_IN_TOKENS };
  });
  const templates = definitions.map((definition) => compileDefinition(definition));
  const generated = sharingBudget(() => generatedRequests(definitions));
  // A template too slow to learn from is refused here, and not rendered thousands of times.
  for (const template of templates) sharingBudget(() => generated.map((request) => outcomeOf(template, request)));
  const comparison = new Comparison(templates, definitions.some(isTagged));
  for (const list of [generated, requests]) for (const request of list) comparison.add(request);
  const { requests: count, differing, causes } = comparison;
  return { requests: count, differing, causes };
}
