// Derives how a template writes tool calls, by rendering calls that differ in one way and comparing.

import type { Fields } from "../../../runtime/values/fields.ts";
import { type CallForm, callMessage, renderTurn } from "../../probe/calls.ts";
import { capabilitiesOf } from "../../probe/capabilities.ts";
import { markersIn } from "../../probe/markers.ts";
import { answer } from "../../probe/messages.ts";
import type { Prober } from "../../probe/prober.ts";
import { ANSWER, IDS, KEYS, NAMES, VALUES } from "../../probe/words.ts";
import { ANY_HOLE, chunksOf, HOLE, sequenceOf, sharedEnd, unitsOf } from "../format/pattern.ts";
import type { Body, Calls, Dialect, Parameters } from "../format/tree.ts";
import { Cursor } from "../parse/cursor.ts";
import { objectIn, readJson, textOf, type Value } from "../parse/values.ts";
import { learnParameters } from "./parameters.ts";

export const ONE_ARGUMENT = { [KEYS[0]]: VALUES[0] };
const CORE_START = new RegExp(`[${HOLE.name}${HOLE.id}${HOLE.body}${HOLE.object}]`);

/** The keys that lead through objects to a value that `wanted` says yes to. */
function pathTo(value: Value, wanted: (value: Value) => boolean): string[] | undefined {
  if (wanted(value)) return [];
  for (const [key, item] of value.members ?? []) {
    const path = pathTo(item, wanted);
    if (path) return [key, ...path];
  }
  return undefined;
}

function dialectOf(prober: Prober, form: CallForm): Dialect {
  const asObject = (value: unknown): string =>
    renderTurn(prober, [callMessage({ ...form, asText: false }, [{ [KEYS[0]]: value }])]) ?? "";
  const text = asObject(VALUES[0]);
  const quote = new RegExp(`\\{\\s*${KEYS[0]}\\s*:\\s*(\\S{3,}?)${VALUES[0]}\\1`).exec(text)?.[1];
  // Where numbers get the same quotes, only the schema tells them from strings.
  return quote && !asObject(1).includes(`${quote}1`) ? { quote } : { python: text.includes(`'${KEYS[0]}'`) };
}

/** Turns the text of sample calls into a pattern. */
export class CallSamples {
  readonly dialect: Dialect;
  body: Body | undefined;

  constructor(
    private readonly prober: Prober,
    private readonly form: CallForm,
  ) {
    this.dialect = dialectOf(prober, form);
  }

  private holeAt(cursor: Cursor, inBody: boolean): string | undefined {
    const start = cursor.at;
    const value = readJson(cursor, this.dialect);
    if (!value.isWhole) return undefined;
    const isArguments = (one: Value): boolean =>
      textOf(objectIn(one, this.dialect).members?.get(KEYS[0])) === VALUES[0];
    if (isArguments(value)) return HOLE.object;
    const [name, id] = [NAMES, IDS].map((words) => pathTo(value, (one) => words.includes(textOf(one) as string)));
    const values = pathTo(value, isArguments);
    if (inBody || !name || !values) return undefined;
    const printed = sequenceOf(this.withHoles(cursor.text.slice(start, cursor.at), true));
    this.body ??= { kind: "body", paths: { name, arguments: values, id }, printed };
    return HOLE.body;
  }

