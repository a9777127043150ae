// The documented differences from Python. A case that falls under one is counted apart.
import { PyObject } from "../../runtime/values/kinds.ts";
import type { Outcome } from "../outcome.ts";

interface Evidence {
  source: string;
  /** Python's text, or its error and message. */
  python: string;
  /** The same of ours. */
  chatc: string;
  /** Whether we print an object for which Python has an address, whatever then becomes of that text. */
  printsAddress: boolean;
}

/** For a case in which chatc agrees with Python once Jinja stops folding constants. */
export const FOLDING = "a quirk of Jinja's constant folding";

const KNOWN: Record<string, (evidence: Evidence) => boolean> = {
  "Python prints a memory address": ({ python, printsAddress }) =>
    printsAddress || /\bat(\s|%20|\+)0x[0-9a-f]{6}/i.test(python),
  "complex numbers": ({ source, python }) => source.includes("**") && /\dj\b/.test(python),
  "sets, from the difference of dict views": ({ source }) =>
    /\.(keys|items)\(\)\)* - | - \(*\S+\.(keys|items)\(\)/.test(source),
  "names that start with two underscores": ({ source, chatc }) =>
    /\.__/.test(source) && chatc.includes("Can't look inside"),
  "Markup as a keyword's name": ({ source, python }) => source.includes("(**") && python.includes("{Markup("),
  "a lone surrogate matches half of a pair": ({ source }) =>
    /\\ud[89a-f]\w\w['"]/i.test(source) &&
    /\bin\b|split|find|index|count|replace|partition|with\(|fix\(|strip/.test(source),
  "over one of chatc's limits": ({ chatc }) => chatc.startsWith("limit error: "),
  "Python runs out of time or memory": ({ python }) => /^failed error: (Timeout|Memory|Recursion)Error/.test(python),
  "Jinja's compiler trips over a variable in the filter of a block set": ({ python }) =>
    python.startsWith("failed error: AssertionError: Tried to resolve a name"),
};

function spell(outcome: Outcome): string {
  return "text" in outcome ? outcome.text : `${outcome.error} error: ${outcome.message}`;
}

/** The objects with an address are those with no `repr` of their own, so one is lent to them for a run. */
function printsAddress(render: () => void): boolean {
  let prints = false;
  PyObject.prototype.repr = function (this: PyObject): string {
    prints = true;
    return `<${this.type}>`;
  };
  try {
    render();
  } finally {
    delete PyObject.prototype.repr;
  }
  return prints;
}

/** `render` runs the case again, with the runtime of this source tree. */
export function knownDifference(
  source: string,
  expected: Outcome,
  actual: Outcome,
  render: () => void,
): string | undefined {
  if ("error" in actual && actual.error === "crash") return undefined;
  const evidence = { source, python: spell(expected), chatc: spell(actual), printsAddress: printsAddress(render) };
  return Object.keys(KNOWN).find((name) => KNOWN[name](evidence));
}
