// One walk over a template, which lists what the rules look at.

import type { Limits } from "../../runtime/limits.ts";
import { survey } from "../analyze/survey.ts";
import { childrenOf, type Expression, type Statement, type StatementOf, type Target } from "../syntax/ast.ts";
import { parse } from "../syntax/parse.ts";
import { assuming, certaintyOf, type Doubts, forgetting, type Known, knowing } from "./known.ts";

export interface Use {
  node: Expression;
  /** The expression that it is part of, or else its statement. */
  parent: Expression | Statement;
  known: Known;
}

export interface Text {
  node: StatementOf<"text">;
  previous?: Statement;
  /** Whether it goes to the prompt as it is, and not into a value that may be trimmed or dropped. */
  direct: boolean;
}

export interface Outline extends Doubts {
  source: string;
  /** Every expression, each before its parts. */
  uses: Use[];
  texts: Text[];
  /** The names that a `set` or a macro defines anywhere. */
  assigned: Set<string>;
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

class Walker {
  readonly uses: Use[] = [];
  readonly texts: Text[] = [];
  readonly assigned = new Set<string>();
  private readonly seen = new Set<Statement[]>();

  constructor(private readonly doubts: Doubts) {}

  private expression(node: Expression | undefined, parent: Use["parent"], known: Known): void {
    if (!node) return;
    this.uses.push({ node, parent, known });
    for (const child of childrenOf(node)) {
      let inner = known;
      if (node.kind === "conditional" && child !== node.test)
        inner = assuming(known, node.test, child === node.yes, this.doubts);
      if (node.kind === "logical" && child === node.right)
        inner = assuming(known, node.left, node.operator === "and", this.doubts);
      this.expression(child, node, inner);
    }
  }

  body(statements: Statement[], before: Known, direct: boolean): void {
    // A scoped block's body stands both in a macro and in place.
    if (this.seen.has(statements)) return;
    this.seen.add(statements);
    let known = before;
    for (const [index, node] of statements.entries()) {
      if (node.kind === "text") this.texts.push({ node, previous: statements[index - 1], direct });
      else this.statement(node, known, direct);
      const certainty = node.kind === "set" ? certaintyOf(node.value, known, this.doubts) : undefined;
      const names = assignedBy(node);
      for (const name of names) this.assigned.add(name);
      known = forgetting(known, names);
      if (node.kind === "set" && node.target.kind === "name") known = knowing(known, node.target.name, certainty);
    }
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
          this.body(body, assuming(rest, test, true, this.doubts), direct);
          rest = assuming(rest, test, false, this.doubts);
        }
        this.body(node.otherwise, rest, direct);
        break;
      }
      case "for": {
        const inner = forgetting(known, ["loop", ...namesIn(node.target)]);
        this.expression(node.items, node, known);
        this.expression(node.filter, node, inner);
        this.body(node.body, node.filter ? assuming(inner, node.filter, true, this.doubts) : inner, direct);
        this.body(node.otherwise, inner, direct);
        break;
      }
      case "with":
        for (const [, value] of node.bindings) this.expression(value, node, known);
        this.body(node.body, NOTHING, direct);
        break;
      case "capture":
        this.expression(node.value, node, NOTHING);
        this.body(node.body, known, false);
        break;
      case "callBlock":
      case "macro":
        if (node.kind === "callBlock") this.expression(node.call, node, known);
        for (const { fallback } of node.params) this.expression(fallback, node, NOTHING);
        this.body(node.body, NOTHING, false);
        break;
      case "generation":
        this.body(node.body, known, direct);
    }
  }
}

export function outlineOf(source: string, limits: Limits, userFilters: string[]): Outline {
  const statements = parse(source, limits);
  const { storedKeys, makesMarkup } = survey(statements, limits);
  const walker = new Walker({ storedKeys, userFilters });
  walker.body(statements, NOTHING, true);
  const { uses, texts, assigned } = walker;
  return { source, storedKeys, userFilters, makesMarkup, uses, texts, assigned };
}
