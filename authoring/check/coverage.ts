// Which of a template's expressions a request reaches.

import { bodiesOf, type Expression, raisesException, type Statement } from "../../compiler/syntax/ast.ts";
import { attempt } from "../../runtime/attempt.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import { Callable } from "../../runtime/extensions.ts";
import { truthy } from "../../runtime/values/compare.ts";
import { applyEdits, insert } from "./edits.ts";
import { type Diagnostic, excerpt } from "./finding.ts";
import { MARK } from "./marks.ts";
import type { Outline } from "./outline.ts";
import { withSource } from "./trial.ts";

/** For each expression that was evaluated, by its place in the list, the truths that it had. */
type Truths = Map<number, Set<boolean>>;

/** Gives a function that renders a request, and adds to `truths` what it met. */
export function reachOf(definition: Definition, nodes: Expression[]): (request: Request, truths?: Truths) => Truths {
  let met: Truths;
  const mark = new Callable(([index, value]) => {
    met.set(index as number, (met.get(index as number) ?? new Set<boolean>()).add(truthy(value)));
    return value;
  });
  const edits = nodes.flatMap((node, index) => [insert(node.start, ` ${MARK}(${index}, (`), insert(node.end, "))")]);
  const source = applyEdits(definition.sources[0].source, edits);
  const limits = { ...definition.limits, sourceLength: source.length };
  const copy = attempt(() =>
    withSource({ ...definition, limits, globals: { ...definition.globals, [MARK]: mark } }, source),
  );
  return (request, truths = new Map()) => {
    met = truths;
    if ("apply" in copy) attempt(() => copy.apply(request));
    return truths;
  };
}

const testsIn = (body: Statement[]): Expression[] =>
  body.flatMap((node) => [
    ...(node.kind === "if" ? node.branches.map(({ test }) => test) : []),
    ...bodiesOf(node).flatMap(testsIn),
  ]);

/** Counts the branches that requests take. One that only raises an error is not expected to be taken. */
export class Coverage {
  readonly #outline: Outline;
  readonly #inline: Expression[];
  readonly #places: Map<Expression, number>;
  readonly #reach: ReturnType<typeof reachOf>;
  readonly #truths: Truths = new Map();

  constructor(definition: Definition, outline: Outline) {
    this.#outline = outline;
    this.#inline = outline.expressions.flatMap(({ node }) => (node.kind === "conditional" ? node.test : []));
    const tests = [...testsIn(outline.statements), ...this.#inline];
    this.#places = new Map(tests.map((test, index) => [test, index]));
    this.#reach = reachOf(definition, tests);
  }

  add(request: Request): void {
    this.#reach(request, this.#truths);
  }

  /** A branch inside one that wasn't reached is not listed too. */
  diagnostics(): Diagnostic[] {
    const inline = this.#outline.expressions.flatMap(({ node }) => {
      if (node.kind !== "conditional" || !this.#truthsOf(node.test)) return [];
      return [true, ...(node.no ? [false] : [])].flatMap((truth) => this.#unless(node.test, truth, node.test.start));
    });
    return [...this.#unreachedIn(this.#outline.statements), ...inline];
  }

  #truthsOf(test: Expression): Set<boolean> | undefined {
    return this.#truths.get(this.#places.get(test) as number);
  }

  #unless(test: Expression, truth: boolean, at: number): Diagnostic[] {
    if (this.#truthsOf(test)?.has(truth)) return [];
    const message = `No request reaches the branch where \`${excerpt(this.#outline.source, test)}\` is ${truth}`;
    return [{ at, severity: "note", rule: "unreached", message }];
  }

  #unreachedIn(body: Statement[]): Diagnostic[] {
    return body.flatMap((node) => {
      if (node.kind !== "if") return bodiesOf(node).flatMap((inner) => this.#unreachedIn(inner));
      return bodiesOf(node).flatMap((inner, index) => {
        if (!inner.length || inner.some(raisesException)) return [];
        const [isElse, { test }] = [
          index === node.branches.length,
          node.branches[Math.min(index, node.branches.length - 1)],
        ];
        const missed = this.#unless(test, !isElse, isElse ? inner[0].at : test.start);
        return missed.length ? missed : this.#unreachedIn(inner);
      });
    });
  }
}
