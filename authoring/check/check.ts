import { sharingBudget } from "../../chat/probe/budget.ts";
import { attempt } from "../../chat/probe/outcome.ts";
import { proberOf } from "../../chat/probe/prober.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import type { Definition, NamedSource, Template } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { behaviourDiagnostics, type Support, supportOf } from "./behaviour.ts";
import { failureDiagnostics } from "./failures.ts";
import { type Diagnostic, type Finding, locateDiagnostics, type Severity } from "./finding.ts";
import { whitespaceDiagnostics } from "./leaks.ts";
import { type Outline, outlineOf } from "./outline.ts";
import { portabilityDiagnostics } from "./portability.ts";
import { printedValueDiagnostics } from "./printed-values.ts";
import { ordinaryRequests, unusualRequests } from "./samples.ts";
import { isolateTemplate, outcomeOf } from "./trial.ts";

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
function renderingDiagnostics(
  isolated: Definition,
  template: Template,
  outline: Outline,
  report: Report,
  options: CheckOptions,
): Diagnostic[] {
  const prober = proberOf(template, undefined, false);
  const ordinary = ordinaryRequests(prober);
  const outcomes = ordinary.map((request) => outcomeOf(template, request));
  if (outcomes.every((outcome) => outcome instanceof TemplateError)) {
    // It may be waiting for a variable that no sample has, so this is no error.
    report.findings.push(
      findingOf(outcomes[0], isolated.sources[0], "warning", "fails", "Fails on every sample chat: "),
    );
    return whitespaceDiagnostics(isolated, outline, []);
  }
  report.supports = supportOf(prober);
  return [
    ...whitespaceDiagnostics(isolated, outline, [...ordinary, ...unusualRequests(prober, outline.variables)]),
    ...printedValueDiagnostics(isolated, outline, ordinary),
    ...behaviourDiagnostics(prober, outline, report.supports, options.tokenizerAddsBos ?? false),
  ];
}

function checkTemplate(isolated: Definition, options: CheckOptions): Report {
  const [named] = isolated.sources;
  const report: Report = {
    name: named.name,
    file: named.file,
    variables: undefined,
    supports: undefined,
    findings: [],
  };
  let diagnostics: Diagnostic[] = [];
  const stop = attempt(() => {
    const outline = outlineOf(isolated);
    const template = attempt(() => compileDefinition(isolated));
    if (!(template instanceof TemplateError)) report.variables = outline.variables;
    diagnostics = [
      ...failureDiagnostics(outline, report.variables ?? [], Object.keys(isolated.globals ?? {})),
      ...portabilityDiagnostics(outline),
    ];
    if (template instanceof TemplateError) throw template;
    diagnostics = diagnostics.concat(
      sharingBudget(() => renderingDiagnostics(isolated, template, outline, report, options)),
    );
  });
  if (stop instanceof TemplateError && stop.kind === "request") throw stop;
  if (stop instanceof TemplateError) report.findings.push(findingOf(stop, named, "error", stop.kind));
  const located = locateDiagnostics(diagnostics, named);
  // A failure that a rule has already named needs no second line.
  const isNew = ({ line, column }: Finding): boolean =>
    !located.some((other) => other.severity === "error" && other.line === line && other.column === column);
  report.findings = [...report.findings.filter(isNew), ...located].sort(
    (a, b) => a.line - b.line || a.column - b.column,
  );
  return report;
}

/** A report for each of the definition's templates. */
export function check(definition: Definition, options: CheckOptions = {}): Report[] {
  return definition.sources.map((_, index) => checkTemplate(isolateTemplate(definition, index), options));
}
