import { describeDifference } from "../difference.ts";
import type { Outcome } from "../outcome.ts";
import { startReference } from "../python.ts";
import { type Comparison, type Compilers, compare } from "./compare.ts";
import { generate, type Sample } from "./generate.ts";
import { shrink } from "./shrink.ts";
import { descendantsOf } from "./tree.ts";

export interface SearchOptions {
  seed: number;
  cases: number;
  /** How many differences to shrink; any others are only counted. */
  shrink: number;
}

export interface Findings {
  /** Cases that Python rendered rather than failed. */
  rendered: number;
  /** The numbers of the cases that fall under each documented difference. */
  known: Map<string, number[]>;
  differences: number;
  /** Shrunk differences, alike ones together, the commonest first and the shortest of each first. */
  groups: Comparison[][];
}

/** Cases put to Python ahead of time, so that the two processes work at once. */
const CASES_IN_FLIGHT = 64;

function symptomOf({ expected, misses }: Comparison): string {
  const kind = (outcome: Outcome): string => ("text" in outcome ? "text" : outcome.error);
  return misses.length ? `${kind(expected)} ${kind(misses[0].actual)}` : "";
}

/** Differences are alike when they show the same symptom, and their outermost expression or statements are the same. */
function likenessOf({ tree }: Sample, comparison: Comparison): string {
  const parts = descendantsOf(tree).filter(({ form }) => form);
  const blocks = parts.filter(({ role, form }) => role === "statement" && !form?.startsWith("{{ $"));
  const culprits = blocks.length ? blocks : parts.filter(({ role }) => role === "expression").slice(0, 1);
  return [symptomOf(comparison), ...new Set(culprits.map(({ form }) => form).sort())].join("\n");
}

export async function search(options: SearchOptions, compilers: Compilers): Promise<Findings> {
  const reference = startReference();
  const findings: Findings = { rendered: 0, known: new Map(), differences: 0, groups: [] };
  const groups = new Map<string, Comparison[]>();
  const check = (sample: Sample): Promise<Comparison> => compare(sample, reference, compilers);

  async function examine(index: number): Promise<void> {
    const sample = generate(options.seed, index);
    const comparison = await check(sample);
    const { expected, known, misses } = comparison;
    if ("text" in expected) findings.rendered++;
    if (known)
      findings.known.set(
        known,
        [...(findings.known.get(known) ?? []), index].sort((a, b) => a - b),
      );
    if (!misses.length || ++findings.differences > options.shrink) return;
    const symptom = symptomOf(comparison);
    const smallest = await shrink(sample, async (smaller) => symptomOf(await check(smaller)) === symptom);
    const shrunk = await check(smallest);
    // Python's outcome can vary from run to run, as addresses do.
    const shown = shrunk.misses.length ? shrunk : comparison;
    const likeness = likenessOf(smallest, shown);
    groups.set(likeness, [...(groups.get(likeness) ?? []), shown]);
  }

  let next = 0;
  async function work(): Promise<void> {
    while (next < options.cases) await examine(next++);
  }
  try {
    await Promise.all(Array.from({ length: CASES_IN_FLIGHT }, work));
  } finally {
    reference.close();
  }
  findings.groups = [...groups.values()]
    .map((group) => group.sort((left, right) => left.source.length - right.source.length))
    .sort((left, right) => right.length - left.length);
  return findings;
}

export function describeGroup(group: Comparison[]): string {
  const [{ source, variables, expected, unoptimized, misses }] = group;
  const template = /[\p{C}\p{Zl}\xa0]|^ | $/u.test(source) ? JSON.stringify(source) : source;
  const heading = `${group.length}× [${misses.map(({ backend }) => backend).join(", ")}] ${template}`;
  const data = variables === "{}" ? [] : [`with    ${variables}`];
  const lines = describeDifference(expected, misses[0].actual);
  return [heading, ...data, ...lines, `unoptimized: ${JSON.stringify(unoptimized).slice(0, 200)}`].join("\n  ");
}
