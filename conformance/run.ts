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

/** Their modules are bundled in one build. */
const SUITES_AT_ONCE = 48;

async function outcomesOn(backend: Backend, { definition, cases }: Suite): Promise<Outcome[]> {
  try {
    const template = await BACKENDS[backend](definition);
    return cases.map(({ input }) => outcomeOf(template, input));
  } catch (thrown) {
    return cases.map(() => failureOf(thrown));
  }
}

async function missesIn(suite: Suite, backends: Backend[]): Promise<Miss[]> {
  const outcomes = await Promise.all(backends.map((backend) => outcomesOn(backend, suite)));
  return suite.cases.flatMap(({ name, expected }, index) =>
    backends.flatMap((backend, column) => {
      const actual = outcomes[column][index];
      return agrees(expected, actual) ? [] : { name, backend, expected, actual };
    }),
  );
}

export async function runSuites(suites: Iterable<Suite>, backends: Backend[]): Promise<Results> {
  const results: Results = { cases: 0, misses: [] };
  for (const waiting = [...suites]; waiting.length; ) {
    const some = waiting.splice(0, SUITES_AT_ONCE);
    for (const { cases } of some) results.cases += cases.length;
    results.misses.push(...(await Promise.all(some.map((suite) => missesIn(suite, backends)))).flat());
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
