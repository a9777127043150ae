// The small form that both back ends translate. It has JavaScript's meaning, and knows nothing of Jinja.
import type { Site } from "../../runtime/errors.ts";
import type { Helper } from "../../runtime/signature.ts";
import { BOOLEAN, inherited, LIST, OTHER, type Type, typeOfLiteral } from "../analyze/types.ts";

export type Literal = string | number | bigint | boolean | null | undefined;
export type Operator = "+" | "-" | "*" | "%" | "===" | "!==" | "<" | "<=" | ">" | ">=" | "&&" | "||" | "??";

export interface Local {
  /** What it holds. This may be a template's text, so it is no identifier. */
  hint: string;
  owner: Func;
  /** Its place among its owner's locals. */
  slot: number;
  /** It holds a namespace's attribute, which a call may change in the middle of an expression. */
  isAttribute?: boolean;
}

export interface Func {
  parent?: Func;
  /** The first `arity` of these are the parameters; the rest start undefined. */
  locals: Local[];
  arity: number;
  body: Step[];
  result: Value;
}

export type Value = { type: Type } & (
  | { op: "literal"; value: Literal }
  | { op: "missing" }
  | { op: "local"; local: Local }
  | { op: "assign"; local: Local; value: Value }
  /** `site` is where to blame a failure. It takes effect once the arguments are evaluated. */
  | { op: "helper"; helper: Helper; args: Value[]; site?: number }
  | { op: "invoke"; callee: Value; args: Value[]; site: number }
  | { op: "property"; object: Value; key: Value }
  | { op: "array"; items: Value[] }
  /** Groups to the left. */
  | { op: "operator"; operator: Operator; operands: Value[] }
  | { op: "not"; operand: Value }
  | { op: "isString"; operand: Value }
  | { op: "choose"; test: Value; yes: Value; no: Value }
  | { op: "sequence"; items: Value[] }
  | { op: "function"; func: Func }
);

export type Step =
  | { op: "do"; value: Value }
  | { op: "if"; test: Value; yes: Step[]; no: Step[] }
  | { op: "loop"; test: Value; next?: Value; body: Step[] }
  | { op: "break" }
  | { op: "continue" };

export interface Program {
  /** Takes the variables and their defaults, and returns the text. */
  main: Func;
  sites: Site[];
  /** The variables that the template reads from a request. */
  variables: string[];
}

export const missing: Value = { op: "missing", type: OTHER };

export function literal(value: Literal): Value {
  return { op: "literal", value, type: typeOfLiteral(value) };
}

export function load(local: Local, type: Type): Value {
  return { op: "local", local, type };
}

export function assign(local: Local, value: Value): Value {
  return { op: "assign", local, value, type: value.type };
}

export function helper(run: Helper, args: Value[], type: Type, site?: number): Value {
  return { op: "helper", helper: run, args, site, type };
}

export function property(object: Value, key: Value | string, type: Type): Value {
  return { op: "property", object, key: typeof key === "string" ? literal(key) : key, type };
}

export function array(items: Value[]): Value {
  return { op: "array", items, type: LIST | inherited(items) };
}

export function operate(left: Value, operator: Operator, right: Value, type: Type = BOOLEAN): Value {
  return { op: "operator", operator, operands: [left, right], type };
}

export function not(operand: Value): Value {
  if (operand.op === "operator" && operand.operands.length === 2 && /^[=!]==$/.test(operand.operator)) {
    return { ...operand, operator: operand.operator === "===" ? "!==" : "===" };
  }
  return { op: "not", operand, type: BOOLEAN };
}

export function choose(test: Value, yes: Value, no: Value): Value {
  return { op: "choose", test, yes, no, type: yes.type | no.type };
}

export function after(effects: Value[], value: Value): Value {
  return effects.length ? { op: "sequence", items: [...effects, value], type: value.type } : value;
}

/** Whether evaluating it does nothing and can't fail. */
export function isInert(value: Value): boolean {
  return value.op === "literal" || value.op === "local" || value.op === "missing";
}

/** Whether it is inert, and gives the same at any point of an expression. Only such a value may be moved or read twice. */
export function isStable(value: Value): boolean {
  return isInert(value) && !(value.op === "local" && value.local.isAttribute);
}
