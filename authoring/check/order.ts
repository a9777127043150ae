// The findings as a reader wants them: the worst first, and one line for all that only matters to other engines.
import type { Finding, Severity } from "./finding.ts";

const RANKS: Record<Severity, number> = { error: 0, warning: 1, note: 2 };
const PORTABILITY_RULES = ["python-method", "python-literal"];

export const isAboutPortability = ({ rule }: Pick<Finding, "rule">): boolean => PORTABILITY_RULES.includes(rule);

/** Findings of one severity keep the order of the source. */
export const worstFirst = (findings: Finding[]): Finding[] =>
  findings.toSorted((one, other) => RANKS[one.severity] - RANKS[other.severity]);

/** Replaces the findings about portability with one note, which ends with how to see them. */
export function withPortabilityFolded(findings: Finding[], howToList: string): Finding[] {
  const folded = findings.filter(isAboutPortability);
  if (!folded.length) return findings;
  const places = folded.length === 1 ? "1 place uses" : `${folded.length} places use`;
  const message = `${places} Python's methods or spellings, which other engines may lack. ${howToList}`;
  return [...findings.filter((one) => !isAboutPortability(one)), { ...folded[0], severity: "note", message }];
}
