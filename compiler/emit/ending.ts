// The pieces of a prompt cost more than its characters, and a turn's fixed end nearly always meets a fixed start. So the
// commonest ending is held back until the next write, which has a copy of its own start with the ending before it.
import type { Func, Local, Step, Value } from "../lower/ir.ts";
import { frameRoles, type Piece, textOf } from "./roles.ts";

/** The ending is repeated for each write, and each start is repeated with it. */
export const LONGEST_REPEATED = 100;

export interface Ending {
  output: Local;
  text: string;
}

/** What an assignment adds to the end of `output`, if that is all it does. */
export function piecesWritten(value: Value, output: Local): Piece[] | undefined {
  if (value.op !== "assign" || value.local !== output) return undefined;
  const [first, ...rest] = value.value.op === "operator" && value.value.operator === "+" ? value.value.operands : [];
  return first?.op === "local" && first.local === output ? frameRoles(rest) : undefined;
}

/** The fixed text that ends the most writes in the function's outermost loops. Only speed rests on the choice. */
export function commonEnding({ body, result }: Func): Ending | undefined {
  if (result.op !== "local") return undefined;
  const output = result.local;
  const counts = new Map<string, number>();
  const count = (steps: Step[], loops: number): void => {
    for (const step of steps) {
      if (step.op === "loop" && !loops) count(step.body, 1);
      else if (step.op === "if") for (const arm of [step.yes, step.no]) count(arm, loops);
      else if (step.op === "do" && loops) {
        const text = textOf(piecesWritten(step.value, output)?.at(-1));
        if (text && text.length < LONGEST_REPEATED) counts.set(text, (counts.get(text) ?? 0) + 1);
      }
    }
  };
  count(body, 0);
  // Among equals the last wins, since that is where a turn ends.
  const [text] = [...counts].sort((left, right) => left[1] - right[1]).at(-1) ?? [];
  return text ? { output, text } : undefined;
}