  private withObjectHoles(text: string, inBody: boolean): string {
    let pattern = "";
    for (let at = 0; at < text.length; ) {
      const cursor = new Cursor(text, at);
      const hole = /[{"]/.test(text[at]) ? this.holeAt(cursor, inBody) : undefined;
      pattern += hole ?? text[at];
      at = hole ? cursor.at : at + 1;
    }
    return pattern;
  }

  private withHoles(text: string, inBody = false): string {
    const words = [NAMES, IDS, KEYS, VALUES].map((list) => new RegExp(list.join("|"), "g"));
    return [HOLE.name, HOLE.id, HOLE.key, HOLE.value]
      .reduce((pattern, hole, place) => pattern.replace(words[place], hole), this.withObjectHoles(text, inBody))
      .replace(/(?<![\w.#])\d{1,3}(?![\w.])/g, HOLE.number);
  }

  /** What follows the question, for a message with these calls. */
  render(calls: Fields[], fields: Fields = {}, variables?: Fields): string | undefined {
    const text = renderTurn(this.prober, [{ ...callMessage(this.form, calls), ...fields }], variables);
    return text && this.withHoles(text);
  }
}

export function samplesOf(prober: Prober): CallSamples | undefined {
  const form = capabilitiesOf(prober).callForm;
  return form && new CallSamples(prober, form);
}

/** All that stands before the first call's own parts. */
export function openerOf(pattern: string): string {
  return pattern.slice(0, Math.max(0, pattern.search(CORE_START)));
}

/** How much of what follows the last call must be there. The token that ends the turn needn't. */
function requiredLength(tail: string, closed: number, ending: string): number {
  const turnEnd = markersIn(ending).length ? tail.indexOf(ending.trim()) : -1;
  if (turnEnd >= 0) return tail.slice(0, turnEnd).trimEnd().length;
  const endings = chunksOf(ending);
  let rest = tail.trimEnd();
  for (const [count, chunk] of chunksOf(tail).toReversed().entries()) {
    if (chunk !== endings.at(-1 - count) && !markersIn(ending).includes(chunk)) break;
    rest = rest.slice(0, -chunk.length).trimEnd();
  }
  if (rest !== tail.trimEnd()) return rest.length;
  const last = unitsOf(tail).at(-1);
  return last?.isMarker && last.start >= closed && !/^.\//.test(last.text) ? last.start : tail.length;
}

export interface LearntCalls extends Pick<Calls, "run" | "close"> {
  /** What stands before the calls, from the question on, and from the assistant's text on. */
  opener: string;
  afterText?: string;
  /** What the template prints after `close`. */
  ending: string;
}

/** `ending` is what follows a plain answer. */
export function learnCalls(prober: Prober, ending: string): LearntCalls | undefined {
  const samples = prober.learn(samplesOf);
  const one = samples?.render([ONE_ARGUMENT]);
  const last = one?.search(new RegExp(`[${HOLE.body}${HOLE.object}${HOLE.value}]`)) ?? -1;
  if (!samples || !one || last < 0 || !CORE_START.test(one)) return undefined;
  const opener = openerOf(one);
  const inParameters = one[last] === HOLE.value;
  // A name or an id may follow the arguments.
  const end = inParameters ? last : one.split("").findLastIndex((unit) => CORE_START.test(unit));
  const [whole, tail] = [one.slice(opener.length, end + 1), one.slice(end + 1)];

  const pieces = samples.render([ONE_ARGUMENT, ONE_ARGUMENT])?.split(whole);
  const gap = pieces?.length === 3 ? pieces[1] : undefined;
  const shared = gap === undefined ? 0 : sharedEnd(tail, gap);
  const required = requiredLength(tail, shared, ending);
  const withText = samples.render([ONE_ARGUMENT], answer(prober)) ?? "";
  const textEnd = openerOf(withText).indexOf(ANSWER);
  const learnt = (core: string, between: string | undefined, close: string, parameters?: Parameters): LearntCalls => ({
    opener,
    afterText: textEnd < 0 ? undefined : openerOf(withText).slice(textEnd + ANSWER.length),
    ending: tail.slice(required).replace(new RegExp(ANY_HOLE, "g"), " "),
    run: {
      kind: "repeat",
      item: { core: sequenceOf(core, samples.body), dialect: samples.dialect, parameters },
      separator: between === undefined ? undefined : sequenceOf(between),
    },
    close: sequenceOf(close),
  });
  if (!inParameters) return learnt(whole, gap, tail.slice(0, required));

  // What ends the last value also ends the call.
  const closed = gap === undefined ? required : Math.min(shared, required);
  const head = whole.slice(0, whole.indexOf(HOLE.key));
  const core = head.slice(0, Math.max(head.lastIndexOf(HOLE.name), head.lastIndexOf(HOLE.id)) + 1);
  const parameters = learnParameters(samples, opener + core, tail.slice(closed));
  const between = gap?.slice(sharedEnd(gap, tail.slice(0, closed)));
  return parameters && learnt(core, between, tail.slice(closed, required), parameters);
}
