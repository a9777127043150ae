// What the call of a built-in comes down to, given what is known of its arguments. Each is faster, and most keep the
// general form out of a compiled module. Each keeps its operands in order, and drops only literals.
import { mapItems, mappedList, selectedList, selectItems } from "../../runtime/filters/higher-order.ts";
import { joinItems, orDefault, toList } from "../../runtime/filters/sequences.ts";
import { trim, trimSpace } from "../../runtime/filters/text.ts";
import { toJson } from "../../runtime/json/dump.ts";
import { defaultJson } from "../../runtime/json/write.ts";
import { get } from "../../runtime/methods/collections.ts";
import { endsWith, hasPrefix, hasSuffix, startsWith } from "../../runtime/methods/search.ts";
import { split, splitAt } from "../../runtime/methods/split.ts";
import type { Helper } from "../../runtime/signature.ts";
import { ENGINE_NEEDLE } from "../../runtime/values/find-text.ts";
import { ifUndefined } from "../../runtime/values/lookup.ts";
import { softStr } from "../../runtime/values/print.ts";
import { length } from "../../runtime/values/sequence.ts";
import { hasType, INDEX, inherited, LIST, STREAM, STRING, UNDEFINED, WHOLE_NUMBER } from "../analyze/types.ts";
import type { Expression } from "../syntax/ast.ts";
import type { Context } from "./context.ts";
import { choose, helper, isInert, type Literal, operate, property, type Value } from "./ir.ts";

type Call = Extract<Value, { op: "helper" }>;
type Shortcut = (call: Call, cx: Context, receiver?: Expression) => Value | false;

const areLiterals = (values: Value[], ...expected: Literal[]): boolean =>
  values.every((value, position) => value.op === "literal" && value.value === expected[position]);

function literalText(value: Value): string {
  return value.op === "literal" && typeof value.value === "string" ? value.value : "";
}

const isShortText = (value: Value): boolean => !!literalText(value) && literalText(value).length <= ENGINE_NEEDLE;

const literalAffix =
  (run: Helper): Shortcut =>
  (call) =>
    !!literalText(call.args[1]) &&
    areLiterals(call.args.slice(2), null, null) && { ...call, helper: run, args: call.args.slice(0, 2) };

/** On a plain object, which is its own view, `get` is a property read. Only inert operands may appear in both arms. */
function getOwn(call: Call, cx: Context, receiver?: Expression): Value | false {
  const [dict, key, fallback] = call.args;
  const name = literalText(key);
  if (receiver?.kind !== "name" || dict.op !== "local" || !isInert(fallback)) return false;
  if (!name || name in Object.prototype) return false;
  const view = cx.variables.view(dict, () => call.site as number, true);
  const found = helper(ifUndefined, [property(dict, key, call.type), fallback], call.type);
  return choose(operate(view, "===", dict), found, call);
}

const EAGER_FORMS = new Map<Helper, Helper>([
  [mapItems, mappedList],
  [selectItems, selectedList],
]);

/**
 * For a reader of all the items: `map`, `select` and their kin as a new list, with no generator. Each stage then ends
 * before the next starts, which shows only if reading an item can advance a generator or a `loop`.
 */
export function asEagerList(cx: Context, value: Value): Value {
  const run = value.op === "helper" && EAGER_FORMS.get(value.helper);
  if (!run) return value;
  const source = asEagerList(cx, value.args[0]);
  const { keepsStreams, keepsObjects } = cx.traits.effects;
  const isList = !(source.type & STREAM) || (source.op !== "helper" && !keepsStreams);
  if ((keepsStreams || keepsObjects) && !isList && !isPlainStage(source)) return value;
  return { ...value, helper: run, args: [withoutEmptyDefault(source), value.args[1]], type: LIST | inherited([value]) };
}

/** `value|default([])` as `value`, for a reader that finds no items in an undefined value. */
function withoutEmptyDefault(value: Value): Value {
  if (value.op !== "helper" || value.helper !== ifUndefined) return value;
  const [given, fallback] = value.args;
  return fallback.op === "array" && !fallback.items.length ? given : value;
}

/** Whether it is the eager form of an earlier stage, over items that are only data. */
function isPlainStage(value: Value): boolean {
  if (value.op !== "helper" || ![...EAGER_FORMS.values()].includes(value.helper)) return false;
  return !(value.args[0].type & STREAM) || isPlainStage(value.args[0]);
}

/** Each holds only for the types and literal arguments that it tests, and gives `false` for any others. */
const SHORTCUTS = new Map<Helper, Shortcut>([
  [softStr, ({ args: [value] }) => hasType(value, STRING) && value],
  [length, ({ args: [value] }) => hasType(value, LIST) && property(value, "length", INDEX)],
  [
    orDefault,
    ({ args: [value, fallback, whenFalse] }) =>
      areLiterals([whenFalse], false) &&
      helper(ifUndefined, [value, fallback], (value.type & ~UNDEFINED) | fallback.type),
  ],
  [
    toJson,
    (call) =>
      areLiterals(call.args.slice(1), false, null, null, false) && {
        ...call,
        helper: defaultJson,
        args: [call.args[0]],
      },
  ],
  [split, (call) => isShortText(call.args[1]) && hasType(call.args[2], WHOLE_NUMBER) && { ...call, helper: splitAt }],
  [trim, (call) => areLiterals(call.args.slice(1), null) && { ...call, helper: trimSpace, args: [call.args[0]] }],
  [startsWith, literalAffix(hasPrefix)],
  [endsWith, literalAffix(hasSuffix)],
  [get, getOwn],
  [toList, ({ args: [value] }, cx) => asEagerList(cx, value) !== value && asEagerList(cx, value)],
  [
    joinItems,
    // The items are then read before the other arguments are evaluated.
    (call, cx) =>
      call.args.slice(1).every(isInert) && { ...call, args: call.args.with(0, asEagerList(cx, call.args[0])) },
  ],
]);

export function withShortcut(cx: Context, call: Call, receiver?: Expression): Value {
  return SHORTCUTS.get(call.helper)?.(call, cx, receiver) || call;
}
