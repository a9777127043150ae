// Python evaluates every operand once, from left to right, and only then uses any. These keep to that.
import type { Context } from "./context.ts";
import { after, isInert, isStable, type Value } from "./ir.ts";

/** Evaluates the values in turn, and then lets `use` read them in any order. */
export function evaluateFirst(cx: Context, values: Value[], use: (values: Value[]) => Value): Value {
  const shared = values.map((value) => cx.share(value));
  return after(
    shared.map(([first]) => first).filter((first) => !isStable(first)),
    use(shared.map(([, again]) => again)),
  );
}

/** Makes a call whose arguments are `bound`, and still evaluates them in the order that they were `written`. */
export function inWrittenOrder(cx: Context, written: Value[], bound: Value[], call: (args: Value[]) => Value): Value {
  const ordered = written.filter((value) => !isStable(value));
  const places = new Map(ordered.map((value, position) => [value, position]));
  const keepsOrder = bound.filter((value) => places.has(value)).every((value, position) => value === ordered[position]);
  if (keepsOrder || written.every(isInert)) return call(bound);
  return evaluateFirst(cx, ordered, (held) => call(bound.map((value) => held[places.get(value) ?? -1] ?? value)));
}

/** Makes a call with a check of its callee, which comes after the arguments since one of them may raise. */
export function checkedCall(cx: Context, check: Value, args: Value[], call: (args: Value[]) => Value): Value {
  const last = args.findLastIndex((value) => !isInert(value));
  if (last < 0) return after([check], call(args));
  const [first, again] = cx.share(args[last]);
  return call(args.with(last, after([first, check], again)));
}
