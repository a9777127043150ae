// One walk over a template, which lists what the rules look at.

import { findScopes, type Scopes } from "../../compiler/analyze/scopes.ts";
import { findTraits } from "../../compiler/analyze/traits.ts";
import { located } from "../../compiler/refusal.ts";
import {
  childrenOf,
  type Expression,
  raisesException,
  type Statement,
  type StatementOf,
} from "../../compiler/syntax/ast.ts";
import { parse } from "../../compiler/syntax/parse.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import { DEFAULT_LIMITS } from "../../runtime/limits.ts";
import {
  assuming,
  type Certainties,
  certaintyOf,
  type Overrides,
  withCertainty,
  withoutVariables,
} from "./certainty.ts";

export interface ExpressionInContext<Node = Expression> {
  node: Node;
  /** The expression that it is part of, or else its statement. */
  parent: Expression | Statement;
  certainties: Certainties;
}

export interface TextInContext {
  node: StatementOf<"text">;
  previous?: Statement;
  /** Whether it is all that its block holds. */
  isWholeBody: boolean;
  /** Whether it goes to the prompt as it is, and not into a value that may be trimmed or dropped. */
  printsDirectly: boolean;
}

export interface Outline extends Overrides {
  source: string;
  statements: Statement[];
  /** Every expression, each before its parts. */
  expressions: ExpressionInContext[];
  texts: TextInContext[];
  /** The names that a `set` or a macro defines anywhere. */
  assigned: Set<string>;
  /** The variables that it reads from a request. */
  variables: string[];
  makesMarkup: boolean;
}

const NOTHING_CERTAIN: Certainties = new Map();

class OutlineWalker {
  readonly expressions: ExpressionInContext[] = [];
  readonly texts: TextInContext[] = [];

  constructor(
    private readonly scopes: Scopes,
    private readonly overrides: Overrides,
  ) {}

  private expression(
    node: Expression | undefined,
    parent: ExpressionInContext["parent"],
    certainties: Certainties,
  ): void {
    if (!node) return;
    this.expressions.push({ node, parent, certainties });
    for (const child of childrenOf(node)) {
      let inner = certainties;
      if (node.kind === "conditional" && child !== node.test)
        inner = assuming(certainties, node.test, child === node.yes, this.overrides);
      if (node.kind === "logical" && child === node.right)
        inner = assuming(certainties, node.left, node.operator === "and", this.overrides);
      this.expression(child, node, inner);
    }
  }

  body(statements: Statement[], before: Certainties, printsDirectly: boolean): void {
    const prints = !statements.some(raisesException);
    let certainties = before;
    for (const [index, node] of statements.entries()) {
      if (node.kind !== "text") this.statement(node, certainties, printsDirectly);
      else if (prints)
        this.texts.push({
          node,
          previous: statements[index - 1],
          isWholeBody: statements.length === 1,
          printsDirectly,
        });
      const certainty = node.kind === "set" ? certaintyOf(node.value, certainties, this.overrides) : undefined;
      certainties = withoutVariables(certainties, [...(this.scopes.assignments.get(node) ?? [])]);
      if (node.kind === "set" && node.target.kind === "name")
        certainties = withCertainty(certainties, node.target.name, certainty);
    }
  }

  private statement(node: Statement, certainties: Certainties, printsDirectly: boolean): void {
    switch (node.kind) {
      case "print":
      case "set":
        this.expression(node.value, node, certainties);
        break;
      case "if": {
        let rest = certainties;
        for (const { test, body } of node.branches) {
          this.expression(test, node, rest);
          this.body(body, assuming(rest, test, true, this.overrides), printsDirectly);
          rest = assuming(rest, test, false, this.overrides);
        }
        this.body(node.otherwise, rest, printsDirectly);
        break;
      }
      case "for": {
        const parameters = [...this.scopes.frameOf(node.body).values()].filter(({ entry }) => entry === "parameter");
        const inner = withoutVariables(
          certainties,
          parameters.map(({ name }) => name),
        );
        this.expression(node.items, node, certainties);
        this.expression(node.filter, node, inner);
        this.body(node.body, node.filter ? assuming(inner, node.filter, true, this.overrides) : inner, printsDirectly);
        this.body(node.otherwise, inner, printsDirectly);
        break;
      }
      case "with":
        for (const [, value] of node.bindings) this.expression(value, node, certainties);
        this.body(node.body, NOTHING_CERTAIN, printsDirectly);
        break;
      case "capture":
        this.expression(node.value, node, NOTHING_CERTAIN);
        this.body(node.body, certainties, false);
        break;
      case "callBlock":
      case "macro":
        if (node.kind === "callBlock") this.expression(node.call, node, certainties);
        for (const { fallback } of node.params) this.expression(fallback, node, NOTHING_CERTAIN);
        this.body(node.body, NOTHING_CERTAIN, false);
        break;
      case "generation":
        this.body(node.body, certainties, printsDirectly);
    }
  }
}

/** The outline of a definition's first template. */
export function outlineOf({ sources: [named], limits: given, filters = {}, globals = {} }: Definition): Outline {
  return located(named, () => {
    const limits = { ...DEFAULT_LIMITS, ...given };
    const statements = parse(named.source, limits);
    const traits = findTraits(statements, limits);
    const scopes = findScopes(statements, traits);
    const overrides = { storedKeys: traits.storedKeys, userFilters: Object.keys(filters) };
    const walker = new OutlineWalker(scopes, overrides);
    walker.body(statements, NOTHING_CERTAIN, true);
    return {
      ...overrides,
      source: named.source,
      statements,
      expressions: walker.expressions,
      texts: walker.texts,
      assigned: new Set([...scopes.assignments.values()].flatMap((names) => [...names])),
      variables: scopes.requestVariables(Object.keys(globals)),
      makesMarkup: traits.makesMarkup,
    };
  });
}
