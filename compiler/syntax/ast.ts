/** Offsets into the source: the whole expression, and the place that an error in it points at. */
export interface Span {
  start: number;
  end: number;
  at: number;
}

export type Arithmetic = "+" | "-" | "*" | "/" | "//" | "%" | "**";
export type Comparison = "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "not in";

export interface Arguments {
  positional: Expression[];
  keywords: [name: string, value: Expression][];
  spread?: Expression;
  spreadKeywords?: Expression;
}

export type ExpressionShape =
  | { kind: "constant"; value: string | number | bigint | boolean | null }
  | { kind: "float"; value: number }
  | { kind: "name"; name: string }
  /** The text of a `filter` or block `set`, which its filters start from. */
  | { kind: "captured" }
  | { kind: "list"; items: Expression[] }
  | { kind: "tuple"; items: Expression[] }
  | { kind: "dict"; pairs: [key: Expression, value: Expression][] }
  | { kind: "attribute"; object: Expression; name: string }
  | { kind: "item"; object: Expression; key: Expression }
  | { kind: "slice"; object: Expression; bounds: (Expression | undefined)[] }
  | { kind: "call"; callee: Expression; args: Arguments }
  | { kind: "filter"; value: Expression; name: string; args: Arguments }
  | { kind: "test"; value: Expression; name: string; args: Arguments }
  | { kind: "not"; operand: Expression }
  | { kind: "sign"; operator: "+" | "-"; operand: Expression }
  | { kind: "arithmetic"; operator: Arithmetic; left: Expression; right: Expression }
  | { kind: "logical"; operator: "and" | "or"; left: Expression; right: Expression }
  | { kind: "concat"; parts: Expression[] }
  | { kind: "compare"; first: Expression; links: { operator: Comparison; at: number; operand: Expression }[] }
  | { kind: "conditional"; test: Expression; yes: Expression; no?: Expression };

export type Expression = ExpressionShape & Span;
export type ExpressionOf<K extends Expression["kind"]> = Extract<Expression, { kind: K }>;
export type Name = ExpressionOf<"name">;
export type MethodCall = ExpressionOf<"call"> & { callee: ExpressionOf<"attribute"> };

/** What can be assigned to. An attribute belongs to a namespace. */
export type Target =
  Name | (Span & { kind: "attribute"; object: Name; name: string }) | (Span & { kind: "tuple"; items: Target[] });

export interface Parameter {
  name: Name;
  fallback?: Expression;
}

export type Statement = { at: number } & (
  | { kind: "text"; text: string }
  | { kind: "print"; value: Expression }
  | { kind: "if"; branches: { test: Expression; body: Statement[] }[]; otherwise: Statement[] }
  | {
      kind: "for";
      target: Target;
      items: Expression;
      filter?: Expression;
      recursive: boolean;
      body: Statement[];
      otherwise: Statement[];
    }
  | { kind: "break" }
  | { kind: "continue" }
  | { kind: "set"; target: Target; value: Expression }
  /** A block `set`, or without a target a `filter` block. */
  | { kind: "capture"; target?: Target; value: Expression; body: Statement[] }
  | { kind: "with"; bindings: [Target, Expression][]; body: Statement[]; isBlock?: true }
  | { kind: "macro"; name: Name; params: Parameter[]; body: Statement[]; isBlock?: true }
  | { kind: "callBlock"; call: ExpressionOf<"call">; params: Parameter[]; body: Statement[] }
  | { kind: "generation"; body: Statement[] }
);

export type StatementOf<K extends Statement["kind"]> = Extract<Statement, { kind: K }>;

export function argumentValues({ positional, keywords, spread, spreadKeywords }: Arguments): Expression[] {
  const values = [...positional, ...keywords.map(([, value]) => value), spread, spreadKeywords];
  return values.filter((value) => value !== undefined);
}

export function childrenOf(node: Expression): Expression[] {
  switch (node.kind) {
    case "list":
    case "tuple":
      return node.items;
    case "dict":
      return node.pairs.flat();
    case "attribute":
      return [node.object];
    case "item":
      return [node.object, node.key];
    case "slice":
      return [node.object, ...node.bounds.filter((bound) => bound !== undefined)];
    case "call":
      return [node.callee, ...argumentValues(node.args)];
    case "filter":
    case "test":
      return [node.value, ...argumentValues(node.args)];
    case "not":
    case "sign":
      return [node.operand];
    case "arithmetic":
    case "logical":
      return [node.left, node.right];
    case "concat":
      return node.parts;
    case "compare":
      return [node.first, ...node.links.map((link) => link.operand)];
    case "conditional":
      return node.no ? [node.test, node.yes, node.no] : [node.test, node.yes];
    default:
      return [];
  }
}

export function isMethodCall(node: Expression): node is MethodCall {
  return node.kind === "call" && node.callee.kind === "attribute";
}

/** The value of a string literal. */
export function literalText(node: Expression | undefined): string | undefined {
  return node?.kind === "constant" && typeof node.value === "string" ? node.value : undefined;
}

/** Whether the statement is `{{ raise_exception(…) }}`, after which nothing runs. */
export function raisesException(node: Statement): boolean {
  const callee = node.kind === "print" && node.value.kind === "call" ? node.value.callee : undefined;
  return callee?.kind === "name" && callee.name === "raise_exception";
}

/** The lists of statements that a statement holds. */
export function bodiesOf(node: Statement): Statement[][] {
  if (node.kind === "if") return [...node.branches.map(({ body }) => body), node.otherwise];
  if (node.kind === "for") return [node.body, node.otherwise];
  return "body" in node ? [node.body] : [];
}

export const hasGenerationTag = (node: Statement): boolean =>
  node.kind === "generation" || bodiesOf(node).flat().some(hasGenerationTag);
