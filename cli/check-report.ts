import type { Report } from "../authoring/check/check.ts";
import type { Finding } from "../authoring/check/finding.ts";
import type { FixResult } from "../authoring/check/fix.ts";
import { isAboutPortability, withPortabilityFolded, worstFirst } from "../authoring/check/order.ts";
import type { Support } from "../authoring/check/rules/behaviour.ts";
import { stringifyJson } from "../runtime/json/dump.ts";
import { counted } from "./counted.ts";

const FEATURES: Record<keyof Support, string> = {
  system: "system role",
  tools: "tools",
  toolCalls: "tool calls",
  documents: "documents",
  images: "images",
  reasoning: "reasoning",
};
/** A warning or note that comes more often than this is said once. */
const MAX_REPEATS = 3;
const MAX_LINE_NUMBERS = 12;

function foldRepeats(findings: Finding[]): Finding[] {
  const groups = new Map<string, Finding[]>();
  for (const finding of findings) {
    const group = groups.get(finding.message) ?? [];
    groups.set(finding.message, group);
    group.push(finding);
  }
  return findings.flatMap((finding) => {
    const group = groups.get(finding.message) ?? [];
    if (finding.severity === "error" || group.length <= MAX_REPEATS) return [finding];
    if (finding !== group[0]) return [];
    const lines = [...new Set(group.slice(1).map(({ line }) => line))];
    const list = lines.slice(0, MAX_LINE_NUMBERS).join(", ") + (lines.length > MAX_LINE_NUMBERS ? ", …" : "");
    const more = `${group.length - 1} more, on line${lines.length > 1 ? "s" : ""} ${list}`;
    return [{ ...finding, message: `${finding.message} (${more})` }];
  });
}

function facts({ variables, supports }: Report): string[] {
  const features = (wanted: boolean): string =>
    Object.entries(FEATURES)
      .flatMap(([key, name]) => (supports?.[key as keyof Support] === wanted ? [name] : []))
      .join(", ");
  const [has, lacks] = [true, false].map(features);
  const support = has ? `Supports ${has}${lacks && `. Not: ${lacks}`}` : `Supports none of: ${lacks}`;
  return [...(variables ? [`Reads ${variables.join(", ") || "no variables"}`] : []), ...(supports ? [support] : [])];
}

function lineOf({ file, line, column, severity, message, rule, request }: Finding): string {
  const proof = request ? `  ${rule}, with ${stringifyJson(request, false)}\n` : "";
  return `${file}:${line}:${column}: ${severity}: ${message}\n${proof}`;
}

export function asLines(reports: Report[], listsPortability = false): string {
  const shown = (findings: Finding[]): Finding[] =>
    listsPortability ? findings : withPortabilityFolded(findings, "--portability lists them");
  return reports
    .flatMap((report) => [
      ...foldRepeats(worstFirst(shown(report.findings))).map(lineOf),
      ...facts(report).map((fact) => `${report.file}:1:1: note: ${fact}\n`),
    ])
    .join("");
}

export function asJson(reports: Report[]): string {
  const templates = reports.map(({ findings: _, ...template }) => template);
  return `${JSON.stringify({ templates, findings: reports.flatMap(({ findings }) => findings) }, null, 2)}\n`;
}

export function summaryOf(findings: Finding[], listsPortability = false): string {
  const listed = findings.filter((one) => listsPortability || !isAboutPortability(one));
  const counts = ["error", "warning"].map((kind) =>
    counted(listed.filter((one) => one.severity === kind).length, kind),
  );
  const fixable = findings.filter((one) => one.fixable).length;
  return counts.join(", ") + (fixable ? `; --fix can rewrite ${counted(fixable, "place")}` : "");
}

export function describeFix(file: string, { rewrites, requests, obstacle }: FixResult): string {
  if (rewrites) return `${file}: made ${counted(rewrites, "rewrite")}; ${requests} sample requests render as before`;
  return `${file}: left as it was: ${obstacle ?? "there is nothing that --fix can rewrite"}`;
}
