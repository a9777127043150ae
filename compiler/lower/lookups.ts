import {
  attribute,
  DICT_MUTATORS,
  element,
  field,
  item,
  METHOD_NAMES,
  NUMBER_FIELDS,
} from "../../runtime/values/lookup.ts";
import { slice, sliceFrom } from "../../runtime/values/sequence.ts";
import { DATA, hasType, INDEX, inherited, LIST, OTHER, STRING, WHOLE_NUMBER } from "../analyze/types.ts";
import { type Expression, type ExpressionOf, literalText } from "../syntax/ast.ts";
import type { Context } from "./context.ts";
import { lowerExpression } from "./expressions.ts";
import { choose, helper, literal, load, missing, operate, property, type Value } from "./ir.ts";

export const METHODS: ReadonlySet<string> = new Set(Object.values(METHOD_NAMES).flat());
/** For any other name, `.name` and `["name"]` are the same lookup. */
const PYTHON_ATTRIBUTES = new Set([...METHODS, ...DICT_MUTATORS, ...NUMBER_FIELDS]);

function lookUp(cx: Context, node: ExpressionOf<"attribute" | "item">, name: string): Value {
  const object = lowerExpression(cx, node.object);
  const type = DATA | inherited([object]);
  const site = (): number => cx.site(node.at, [node.object]);
  if (PYTHON_ATTRIBUTES.has(name) || !cx.options.optimized) {
    cx.cost += 4;
    return helper(node.kind === "item" ? item : attribute, [object, literal(name)], type, site());
  }
  // A plain property read would find what JavaScript's objects inherit.
  if (name in Object.prototype) return helper(field, [object, literal(name)], type, site());
  // A namespace's attribute can change at any call, so only a plain variable keeps its view.
  const keep = node.object.kind === "name" && !cx.variables.bindingOf(node.object)?.attributes;
  return property(cx.variables.view(object, site, keep), name, type);
}

export function lowerAttribute(cx: Context, node: ExpressionOf<"attribute">): Value {
  const binding = cx.variables.bindingOf(node.object);
  if (binding?.counters) return binding.counters(node.name);
  const local = binding?.attributes?.get(node.name);
  if (!binding || !local) return lookUp(cx, node, node.name);
  const value = load(local, cx.unknown);
  if (cx.variables.isKnownToExist(binding)) return value;
  return choose(operate(load(binding.local, OTHER), "===", missing), value, lookUp(cx, node, node.name));
}

export function lowerItem(cx: Context, node: ExpressionOf<"item">): Value {
  const name = literalText(node.key);
  if (name !== undefined) return lookUp(cx, node, name);
  const args = [lowerExpression(cx, node.object), lowerExpression(cx, node.key)];
  const site = cx.site(node.at, [node.object]);
  cx.cost += 2;
  // Only a string can name an attribute, so an integer needs no second look.
  return helper(hasType(args[1], WHOLE_NUMBER) ? element : item, args, DATA | inherited([args[0]]), site);
}

export function lowerSlice(cx: Context, node: ExpressionOf<"slice">): Value {
  const object = lowerExpression(cx, node.object);
  const bound = (part: Expression | undefined): Value => (part ? lowerExpression(cx, part) : literal(null));
  const bounds = [0, 1, 2].map((position) => bound(node.bounds[position]));
  const type =
    hasType(object, STRING) || hasType(object, LIST) ? object.type : STRING | LIST | OTHER | inherited([object]);
  cx.cost += 8;
  const site = cx.site(node.at, [node.object]);
  const isTail = hasType(bounds[0], INDEX) && !node.bounds[1] && !node.bounds[2] && cx.options.optimized;
  return isTail ? helper(sliceFrom, [object, bounds[0]], type, site) : helper(slice, [object, ...bounds], type, site);
}
