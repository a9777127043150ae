import type { Cause, Difference } from "../authoring/diff/diff.ts";
import { stringifyJson } from "../runtime/json/dump.ts";

/** How much of what both prompts have is shown on each side of a change. */
const CONTEXT = 40;
const LONGEST_CHANGE = 400;

const visible = (text: string): string => JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"');
const cut = (text: string, most: number): string =>
  text.length > most + 1 ? `${text.slice(0, most / 2)}…${text.slice(-most / 2)}` : text;

function lineFor(side: "a" | "b", { changes, ...cause }: Cause): string {
  const outcome = cause[side];
  if ("error" in outcome) return `fails: ${visible(outcome.error)}`;
  if (!changes) return visible(cut(outcome.text, LONGEST_CHANGE));
  const [open, close] = side === "a" ? ["[-", "-]"] : ["{+", "+}"];
  return changes
    .map(({ in: where, text }) =>
      where === "both"
        ? visible(cut(text, 2 * CONTEXT))
        : where === side
          ? open + visible(cut(text, LONGEST_CHANGE)) + close
          : "",
    )
    .join("");
}

export function describeDifference(difference: Difference, [a, b]: string[], asJson = false): string {
  const { requests, differing, causes } = difference;
  if (asJson) return `${stringifyJson(difference, false)}\n`;
  if (!differing) return `No difference in ${requests} requests\n`;
  const sections = causes.map(
    (cause, index) =>
      `${index + 1}. In ${cause.count} of the requests. The smallest:\n   ${stringifyJson(cause.request, false)}\n` +
      `   A: ${lineFor("a", cause)}\n   B: ${lineFor("b", cause)}\n`,
  );
  return [`A is ${a}, and B is ${b}. They differ in ${differing} of ${requests} requests.\n`, ...sections].join("\n");
}
