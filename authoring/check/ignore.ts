// Turning rules off, by name or by a comment in the template.
import { suggestion } from "../../compiler/suggest.ts";
import { badRequest } from "../../runtime/chat/request.ts";
import type { Finding } from "./finding.ts";

export const RULES: readonly string[] = `syntax limit fails unknown-filter unknown-test unknown-method unknown-function
  mutation drops-content crashes null-content near-miss generation-prompt prompt-mismatch end-token unknown-token
  loop-scope unreadable-call double-bos rewrites-history whitespace python-method python-value python-literal request
  unreached mask drops-schema missing-header cuts-answer double-encoding empty-reasoning empty-field unclosed-turn`.split(
  /\s+/,
);

const COMMENT = /\{#[-+]?\s*chatc-ignore(-file)?\b([\w\s,-]*)/g;

export function checkRuleNames(names: readonly string[]): void {
  for (const name of names) {
    if (!RULES.includes(name))
      badRequest(`No rule is named "${name}"${suggestion(name, [...RULES]) || `. There are ${RULES.join(", ")}`}`);
  }
}

/** A comment covers its own line, or the next if it stands alone. One that names no rule covers them all. */
export function withoutIgnored(findings: Finding[], source: string, ignored: readonly string[]): Finding[] {
  const covered = new Set(ignored);
  for (const [index, line] of source.includes("chatc-ignore") ? source.split(/\r\n?|\n/).entries() : []) {
    for (const [, isForFile, names] of line.matchAll(COMMENT)) {
      const place = isForFile ? "" : `${index + (/^\s*\{#[^#]*#\}\s*$/.test(line) ? 2 : 1)} `;
      for (const rule of names.match(/\w+(?:-\w+)*/g) ?? RULES) covered.add(place + rule);
    }
  }
  return findings.filter(
    ({ rule, line }) => rule === "syntax" || (!covered.has(rule) && !covered.has(`${line} ${rule}`)),
  );
}
