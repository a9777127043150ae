import type { Origin, Path } from "../../runtime/values/origin.ts";

export interface Span {
  start: number;
  end: number;
  path: Path;
}

/** A span whose path is not spelled out. */
export interface Run {
  start: number;
  end: number;
  origin: Origin;
}

/** A longer path is built whenever it is read, so that spans take memory in proportion to their number alone. */
const LONGEST_STORED_PATH = 16;
const ORIGIN = Symbol("origin");
const PATH_ON_DEMAND: PropertyDescriptor & ThisType<{ [ORIGIN]: Origin }> = {
  enumerable: true,
  configurable: true,
  get() {
    return this[ORIGIN].toPath();
  },
  set(value: Path) {
    Object.defineProperty(this, "path", { value, writable: true });
  },
};

export function spanOf({ start, end, origin }: Run): Span {
  if (origin.depth <= LONGEST_STORED_PATH) return { start, end, path: origin.toPath() };
  const span = Object.defineProperty({ start, end }, ORIGIN, { value: origin });
  return Object.defineProperty(span, "path", PATH_ON_DEMAND) as Span;
}
