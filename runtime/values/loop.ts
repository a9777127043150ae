import { fail } from "../errors.ts";
import { Callable } from "../extensions.ts";
import { spend } from "../limits.ts";
import { equal } from "./compare.ts";
import { lazily } from "./iterables.ts";
import { type Kwargs, PyObject, type Str } from "./kinds.ts";
import { MISSING } from "./macro.ts";

/** Returns the item to keep, or MISSING to skip it. */
type LoopFilter = (item: unknown) => unknown;
type Recurse = (items: unknown, depth: number) => unknown;

/** The general `loop`: lazy, and usable as a value. Most loops are compiled to counters and never make one. */
export class Loop extends PyObject {
  readonly type = "loop";
  private readonly source: Iterator<unknown>;
  /** The items taken from the source so far, which runs ahead of `index0` once `last` or `length` is read. */
  private readonly seen: unknown[] = [];
  private index0 = -1;
  private lastChanged: unknown = MISSING;

  constructor(
    items: unknown,
    private readonly filter: LoopFilter | null,
    private readonly recurse: Recurse | null,
    private readonly depth0: number,
  ) {
    super();
    spend(24);
    this.source = lazily(items)[Symbol.iterator]();
  }

  private reach(index: number): boolean {
    while (this.seen.length <= index) {
      const next = this.source.next();
      if (next.done) return false;
      spend(4);
      const item = this.filter ? this.filter(next.value) : next.value;
      if (item !== MISSING) this.seen.push(item);
    }
    return true;
  }

  advance(): boolean {
    if (!this.reach(this.index0 + 1)) return false;
    this.index0++;
    return true;
  }

  current(): unknown {
    return this.seen[this.index0];
  }

  override size(): number {
    this.reach(Number.POSITIVE_INFINITY);
    return this.seen.length;
  }

  override attribute(name: string): unknown {
    const { index0 } = this;
    switch (name) {
      case "index0":
      case "depth0":
        return this[name];
      case "index":
        return index0 + 1;
      case "depth":
        return this.depth0 + 1;
      case "first":
        return index0 === 0;
      case "last":
        return !this.reach(index0 + 1);
      case "length":
        return this.size();
      case "revindex":
        return this.size() - index0;
      case "revindex0":
        return this.size() - index0 - 1;
      case "previtem":
        return this.seen[index0 - 1];
      case "nextitem":
        return this.reach(index0 + 1) ? this.seen[index0 + 1] : undefined;
      case "cycle":
        return new Callable((args) => (args.length ? args[this.index0 % args.length] : fail("loop.cycle needs items")));
      case "changed":
        return new Callable((args) => this.changed(args));
      default:
        return undefined;
    }
  }

  private changed(values: unknown[]): boolean {
    if (equal(values, this.lastChanged)) return false;
    this.lastChanged = values;
    return true;
  }

  override call(args: unknown[], kwargs: Kwargs): unknown {
    if (!this.recurse) fail("Only a loop marked `recursive` can be called");
    if (args.length !== 1 || kwargs.size) fail("loop() takes one argument");
    return this.recurse(args[0], this.depth0 + 1);
  }

  override repr(): Str {
    return `<LoopContext ${this.index0 + 1}/${this.size()}>`;
  }
}

export function makeLoop(items: unknown, filter: LoopFilter | null, recurse: Recurse | null, depth: number): Loop {
  return new Loop(items, filter, recurse, depth);
}

export function advanceLoop(loop: Loop): boolean {
  return loop.advance();
}

export function loopItem(loop: Loop): unknown {
  return loop.current();
}
