// What a template needs and prints is learnt by rendering small chats, never from a model's name.

import { attempt, unlessRefused } from "../../runtime/attempt.ts";
import { badRequest, type Message, type Request } from "../../runtime/chat/request.ts";
import type { MeteredOptions, Template } from "../../runtime/chat/template.ts";
import { definitionOf } from "../../runtime/chat/template.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { parseJson } from "../../runtime/json/parse.ts";
import { type Fields, fieldsOf, viewOf } from "../../runtime/values/fields.ts";
import { probing, sharingBudget } from "./budget.ts";
import { markersIn } from "./markers.ts";

const MEMO_CHARACTERS = 1e6;
const MOST_ANSWERS = 4000;
const MOST_PROBERS = 32;

const CHAT_KEYS = ["messages", "tools", "documents", "add_generation_prompt", "continue_final_message"];

/** What a template that fails on the simplest chat may be waiting for. */
const STAND_INS: Fields[] = [{}, { tools: [] }, { documents: [] }, { functions: "" }];

/** Keeps answers up to a number, and a length of all their keys. They are quick to work out again, so it then starts afresh. */
class Memo<T> extends Map<string, T> {
  #characters = 0;

  constructor(private readonly most: number) {
    super();
  }

  answer(key: string, question: () => T): T {
    const known = this.get(key);
    if (known !== undefined || this.has(key)) return known as T;
    const answer = sharingBudget(question);
    if (key.length > MEMO_CHARACTERS / 4) return answer;
    if (this.size >= this.most || this.#characters > MEMO_CHARACTERS) {
      this.clear();
      this.#characters = 0;
    }
    this.#characters += key.length;
    this.set(key, answer);
    return answer;
  }
}

/** A template with one setting of its variables, and what is known of it so far. */
export class Prober {
  private readonly known = new Map<unknown, unknown>();
  private readonly recent = new Memo<unknown>(MOST_ANSWERS);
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

  /** Every marker that the template spells out, such as `</think>`. */
  get markers(): string[] {
    return [...new Set(markersIn(this.source.replaceAll("\\n", " ")))];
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

  /** `learn` for questions that requests bring, of which there may be any number. The answer must follow from `key` alone. */
  remember<T>(key: string, question: () => T): T {
    return this.recent.answer(key, question) as T;
  }
}

interface Probers {
  variables: Set<string>;
  byVariables: Memo<Prober>;
}

const probers = new WeakMap<Template, Probers>();
/**
 * The compiler has a template's code fetch all of its variables before anything else. So watching those fetches gives the
 * result of its analysis, also for a compiled module, which has no compiler.
 */
function fetchedVariables(template: Template): Set<string> {
  const names = new Set<string>();
  for (const tools of [null, []]) {
    const watched = new Proxy({ tools } as Fields, {
      get(variables, name: string) {
        if (name in variables) return variables[name];
        names.add(name);
        return null;
      },
      // With no budget, the first step of work measures the variables for an allowance. That is the place to stop.
      ownKeys: () => badRequest("All variables are fetched"),
    });
    attempt(() => template.render(watched, { budget: { work: 0 } } as MeteredOptions));
  }
  return names;
}

function probersOf(template: Template): Probers {
  const known = probers.get(template);
  if (known) return known;
  const made = { variables: fetchedVariables(template), byVariables: new Memo<Prober>(MOST_PROBERS) };
  probers.set(template, made);
  return made;
}

/** Whether the template reads a variable of this name, in any of its branches. */
export const readsVariable = (template: Template, name: string): boolean => probersOf(template).variables.has(name);

/** The prober for a request's own variables, since these may change the format. Those that the template never reads can't. */
export function proberOf(template: Template, request: object | undefined, hasTools: boolean): Prober {
  const { variables: read, byVariables } = probersOf(template);
  const fields = viewOf(request);
  const names = Object.keys(fields).filter(
    (name) => !CHAT_KEYS.includes(name) && fields[name] !== undefined && (read.has(name) || name === "eos_token"),
  );
  const variables = (): Fields => Object.fromEntries(names.map((name) => [name, fields[name]]));
  let key = hasTools ? "[{},true]" : "[{},false]";
  try {
    if (names.length) key = stringifyJson([variables(), hasTools], false);
  } catch {
    return new Prober(template, variables(), hasTools);
  }
  // Answers come lazily, so the prober must not see later changes to the caller's objects.
  return byVariables.answer(key, () => new Prober(template, fieldsOf((parseJson(key) as unknown[])[0]), hasTools));
}
