// The pieces of a prompt cost more than its characters, and a role between fixed texts would be three of them.
import { addend } from "../../runtime/operators.ts";
import { str } from "../../runtime/values/print.ts";
import type { Value } from "../lower/ir.ts";

/** The roles that get their surroundings joined while compiling. Any other is joined as it comes. */
export const USUAL_ROLES = ["user", "assistant"];
/** The same, where the code's size matters less. */
export const ALL_ROLES: string[] = [...USUAL_ROLES, "tool", "system"];

/** A string that is likely to be a role, with the fixed texts beside it. Only speed rests on the guess. */
export interface FramedRole {
  op: "role";
  before: string;
  role: Value;
  after: string;
}

export type Piece = Value | FramedRole;

function looksLikeRole(value: Value): boolean {
  if (value.op === "helper") return (value.helper === addend || value.helper === str) && looksLikeRole(value.args[0]);
  return value.op === "property" ? textOf(value.key) === "role" : value.op === "local" && value.local.hint === "role";
}

export function textOf(value: Piece | undefined): string {
  return value?.op === "literal" && typeof value.value === "string" ? value.value : "";
}

/** Groups the operands of a `+` on strings. */
export function frameRoles(operands: Value[]): Piece[] {
  const pieces: Piece[] = [];
  for (let index = 0; index < operands.length; index++) {
    const role = operands[index];
    const [before, after] = [textOf(pieces.at(-1)), textOf(operands[index + 1])];
    // The texts are repeated for each role, so long ones would swell a module.
    const isWorthIt = looksLikeRole(role) && before + after !== "" && (before + after).length < 100;
    if (isWorthIt && before) pieces.pop();
    if (isWorthIt && after) index++;
    pieces.push(isWorthIt ? { op: "role", before, role, after } : role);
  }
  return pieces;
}
