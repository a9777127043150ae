import { parseJson, type Request, type Template } from "../../chat/index.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import { definitionOf } from "../corpus.ts";
import { agrees, failureOf, type Input, type Outcome, outcomeOf } from "../outcome.ts";
import type { Reference } from "../python.ts";
import type { Sample } from "./generate.ts";
import { FOLDING, knownDifference } from "./known.ts";
import { sourceOf } from "./tree.ts";
import { compileUnoptimized } from "./unoptimized.ts";

/** What is compared with Python, by name. */
export type Compilers = Record<string, (definition: Definition) => Template>;

export interface Comparison {
  source: string;
  /** The variables as JSON. */
  variables: string;
  expected: Outcome;
  unoptimized: Outcome;
  /** The back ends that differ from Python for no documented reason, or from unoptimized code for any. */
  misses: { backend: string; actual: Outcome }[];
  known?: string;
}

function attempt(compile: Compilers[string], source: string, input: Input): Outcome {
  try {
    return outcomeOf(compile(definitionOf("case", source)), input);
  } catch (thrown) {
    return failureOf(thrown);
  }
}

/** The two forms spend different amounts of work, and word their own errors differently. */
function isSameOutcome(unoptimized: Outcome, actual: Outcome): boolean {
  return (
    [unoptimized, actual].some((outcome) => "error" in outcome && outcome.error === "limit") ||
    agrees(unoptimized, actual)
  );
}

export async function compare(sample: Sample, reference: Reference, compilers: Compilers): Promise<Comparison> {
  const source = sourceOf(sample.tree);
  const members = Object.entries(sample.data).map(([name, json]) => `"${name}": ${json}`);
  const variables = `{${members.join(", ")}}`;
  const values = parseJson(variables) as Request;
  const input: Input = "messages" in sample.data ? { request: values } : { variables: values };
  const expected = await reference.ask({ template: source, ...input });
  const renderUnoptimized = (): Outcome => attempt(compileUnoptimized, source, input);
  const unoptimized = renderUnoptimized();
  const comparison: Comparison = { source, variables, expected, unoptimized, misses: [] };
  const outcomes = Object.entries(compilers).map(([name, compile]) => [name, attempt(compile, source, input)] as const);
  for (const [backend, actual] of [...outcomes, ["unoptimized", unoptimized] as const]) {
    if (!isSameOutcome(unoptimized, actual)) comparison.misses.push({ backend, actual });
    else if (!agrees(expected, actual)) {
      const unfolded = await reference.ask({ template: source, ...input, unfolded: true });
      const known = agrees(unfolded, actual) ? FOLDING : knownDifference(source, expected, actual, renderUnoptimized);
      if (known) comparison.known = known;
      else comparison.misses.push({ backend, actual });
    }
  }
  return comparison;
}
