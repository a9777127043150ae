import { attempt } from "../../chat/probe/outcome.ts";
import { proberOf } from "../../chat/probe/prober.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import type { Definition, NamedSource, Template } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { behaviour, type Support, supportOf } from "./behaviour.ts";
import { failures } from "./failures.ts";
import { type Diagnostic, type Finding, place, type Severity } from "./finding.ts";
import { leaks } from "./leaks.ts";
import { type Outline, outlineOf } from "./outline.ts";
import { portability } from "./portability.ts";
import { printedValues } from "./printed-values.ts";
import { ordinaryRequests, unusualRequests } from "./samples.ts";
import { outcomeOf, singleOut } from "./trial.ts";

export interface Report {
  name: string;
  file: string;
  /** Absent for a template that doesn't compile. */
  variables?: string[];
  /** Absent for one that renders no chat. */
  supports?: Support;
  findings: Finding[];
}

export interface CheckOptions {
  /** Whether the model's tokenizer puts a BOS token before any text. */
  tokenizerAddsBos?: boolean;
}

function findingOf(error: TemplateError, { file }: NamedSource, severity: Severity, rule: string, lead = ""): Finding {
  const { line = 1, column = 1 } = error;
  const reason = error.line ? error.report.slice(`${error.file}:${line}:${column}: `.length) : error.report;
  return { file, line, column, severity, rule, message: lead + reason.split("\n")[0], fixable: false };
}

/** What only rendering shows. */
function tryOut(single: Definition, template: Template, outlined: Outline, report: Report, options: CheckOptions): Diagnostic[] {
  const prober = proberOf(template, undefined, false);
  const ordinary = ordinaryRequests(prober);
  const outcomes = ordinary.map((request) => outcomeOf(template, request));
  if (outcomes.every((outcome) => outcome instanceof TemplateError)) {
    // It may be waiting for a variable that no sample has, so this is no error.
    report.findings.push(findingOf(outcomes[0], single.sources[0], "warning", "fails", "Fails on every sample chat: "));
    return leaks(single, outlined, []);
  }
  report.supports = supportOf(prober);
  return [
    ...leaks(single, outlined, [...ordinary, ...unusualRequests(prober, outlined.variables)]),
    ...printedValues(single, outlined, ordinary),
    ...behaviour(prober, outlined, report.supports, options.tokenizerAddsBos ?? false),
  ];
}

function checkOne(single: Definition, options: CheckOptions): Report {
  const [named] = single.sources;
  const report: Report = {
    name: named.name,
    file: named.file,
    variables: undefined,
    supports: undefined,
    findings: [],
  };
  let diagnostics: Diagnostic[] = [];
  const stop = attempt(() => {
    const outlined = outlineOf(single);
    const template = attempt(() => compileDefinition(single));
    if (!(template instanceof TemplateError)) report.variables = outlined.variables;
    diagnostics = [
      ...failures(outlined, report.variables ?? [], Object.keys(single.globals ?? {})),
      ...portability(outlined),
    ];
    if (template instanceof TemplateError) throw template;
    diagnostics = diagnostics.concat(tryOut(single, template, outlined, report, options));
  });
  if (stop instanceof TemplateError && stop.kind === "request") throw stop;
  if (stop instanceof TemplateError) report.findings.push(findingOf(stop, named, "error", stop.kind));
  const placed = place(diagnostics, named);
  // A failure that a rule has already named needs no second line.
  const isNew = ({ line, column }: Finding): boolean =>
    !placed.some((other) => other.severity === "error" && other.line === line && other.column === column);
  report.findings = [...report.findings.filter(isNew), ...placed].sort(
    (a, b) => a.line - b.line || a.column - b.column,
  );
  return report;
}

/** A report for each of the definition's templates. */
export function check(definition: Definition, options: CheckOptions = {}): Report[] {
  return definition.sources.map((_, index) => checkOne(singleOut(definition, index), options));
}
