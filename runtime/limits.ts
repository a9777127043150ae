import { fail } from "./errors.ts";
import type { Dict } from "./values/kinds.ts";

export interface Limits {
  /** Characters in a template's source. The default is 1,000,000. */
  sourceLength: number;
  /** Levels of nesting in a template or in data. The default is 256. */
  nesting: number;
  /** Macro calls and recursive loops in progress at once. The default is 256. */
  callDepth: number;
  /**
   * Steps in one render, each about one operation or eight characters. The default is 30,000,000, and grows with the
   * request.
   */
  work: number;
  /** UTF-16 units in any string, including the output. The default is 64,000,000. */
  stringLength: number;
  /** Items in any list. The default is 2,000,000, and grows with the request. */
  listLength: number;
  /** Bits in any integer. The default is 65,536. */
  integerBits: number;
}

export const DEFAULT_LIMITS: Limits = {
  sourceLength: 1e6,
  nesting: 256,
  callDepth: 256,
  work: 3e7,
  stringLength: 64e6,
  listLength: 2e6,
  integerBits: 65536,
};

interface Meter {
  limits: Limits;
  work: number;
  depth: number;
  /** The limits for a request of this size. Sizing takes time, so it waits until a limit is reached. */
  grown?: (input: Dict) => Limits;
  /** The request. A closure over it would cost every render an allocation. */
  input?: Dict;
}

/** What is left to the render in progress. Rendering is synchronous, so one meter serves every template. */
export const meter: Meter = { limits: DEFAULT_LIMITS, work: 1 / 0, depth: 0 };

export function exceeded(limit: keyof Limits): never {
  return fail(`Over the limit of ${meter.limits[limit]} set by limits.${limit}`, "limit");
}

/** Gives the render the limits for its request's size, and fails if its work or a list of `count` is still over them. */
function outgrow(count: number): void {
  const limits = meter.grown?.(meter.input as Dict) ?? meter.limits;
  // Two infinite limits differ by NaN.
  meter.work += limits.work - meter.limits.work || 0;
  meter.limits = limits;
  if (count > limits.listLength) exceeded("listLength");
  if (meter.work < 0) exceeded("work");
}

export function spend(steps: number): void {
  meter.work -= steps;
  if (meter.work < 0) outgrow(0);
}

/** Pays for reading or making a string, before it is flattened or allocated. */
export function spendText(length: number): void {
  if (length > meter.limits.stringLength) exceeded("stringLength");
  spend(length >>> 3);
}

/** Pays for a list before it is allocated; `each` is higher where every item is a new object. */
export function spendItems(count: number, each = 1): void {
  if (count > meter.limits.listLength) outgrow(count);
  spend(count * each);
}

/** Pays for one level of a walk over data, which also stops at a cycle. */
export function descend(depth: number): number {
  if (depth > meter.limits.nesting) fail("The data is cyclic, or deeper than limits.nesting", "limit");
  spend(8);
  return depth + 1;
}

export function enterCall(): void {
  if (++meter.depth > meter.limits.callDepth) exceeded("callDepth");
}

export function leaveCall<T>(result: T): T {
  meter.depth--;
  return result;
}

/** Runs `work` on a fresh budget, for what uses the runtime outside a render. */
export function metered<T>(limits: Limits, work: () => T): T {
  const outer = { ...meter };
  Object.assign(meter, { limits, work: limits.work, depth: 0, grown: undefined });
  try {
    return work();
  } finally {
    Object.assign(meter, outer);
  }
}
