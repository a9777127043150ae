import { blockOutput } from "../../runtime/values/print.ts";
import { BOOLEAN } from "../analyze/types.ts";
import { refuse } from "../refusal.ts";
import { literalText, type Statement, type StatementOf } from "../syntax/ast.ts";
import { assignTo, checkNamespaces, lowerSet } from "./assignments.ts";
import type { Context } from "./context.ts";
import { lowerCondition, lowerExpression, lowerText } from "./expressions.ts";
import { assign, helper, literal, load } from "./ir.ts";
import { lowerFor } from "./loops.ts";
import { lowerCallBlock, lowerGeneration, lowerMacro } from "./macros.ts";

export function lowerBody(cx: Context, body: Statement[]): void {
  for (const statement of body) lowerStatement(cx, statement);
}

/** A body with a frame of its own and no parameters. */
export function lowerFrame(cx: Context, body: Statement[]): void {
  cx.variables.enter(body, false);
  cx.within({ underCondition: false }, () => lowerBody(cx, body));
}

/** A long `elif` chain is cut into runs of this many, so that nothing recurses once for each of its branches. */
const LONGEST_CHAIN = 32;

function lowerChain(cx: Context, branches: StatementOf<"if">["branches"], lowerOtherwise: () => void): void {
  const [first, ...rest] = branches;
  const lowerRest = rest.length ? (): void => lowerChain(cx, rest, lowerOtherwise) : lowerOtherwise;
  cx.branch(first.test.at, lowerCondition(cx, first.test), () => lowerBody(cx, first.body), lowerRest);
}

function lowerLongChain(cx: Context, { branches, otherwise, at }: StatementOf<"if">): void {
  const undecided = cx.local("undecided");
  const mark = (value: boolean): void => cx.run(assign(undecided, literal(value)));
  mark(true);
  for (let start = 0; start < branches.length; start += LONGEST_CHAIN) {
    cx.branch(at, load(undecided, BOOLEAN), () => {
      mark(false);
      lowerChain(cx, branches.slice(start, start + LONGEST_CHAIN), () => mark(true));
    });
  }
  cx.branch(at, load(undecided, BOOLEAN), () => lowerBody(cx, otherwise));
}

function lowerIf(cx: Context, node: StatementOf<"if">): void {
  if (node.branches.length > LONGEST_CHAIN) lowerLongChain(cx, node);
  else lowerChain(cx, node.branches, () => lowerBody(cx, node.otherwise));
}

function lowerCapture(cx: Context, { target, value, body, at }: StatementOf<"capture">): void {
  const captured = cx.capture(() => lowerFrame(cx, body));
  const result = cx.within({ captured, underCondition: false }, () => lowerExpression(cx, value));
  if (!target) cx.write(helper(blockOutput, [result], cx.text, cx.site(at)));
  else {
    checkNamespaces(cx, target);
    assignTo(cx, target, result);
  }
}

function lowerWith(cx: Context, { bindings, body }: StatementOf<"with">): void {
  const parameters = cx.variables.enter(body, false);
  for (const [target, value] of bindings) assignTo(cx, target, lowerExpression(cx, value), parameters);
  cx.within({ underCondition: false }, () => lowerBody(cx, body));
}

function lowerJump(cx: Context, { kind, at }: StatementOf<"break" | "continue">): void {
  if (!cx.surroundings.inLoop) refuse(`This ${kind} is outside a loop`, at);
  cx.add({ op: kind });
}

type Lowerers = { [K in Statement["kind"]]: (cx: Context, node: StatementOf<K>) => void };

function lowerStatement(cx: Context, node: Statement): void {
  (LOWERERS[node.kind] as (cx: Context, node: Statement) => void)(cx, node);
}

const LOWERERS: Lowerers = {
  text: (cx, { text }) => cx.write(literal(text)),
  // A printed string costs what text does, so that formatting a template doesn't change its code.
  print: (cx, { value }) =>
    cx.write(literalText(value) === undefined ? lowerText(cx, value) : literal(literalText(value))),
  if: (cx, node) => cx.within({ underCondition: true }, () => lowerIf(cx, node)),
  for: lowerFor,
  break: lowerJump,
  continue: lowerJump,
  set: lowerSet,
  capture: lowerCapture,
  with: lowerWith,
  macro: lowerMacro,
  callBlock: lowerCallBlock,
  generation: lowerGeneration,
};
