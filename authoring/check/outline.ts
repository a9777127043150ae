// One walk over a template, which lists what the rules look at.

import { findScopes, type Scopes } from "../../compiler/analyze/scopes.ts";
import { findTraits } from "../../compiler/analyze/traits.ts";
import { located } from "../../compiler/refusal.ts";
import { childrenOf, type Expression, raisesException, type Statement, type StatementOf } from "../../compiler/syntax/ast.ts";
import { parse } from "../../compiler/syntax/parse.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import { DEFAULT_LIMITS } from "../../runtime/limits.ts";
import { assuming, certaintyOf, forgetting, type Known, knowing, type Overrides } from "./certainty.ts";

export interface Use<Node = Expression> {
  node: Node;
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
  /** The variables that it reads from a request. */
  variables: string[];
  makesMarkup: boolean;
}

const NOTHING: Known = new Map();

class Walker {
  readonly uses: Use[] = [];
  readonly texts: Text[] = [];

  constructor(private readonly scopes: Scopes, private readonly overrides: Overrides) {}

  private expression(node: Expression | undefined, parent: Use["parent"], known: Known): void {
    if (!node) return;
    this.uses.push({ node, parent, known });
    for (const child of childrenOf(node)) {
      let inner = known;
      if (node.kind === "conditional" && child !== node.test)
        inner = assuming(known, node.test, child === node.yes, this.overrides);
      if (node.kind === "logical" && child === node.right)
        inner = assuming(known, node.left, node.operator === "and", this.overrides);
      this.expression(child, node, inner);
    }
  }

  body(statements: Statement[], before: Known, direct: boolean): void {
    const prints = !statements.some(raisesException);
    let known = before;
    for (const [index, node] of statements.entries()) {
      if (node.kind !== "text") this.statement(node, known, direct);
      else if (prints)
        this.texts.push({ node, previous: statements[index - 1], alone: statements.length === 1, direct });
      const certainty = node.kind === "set" ? certaintyOf(node.value, known, this.overrides) : undefined;
      known = forgetting(known, [...(this.scopes.assignments.get(node) ?? [])]);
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
          this.body(body, assuming(rest, test, true, this.overrides), direct);
          rest = assuming(rest, test, false, this.overrides);
        }
        this.body(node.otherwise, rest, direct);
        break;
      }
      case "for": {
        const parameters = [...this.scopes.frameOf(node.body).values()].filter(({ entry }) => entry === "parameter");
        const inner = forgetting(known, parameters.map(({ name }) => name));
        this.expression(node.items, node, known);
        this.expression(node.filter, node, inner);
        this.body(node.body, node.filter ? assuming(inner, node.filter, true, this.overrides) : inner, direct);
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

/** The outline of a definition's first template. */
export function outlineOf({ sources: [named], limits: given, filters = {}, globals = {} }: Definition): Outline {
  return located(named, () => {
    const limits = { ...DEFAULT_LIMITS, ...given };
    const statements = parse(named.source, limits);
    const traits = findTraits(statements, limits);
    const scopes = findScopes(statements, traits);
    const overrides = { storedKeys: traits.storedKeys, userFilters: Object.keys(filters) };
    const walker = new Walker(scopes, overrides);
    walker.body(statements, NOTHING, true);
    return {
      ...overrides,
      source: named.source,
      uses: walker.uses,
      texts: walker.texts,
      assigned: new Set([...scopes.assignments.values()].flatMap((names) => [...names])),
      variables: scopes.requestVariables(Object.keys(globals)),
      makesMarkup: traits.makesMarkup,
    };
  });
}
