import { asNamespace, assignAttribute, rejectNamespace } from "../../runtime/values/namespace.ts";
import { unpack } from "../../runtime/values/sequence.ts";
import { DATA, inherited, LIST, OTHER, UNDEFINED } from "../analyze/types.ts";
import type { ExpressionOf, Name, StatementOf, Target } from "../syntax/ast.ts";
import { checkUnhidden } from "./calls.ts";
import type { Context } from "./context.ts";
import { lowerExpression } from "./expressions.ts";
import { assign, helper, type Local, literal, load, missing, operate, property, type Value } from "./ir.ts";
import type { Binding, ParameterBindings } from "./variables.ts";

/** Jinja checks that each attribute to be set belongs to a namespace before it evaluates the value. */
export function checkNamespaces(cx: Context, target: Target): void {
  if (target.kind === "tuple") for (const item of target.items) checkNamespaces(cx, item);
  if (target.kind !== "attribute") return;
  const binding = cx.variables.bindingOf(target.object);
  if (binding?.attributes && cx.variables.isKnownToExist(binding)) return;
  const site = cx.site(target.start, [target.object]);
  if (!binding?.attributes) cx.run(helper(asNamespace, [cx.variables.read(target.object)], OTHER, site));
  else {
    const value = load(binding.local, OTHER);
    cx.run(operate(operate(value, "===", missing), "||", helper(rejectNamespace, [value], OTHER, site)));
  }
}

/** `parameters` has the bindings, where the target names the parameters of a frame. */
export function assignTo(cx: Context, target: Target, value: Value, parameters?: ParameterBindings): void {
  cx.cost++;
  if (target.kind === "name") {
    cx.variables.store((parameters?.[target.name] ?? cx.variables.bindingOf(target)) as Binding, value);
  } else if (target.kind === "tuple") {
    const items = cx.hold(helper(unpack, [value, literal(target.items.length)], LIST, cx.site(target.start)), "items");
    for (const [position, item] of target.items.entries()) {
      assignTo(cx, item, property(items, literal(position), DATA | inherited([value])), parameters);
    }
  } else {
    const local = cx.variables.bindingOf(target.object)?.attributes?.get(target.name);
    const args = (): Value[] => [lowerExpression(cx, target.object), literal(target.name), value];
    cx.cost += local ? 0 : 8;
    cx.run(
      local ? assign(local, value) : helper(assignAttribute, args(), UNDEFINED, cx.site(target.start, [target.object])),
    );
  }
}

/** A namespace as plain locals, which serve where nothing else can refer to it: see `namespaceFields`. */
function makeNamespace(
  cx: Context,
  binding: Binding,
  attributes: Map<string, Local>,
  { callee, args }: ExpressionOf<"call">,
): void {
  // The values may read the namespace that this one replaces, so none is stored until all are evaluated.
  const evaluate = (value: Value): Value => (value.op === "literal" ? value : cx.hold(value));
  const values = new Map(args.keywords.map(([name, value]) => [name, evaluate(lowerExpression(cx, value))]));
  cx.run(checkUnhidden(cx, callee, (callee as Name).name));
  for (const [name, local] of attributes) cx.run(assign(local, values.get(name) ?? literal(undefined)));
  cx.run(assign(binding.local, missing));
  cx.variables.markExisting(binding);
  cx.cost += attributes.size;
}

export function lowerSet(cx: Context, { target, value }: StatementOf<"set">): void {
  const binding = cx.variables.bindingOf(target);
  if (binding?.attributes) makeNamespace(cx, binding, binding.attributes, value as ExpressionOf<"call">);
  else {
    checkNamespaces(cx, target);
    assignTo(cx, target, lowerExpression(cx, value));
  }
}
