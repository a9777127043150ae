// One walk over a template, which lists what the rules look at.

import { findTraits } from "../../compiler/analyze/traits.ts";
import {
  childrenOf,
  type Expression,
  type Statement,
  type StatementOf,
  type Target,
} from "../../compiler/syntax/ast.ts";
import { parse } from "../../compiler/syntax/parse.ts";
import type { Limits } from "../../runtime/limits.ts";
import { assuming, certaintyOf, forgetting, type Known, knowing, type Overrides } from "./certainty.ts";

export interface Use {
  node: Expression;
  /** The expression that it is part of, or else its statement. */
  parent: Expression | Statement;
  known: Known;
}

export interface Text {
  node: StatementOf<"text">;
  previous?: Statement;
  /** Whether it is all that its block holds. */
  alone: boolean;
  /** Whether it goes to the prompt as it is, and not into a value that may be trimmed or dropped. */
  direct: boolean;
}

export interface Outline extends Overrides {
  source: string;
  /** Every expression, each before its parts. */
  uses: Use[];
  texts: Text[];
  /** The names that a `set` or a macro defines anywhere. */
  assigned: Set<string>;
  /** The names that it may read before it has assigned them. */
  unbound: Set<string>;
  makesMarkup: boolean;
}

const NOTHING: Known = new Map();

function namesIn(target: Target | undefined): string[] {
  return target?.kind === "tuple" ? target.items.flatMap(namesIn) : target?.kind === "name" ? [target.name] : [];
}

/** The names that a statement assigns in the scope where it stands. */
function assignedBy(node: Statement): string[] {
  if (node.kind === "if") return [...node.branches.flatMap(({ body }) => body), ...node.otherwise].flatMap(assignedBy);
  if (node.kind === "macro") return [node.name.name];
  return node.kind === "set" || node.kind === "capture" ? namesIn(node.target) : [];
}

function raises(node: Statement): boolean {
  const callee = node.kind === "print" && node.value.kind === "call" ? node.value.callee : undefined;
  return callee?.kind === "name" && callee.name === "raise_exception";
}

/** Those that it assigns on every path that goes on. */
function surelyAssignedBy(node: Statement): string[] {
  if (node.kind !== "if") return assignedBy(node);
  const [first = [], ...others] = [...node.branches.map(({ body }) => body), node.otherwise]
    .filter((body) => !body.some(raises))
    .map((body) => body.flatMap(surelyAssignedBy));
  return first.filter((name) => others.every((names) => names.includes(name)));
}

class Walker {
  readonly uses: Use[] = [];
  readonly texts: Text[] = [];
  readonly assigned = new Set<string>();
  readonly unbound = new Set<string>();
  private readonly bound = new Set<string>();
  private readonly seen = new Set<Statement[]>();

  constructor(private readonly overrides: Overrides) {}

  private expression(node: Expression | undefined, parent: Use["parent"], known: Known): void {
    if (!node) return;
    this.uses.push({ node, parent, known });
    if (node.kind === "name" && !this.bound.has(node.name)) this.unbound.add(node.name);
    for (const child of childrenOf(node)) {
      let inner = known;
      if (node.kind === "conditional" && child !== node.test)
        inner = assuming(known, node.test, child === node.yes, this.overrides);
      if (node.kind === "logical" && child === node.right)
        inner = assuming(known, node.left, node.operator === "and", this.overrides);
      this.expression(child, node, inner);
    }
  }

  /** `locals` are the names that the body's own statement binds for it. */
  body(statements: Statement[], before: Known, direct: boolean, locals: string[] = []): void {
    // A scoped block's body stands both in a macro and in place.
    if (this.seen.has(statements)) return;
    this.seen.add(statements);
    const added: string[] = [];
    const bind = (names: string[]): void => {
      for (const name of names) if (this.bound.size < this.bound.add(name).size) added.push(name);
    };
    bind(locals);
    const prints = !statements.some(raises);
    let known = before;
    for (const [index, node] of statements.entries()) {
      if (node.kind !== "text") this.statement(node, known, direct);
      else if (prints)
        this.texts.push({ node, previous: statements[index - 1], alone: statements.length === 1, direct });
      bind(surelyAssignedBy(node));
      const certainty = node.kind === "set" ? certaintyOf(node.value, known, this.overrides) : undefined;
      const names = assignedBy(node);
      for (const name of names) this.assigned.add(name);
      known = forgetting(known, names);
      if (node.kind === "set" && node.target.kind === "name") known = knowing(known, node.target.name, certainty);
    }
    for (const name of added) this.bound.delete(name);
  }

  private statement(node: Statement, known: Known, direct: boolean): void {
    switch (node.kind) {
      case "print":
      case "set":
        this.expression(node.value, node, known);
        break;
      case "if": {
        let rest = known;
        for (const { test, body } of node.branches) {
          this.expression(test, node, rest);
          this.body(body, assuming(rest, test, true, this.overrides), direct);
          rest = assuming(rest, test, false, this.overrides);
        }
        this.body(node.otherwise, rest, direct);
        break;
      }
      case "for": {
        const locals = ["loop", ...namesIn(node.target)];
        const inner = forgetting(known, locals);
        this.expression(node.items, node, known);
        this.expression(node.filter, node, inner);
        this.body(node.body, node.filter ? assuming(inner, node.filter, true, this.overrides) : inner, direct, locals);
        this.body(node.otherwise, inner, direct);
        break;
      }
      case "with":
        for (const [, value] of node.bindings) this.expression(value, node, known);
        this.body(
          node.body,
          NOTHING,
          direct,
          node.bindings.flatMap(([target]) => namesIn(target)),
        );
        break;
      case "capture":
        this.expression(node.value, node, NOTHING);
        this.body(node.body, known, false);
        break;
      case "callBlock":
      case "macro":
        if (node.kind === "callBlock") this.expression(node.call, node, known);
        for (const { fallback } of node.params) this.expression(fallback, node, NOTHING);
        this.body(
          node.body,
          NOTHING,
          false,
          node.params.map(({ name }) => name.name),
        );
        break;
      case "generation":
        this.body(node.body, known, direct);
    }
  }
}

export function outlineOf(source: string, limits: Limits, userFilters: string[]): Outline {
  const statements = parse(source, limits);
  const { storedKeys, makesMarkup } = findTraits(statements, limits);
  const walker = new Walker({ storedKeys, userFilters });
  walker.body(statements, NOTHING, true);
  const { uses, texts, assigned, unbound } = walker;
  return { source, storedKeys, userFilters, makesMarkup, uses, texts, assigned, unbound };
}
