import { BACKENDS, type Backend } from "./backends.ts";
import type { Suite } from "./corpus.ts";
import { describeDifference } from "./difference.ts";
import { agrees, failureOf, type Outcome, outcomeOf } from "./outcome.ts";

export interface Miss {
  name: string;
  backend: Backend;
  expected: Outcome;
  actual: Outcome;
}

export interface Results {
  /** How many cases ran on each back end. */
  cases: number;
  misses: Miss[];
}

async function outcomesOn(backend: Backend, { definition, cases }: Suite): Promise<Outcome[]> {
  try {
    const template = await BACKENDS[backend](definition);
    return cases.map(({ input }) => outcomeOf(template, input));
  } catch (thrown) {
    return cases.map(() => failureOf(thrown));
  }
}

export async function runSuites(suites: Iterable<Suite>, backends: Backend[]): Promise<Results> {
  const results: Results = { cases: 0, misses: [] };
  for (const suite of suites) {
    results.cases += suite.cases.length;
    const outcomes = await Promise.all(backends.map((backend) => outcomesOn(backend, suite)));
    for (const [index, { name, expected }] of suite.cases.entries()) {
      for (const [column, backend] of backends.entries()) {
        const actual = outcomes[column][index];
        if (!agrees(expected, actual)) results.misses.push({ name, backend, expected, actual });
      }
    }
  }
  return results;
}

/** One paragraph a miss; back ends that miss a case in the same way share theirs. */
export function describeMisses(misses: Miss[]): string[] {
  const paragraphs = new Map<string, Backend[]>();
  for (const { name, backend, expected, actual } of misses) {
    const paragraph = [name, ...describeDifference(expected, actual)].join("\n  ");
    paragraphs.set(paragraph, [...(paragraphs.get(paragraph) ?? []), backend]);
  }
  return [...paragraphs].map(([paragraph, backends]) => `[${backends.join(", ")}] ${paragraph}`);
}
