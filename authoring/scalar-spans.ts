// Where a prompt prints a request's numbers, booleans and nulls. Unlike strings, they can't carry an origin through a
// template, so they are found by changing them and seeing which words of the prompt follow.
import { diffArrays } from "diff";
import type { Span } from "../chat/trace/tracer.ts";
import { attempt } from "../runtime/attempt.ts";
import type { Request } from "../runtime/chat/request.ts";
import type { MeteredOptions, RenderOptions, Template } from "../runtime/chat/template.ts";
import { DEFAULT_LIMITS } from "../runtime/limits.ts";
import { dictPairs, makeDict } from "../runtime/values/dict.ts";
import { isDict, isFloat, isNumber } from "../runtime/values/kinds.ts";
import { float } from "../runtime/values/numbers.ts";
import type { Path } from "../runtime/values/origin.ts";
import { repr } from "../runtime/values/print.ts";

interface Scalar {
  /** Its place among the request's scalars. */
  index: number;
  value: unknown;
  path: Path;
}

/** Splitting at this puts the words that may spell a scalar at odd places. */
const WORD = /(\d+|[Tt]rue|[Ff]alse|null|None)/;
/** A scalar that the template branches on takes renders of its own. Past this many, the rest get no span. */
const MOST_RENDERS = 256;
const MOST_EDITS = 64;

/** A copy of the request, with `change` applied to each scalar. */
function mapScalars(request: Request, change: (scalar: Scalar) => unknown): Request {
  let index = 0;
  function copy(value: unknown, path: Path): unknown {
    if (value === null || isNumber(value)) return change({ index: index++, value, path });
    if (Array.isArray(value)) return value.map((item, at) => copy(item, [...path, at]));
    if (!isDict(value)) return value;
    const pairs = dictPairs(value).map(([key, item]) => [key, copy(item, [...path, `${key}`])]);
    return value instanceof Map ? makeDict(pairs) : Object.fromEntries(pairs);
  }
  return copy(request, []) as Request;
}

/** A value that is spelled otherwise, and as far as can be, in as many words. */
function otherThan(value: unknown): unknown {
  if (value === null || typeof value === "boolean") return !value;
  if (isFloat(value)) return float(Number(value) * 2 || 1);
  const integer = BigInt(value as number | bigint);
  const next = integer + (integer < 0n ? -1n : 1n);
  return Number.isSafeInteger(Number(next)) ? Number(next) : next;
}

/** As Python prints it, and as JSON. */
function spellingsOf(value: unknown): string[] {
  const printed = repr(value) as string;
  return [printed, value === null ? "null" : printed.toLowerCase()];
}

class ScalarFinder {
  readonly spans: Span[] = [];
  private readonly words: string[];
  private readonly offsets: number[] = [0];
  private readonly budget = { work: DEFAULT_LIMITS.work * 4 };
  private renders = 0;

  constructor(
    private readonly render: (changed: Scalar[], options: MeteredOptions) => string,
    private readonly text: string,
  ) {
    this.words = text.split(WORD);
    for (const [place, { length }] of this.words.entries()) this.offsets.push(this.offsets[place] + length);
  }

  private get isSpent(): boolean {
    return this.renders >= MOST_RENDERS || this.budget.work <= 0;
  }

  /** None where the template refuses the change. */
  private wordsWith(changed: Scalar[]): string[] {
    this.renders++;
    const text = attempt(() => this.render(changed, { budget: this.budget }));
    return typeof text === "string" ? text.split(WORD) : [];
  }

  /** The places of the words that differ, if nothing else does. */
  private changedIn(other: string[]): number[] | undefined {
    if (other.length !== this.words.length) return undefined;
    const places = [...other.keys()].filter((place) => other[place] !== this.words[place]);
    return places.every((place) => place % 2) ? places : undefined;
  }

  /** A word that follows a scalar without spelling it, such as a sum, is the template's work. */
  private credit(place: number, { value, path }: Scalar): void {
    for (const spelling of new Set(spellingsOf(value))) {
      const from = Math.max(this.offsets[place] - spelling.length + 1, 0);
      const found = this.text.slice(from, this.offsets[place + 1] + spelling.length - 1).lastIndexOf(spelling);
      if (found >= 0) this.spans.push({ start: from + found, end: from + found + spelling.length, path });
    }
  }

  /** For a scalar that the template also branches on: it is printed where its spelling gives way to the other one. */
  private findAmidChanges(scalar: Scalar, other: string[]): void {
    const wanted = spellingsOf(otherThan(scalar.value)).flatMap((spelling) => spelling.split(WORD).filter(Boolean));
    const parts = diffArrays(this.words, other, { maxEditLength: MOST_EDITS }) ?? [];
    let place = 0;
    for (const [index, { added, removed, count }] of parts.entries()) {
      const next = parts[index + 1];
      if (removed && next?.added && next.value.some((word) => wanted.includes(word)))
        for (let at = place | 1; at < place + count; at += 2) this.credit(at, scalar);
      if (!added) place += count;
    }
  }

  /** Each render changes the scalars whose number in the group has one bit, so a word's changes spell out its owner's. */
  private findTogether(group: Scalar[], places: number[]): boolean {
    const owners = new Map<number, number>();
    for (let bit = 1; bit < group.length && places.length; bit *= 2) {
      const changed = this.changedIn(this.wordsWith(group.filter((_, number) => number & bit)));
      if (!changed) return false;
      for (const place of changed) owners.set(place, (owners.get(place) ?? 0) | bit);
    }
    for (const place of places) {
      const owner = group[owners.get(place) ?? 0];
      if (owner) this.credit(place, owner);
    }
    return true;
  }

  find(group: Scalar[]): void {
    if (!group.length || this.isSpent) return;
    const other = this.wordsWith(group);
    const places = this.changedIn(other);
    if (places && this.findTogether(group, places)) return;
    if (group.length === 1) this.findAmidChanges(group[0], other);
    else for (const half of [group.slice(0, group.length >> 1), group.slice(group.length >> 1)]) this.find(half);
  }
}

/** A trace's spans, with those of the scalars among them. */
export function withScalarSpans(
  template: Template,
  request: Request,
  { text, spans }: { text: string; spans: Span[] },
  clock: RenderOptions,
): Span[] {
  const scalars: Scalar[] = [];
  mapScalars(request, (scalar) => scalars.push(scalar));
  const finder = new ScalarFinder((changed, options) => {
    const chosen = new Set(changed.map(({ index }) => index));
    const other = mapScalars(request, ({ index, value }) => (chosen.has(index) ? otherThan(value) : value));
    return template.apply(other, { ...clock, ...options });
  }, text);
  // Templates branch least on numbers, and most on nulls.
  const kindOf = (value: unknown): string => (value === null ? "null" : typeof value === "boolean" ? "flag" : "number");
  for (const kind of ["number", "flag", "null"]) finder.find(scalars.filter(({ value }) => kindOf(value) === kind));
  const isTaken = new Uint8Array(text.length);
  return [...spans, ...finder.spans]
    .filter(({ start, end }) => !isTaken.subarray(start, end).includes(1) && isTaken.fill(1, start, end))
    .sort((a, b) => a.start - b.start);
}
