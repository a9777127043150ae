import { enterCall, leaveCall } from "../../runtime/limits.ts";
import { makeDict } from "../../runtime/values/dict.ts";
import { makeMacro } from "../../runtime/values/macro.ts";
import { blockOutput } from "../../runtime/values/print.ts";
import { markGenerated } from "../../runtime/values/traced-text.ts";
import { OTHER, UNDEFINED } from "../analyze/types.ts";
import type { Parameter, Statement, StatementOf } from "../syntax/ast.ts";
import { callValue } from "./calls.ts";
import type { Context } from "./context.ts";
import { lowerExpression, tupleOf } from "./expressions.ts";
import { array, assign, helper, type Local, literal, load, missing, operate, type Value } from "./ir.ts";
import { lowerBody } from "./statements.ts";
import type { Binding } from "./variables.ts";

type Callable = { params: Parameter[]; body: Statement[]; at: number };

/** A function that returns what `lower` writes, and counts towards the limit on call depth. */
export function defineWriter(cx: Context, at: number, names: string[], lower: (parameters: Local[]) => void): Value {
  return cx.within({ underCondition: false, inLoop: false }, () =>
    cx.define(at, names, (parameters) => {
      cx.run(helper(enterCall, [], UNDEFINED));
      return helper(leaveCall, [cx.capture(() => lower(parameters))], cx.text);
    }),
  );
}

function applyDefaults(cx: Context, params: Parameter[], bindings: Binding[]): void {
  for (const [position, { fallback }] of params.entries()) bindings[position].pending = !!fallback;
  for (const [position, { fallback }] of params.entries()) {
    const binding = bindings[position];
    if (!fallback) continue;
    const omitted = operate(load(binding.local, OTHER), "===", missing);
    cx.branch(fallback.at, omitted, () => cx.variables.store(binding, lowerExpression(cx, fallback)));
    binding.pending = false;
  }
}

function lowerFunction(cx: Context, { params, body, at }: Callable): Value {
  const names = [...params.map(({ name }) => name.name), ...(cx.traits.specials.get(body) ?? [])];
  return defineWriter(cx, at, names, (locals) => {
    const parameters = cx.variables.enter(body, true);
    const bindings = names.map((name, position) => Object.assign(parameters[name], { local: locals[position] }));
    applyDefaults(cx, params, bindings);
    lowerBody(cx, body);
  });
}

function macroValue(cx: Context, name: string | null, node: Callable): Value {
  const names = array(node.params.map((param) => literal(param.name.name)));
  const required = literal(node.params.filter((param) => !param.fallback).length);
  const specials = array((cx.traits.specials.get(node.body) ?? []).map(literal));
  return helper(
    makeMacro,
    [literal(name), names, required, specials, lowerFunction(cx, node)],
    OTHER,
    cx.site(node.at),
  );
}

export function lowerMacro(cx: Context, node: StatementOf<"macro">): void {
  const binding = cx.variables.bindingOf(node.name) as Binding;
  if (!binding.macro) cx.variables.store(binding, macroValue(cx, node.name.name, node));
  else {
    cx.variables.markExisting(binding);
    cx.run(assign(binding.local, lowerFunction(cx, node)));
  }
}

export function lowerCallBlock(cx: Context, node: StatementOf<"callBlock">): void {
  const result = callValue(cx, node.call, macroValue(cx, null, node));
  cx.write(helper(blockOutput, [result], cx.text, cx.site(node.at, [node.call])));
}

/** transformers makes this a call block, so its body has a macro's scope. It runs once, in place. */
export function lowerGeneration(cx: Context, { body }: StatementOf<"generation">): void {
  const lower = (): void =>
    cx.within({ underCondition: false, inLoop: false }, () => {
      for (const [name, binding] of Object.entries(cx.variables.enter(body, false))) {
        const empty = name === "kwargs" ? helper(makeDict, [array([])], OTHER) : tupleOf([]);
        cx.variables.store(binding, name === "caller" ? literal(undefined) : empty);
      }
      lowerBody(cx, body);
    });
  if (cx.options.traced) cx.write(helper(markGenerated, [cx.capture(lower)], cx.text));
  else lower();
}
