// Python's iterables that are not lists: generators, ranges and the views of a dict.
import { fail } from "../errors.ts";
import { descend, spend, spendItems } from "../limits.ts";
import { equal, isIn } from "./compare.ts";
import { dictHas, dictItems, dictKeys, dictPairs } from "./dict.ts";
import { asIndex, type Dict, PyObject, type Str } from "./kinds.ts";
import { repr } from "./print.ts";
import { iterate } from "./sequence.ts";
import { glueAll } from "./text.ts";

/** Lazy and used up once, as the results of `select`, `map` and their kin are. */
export class Stream extends PyObject {
  readonly type = "generator";
  private running = false;

  constructor(private readonly source: Iterator<unknown>) {
    super();
    spend(32);
  }

  next(): IteratorResult<unknown> {
    if (this.running) fail("A generator can't read from itself");
    spend(6);
    this.running = true;
    const result = this.source.next();
    this.running = false;
    return result;
  }

  // No `return` method: a loop that stops early must leave the rest for the next reader.
  [Symbol.iterator](): Iterator<unknown> {
    return this;
  }

  override items(): readonly unknown[] {
    const items: unknown[] = [];
    for (let step = this.next(); !step.done; step = this.next()) items.push(step.value);
    spendItems(items.length);
    return items;
  }

  override has(value: unknown): boolean {
    for (const item of this) if (equal(item, value)) return true;
    return false;
  }
}

/** Iterates without using up more of a generator than is read. */
export function lazily(value: unknown): Iterable<unknown> {
  return value instanceof Stream ? value : iterate(value);
}

/** The sandbox's bound on a range. */
const MAX_RANGE = 100000;

export class Range extends PyObject {
  readonly type = "range";
  readonly count: number;

  constructor(
    readonly start: number,
    readonly stop: number,
    readonly step: number,
  ) {
    super();
    this.count = Math.max(0, Math.ceil((stop - start) / step));
  }

  override size(): number {
    return this.count;
  }

  override item(index: number): number {
    return this.start + index * this.step;
  }

  override items(): readonly unknown[] {
    spendItems(this.count);
    const items: number[] = [];
    for (let index = 0; index < this.count; index++) items.push(this.item(index));
    return items;
  }

  override slice(start: number, stop: number, step: number): Range {
    return new Range(this.item(start), this.item(stop), this.step * step);
  }

  override attribute(name: string): unknown {
    return name === "start" || name === "stop" || name === "step" ? this[name] : undefined;
  }

  override equals(other: unknown): boolean {
    return other instanceof Range && equal(this.items(), other.items());
  }

  override repr(): Str {
    return `range(${this.start}, ${this.stop}${this.step === 1 ? "" : `, ${this.step}`})`;
  }
}

export function makeRange(start: unknown, stop: unknown, step: unknown): Range {
  const range = new Range(asIndex(start, 0), asIndex(stop), asIndex(step, 2) || fail("A range's step can't be zero"));
  if (range.count > MAX_RANGE) fail(`A range can't have more than ${MAX_RANGE} items`, "limit");
  if (!Number.isSafeInteger(Math.abs(range.start) + Math.abs(range.stop)))
    fail("A range's ends are too large", "limit");
  return range;
}

export class DictView extends PyObject {
  constructor(
    readonly type: "dict_keys" | "dict_values" | "dict_items",
    private readonly dict: Dict,
  ) {
    super();
  }

  override items(): readonly unknown[] {
    if (this.type === "dict_values") return dictPairs(this.dict).map(([, value]) => value);
    return this.type === "dict_keys" ? dictKeys(this.dict) : dictItems(this.dict);
  }

  override size(): number {
    return dictKeys(this.dict).length;
  }

  override has(value: unknown): boolean {
    return this.type === "dict_keys" ? dictHas(this.dict, value) : isIn(value, this.items());
  }

  // Keys and items compare as sets; values only by identity.
  override equals(other: unknown): boolean {
    if (!(other instanceof DictView) || this.type === "dict_values" || other.type === "dict_values") return false;
    return this.size() === other.size() && this.items().every((item) => other.has(item));
  }

  override repr(depth: number): Str {
    return glueAll([this.type, "(", repr(this.items(), descend(depth)), ")"]);
  }
}
