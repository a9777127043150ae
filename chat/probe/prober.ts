// What a template needs and prints is learnt by rendering small chats, never from a model's name.

import QuickLRU from "quick-lru";
import type { Message, Request } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { definitionOf } from "../../runtime/chat/template.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { parseJson } from "../../runtime/json/parse.ts";
import { dictPairs } from "../../runtime/values/dict.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { probing, sharingBudget } from "./budget.ts";
import { unlessRefused } from "./outcome.ts";

export type Fields = Record<string, unknown>;

const CHAT_KEYS = ["messages", "tools", "documents", "add_generation_prompt", "continue_final_message"];

/** A plain copy of a dict of either kind; anything else has no fields. */
export function fieldsOf(value: unknown): Fields {
  if (value instanceof Map) return Object.fromEntries(dictPairs(value));
  const fields: Fields = isDict(value) ? { ...value } : {};
  for (const key in fields) if (fields[key] === undefined) delete fields[key];
  return fields;
}

/** `fieldsOf` for code that only reads, which saves the copy. */
export function viewOf(value: unknown): Readonly<Fields> {
  return isDict(value) && !(value instanceof Map) ? (value as Fields) : fieldsOf(value);
}

/** What a template that fails on the simplest chat may be waiting for. */
const STAND_INS: Fields[] = [{}, { tools: [] }, { documents: [] }, { functions: "" }];

/** A template with one setting of its variables, and what is known of it so far. */
export class Prober {
  private readonly known = new Map<unknown, unknown>();
  /** The request's own variables, over any that the template can't do without. */
  readonly variables: Fields = {};

  constructor(
    readonly template: Template,
    variables: Fields,
    /** Whether the request has tools, which can change how all else is printed. */
    readonly hasTools: boolean,
  ) {
    const chat = [{ role: "user", content: "Hi" }];
    const standIns = sharingBudget(() =>
      STAND_INS.find((fields) => this.render(chat, { ...fields, ...variables }) !== undefined),
    );
    this.variables = { ...standIns, ...variables };
  }

  /** The text of all the template's sources. */
  get source(): string {
    return definitionOf(this.template)
      .sources.map(({ source }) => source)
      .join("\n");
  }

  get specialTokens(): Fields {
    return definitionOf(this.template).specialTokens ?? {};
  }

  /** The prompt, or undefined if the template refuses the chat. */
  render(messages: readonly Message[], rest: Partial<Request> = {}): string | undefined {
    const request = { ...this.variables, messages, ...rest };
    return unlessRefused(() => probing(this.template, (options) => this.template.apply(request, options)));
  }

  /** The answer to a question, which is worked out only once. */
  learn<T>(question: (prober: Prober) => T): T {
    const known = this.known.get(question);
    if (known !== undefined || this.known.has(question)) return known as T;
    const answer = sharingBudget(() => question(this));
    this.known.set(question, answer);
    return answer;
  }
}

interface Probers {
  /** The words of the template that may name a variable. */
  words: Set<string>;
  byVariables: QuickLRU<string, Prober>;
}

const probers = new WeakMap<Template, Probers>();
/** Variables longer than this are not worth the memory. */
const LONGEST_KEY = 1e5;

function probersOf(template: Template): Probers {
  const known = probers.get(template);
  if (known) return known;
  const words = definitionOf(template).sources.flatMap(({ source }) => source.match(/(?<![\w.'"])\w+/g) ?? []);
  const made = { words: new Set([...words, "eos_token"]), byVariables: new QuickLRU<string, Prober>({ maxSize: 16 }) };
  probers.set(template, made);
  return made;
}

/** The prober for a request's own variables, since these may change the format. Those that the template never names can't. */
export function proberOf(template: Template, request: object | undefined, hasTools: boolean): Prober {
  const { words, byVariables } = probersOf(template);
  const fields = viewOf(request);
  const names = Object.keys(fields).filter(
    (name) => !CHAT_KEYS.includes(name) && fields[name] !== undefined && (words.has(name) || /\W/.test(name)),
  );
  const variables = (): Fields => Object.fromEntries(names.map((name) => [name, fields[name]]));
  let key = hasTools ? "[{},true]" : "[{},false]";
  try {
    if (names.length) key = stringifyJson([variables(), hasTools], false);
  } catch {
    return new Prober(template, variables(), hasTools);
  }
  const known = byVariables.get(key);
  if (known) return known;
  // Answers come lazily, so the prober must not see later changes to the caller's objects.
  const prober = new Prober(template, fieldsOf((parseJson(key) as unknown[])[0]), hasTools);
  if (key.length <= LONGEST_KEY) byVariables.set(key, prober);
  return prober;
}
