import type { Change } from "../authoring/diff/changes.ts";
import type { Cause, Difference } from "../authoring/diff/diff.ts";
import { stringifyJson } from "../runtime/json/dump.ts";

/** How much of what both prompts have is shown on each side of a change. */
const CONTEXT = 40;
const LONGEST_CHANGE = 400;

const visible = (text: string): string => JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"');
const cut = (text: string, most: number): string =>
  text.length > most + 1 ? `${text.slice(0, most / 2)}…${text.slice(-most / 2)}` : text;

function marked(side: "a" | "b", changes: Change[]): string {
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

function lineFor(side: "a" | "b", { changes, ...cause }: Cause): string {
  const outcome = cause[side];
  if ("error" in outcome) return `fails: ${visible(outcome.error)}`;
  return changes ? marked(side, changes) : visible(cut(outcome.text, LONGEST_CHANGE));
}

function linesFor(cause: Cause): string[] {
  const { changes, maskChanges } = cause;
  const [a, b] = [lineFor("a", cause), lineFor("b", cause)];
  const prompts = changes?.every((run) => run.in === "both") ? [`Both: ${a}`] : [`A: ${a}`, `B: ${b}`];
  if (!maskChanges) return prompts;
  return [...prompts, `A trains: ${marked("a", maskChanges)}`, `B trains: ${marked("b", maskChanges)}`];
}

export function describeDifference(difference: Difference, [a, b]: string[], asJson = false): string {
  const { requests, differing, causes } = difference;
  if (asJson) return `${stringifyJson(difference, false)}\n`;
  if (!differing) return `No difference in ${requests} requests\n`;
  const sections = causes.map(
    (cause, index) =>
      `${index + 1}. In ${cause.count} of the requests. The smallest:\n   ${stringifyJson(cause.request, false)}\n` +
      linesFor(cause)
        .map((line) => `   ${line}\n`)
        .join(""),
  );
  return [`A is ${a}, and B is ${b}. They differ in ${differing} of ${requests} requests.\n`, ...sections].join("\n");
}
