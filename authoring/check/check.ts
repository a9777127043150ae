import { sharingBudget } from "../../chat/probe/budget.ts";
import { compileDefinition } from "../../compiler/compile.ts";
import type { PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { attempt } from "../../runtime/attempt.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { Definition, NamedSource } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import { type Diagnostic, type Finding, locateDiagnostics, reasonIn, type Severity } from "./finding.ts";
import { checkRuleNames, withoutIgnored } from "./ignore.ts";
import { outlineOf } from "./outline.ts";
import { behaviourDiagnostics, type Support, supportOf } from "./rules/behaviour.ts";
import { failureDiagnostics } from "./rules/failures.ts";
import { whitespaceDiagnostics } from "./rules/leaks.ts";
import { lossDiagnostics } from "./rules/losses.ts";
import { lostSetDiagnostics } from "./rules/lost-sets.ts";
import { maskDiagnostics } from "./rules/masks.ts";
import { nearMissDiagnostics } from "./rules/near-misses.ts";
import { RequestTrial } from "./rules/own-requests.ts";
import { portabilityDiagnostics } from "./rules/portability.ts";
import { printedValueDiagnostics } from "./rules/printed-values.ts";
import { readBackDiagnostics } from "./rules/read-back.ts";
import { tokenDiagnostics } from "./rules/tokens.ts";
import { endTokenDiagnostics, generationPromptDiagnostics } from "./rules/turns.ts";
import { unclosedTurnDiagnostics } from "./rules/unclosed-turns.ts";
import { variationDiagnostics } from "./rules/varied-requests.ts";
import { unusualRequests } from "./samples.ts";
import { Subject } from "./subject.ts";
import { isolateTemplate } from "./trial.ts";

export interface Report {
  name: string;
  file: string;
  /** Absent for a template that doesn't compile. */
  variables?: string[];
  /** Absent for one that renders no chat. */
  supports?: Support;
  findings: Finding[];
}

export interface CheckSettings {
  /** Whether the model's tokenizer puts a BOS token before any text. */
  tokenizerAddsBos?: boolean;
  tokenizer?: PromptTokenizer;
  requests?: Iterable<Request>;
  ignore?: readonly string[];
}

function findingOf(error: TemplateError, { file }: NamedSource, severity: Severity, rule: string, lead = ""): Finding {
  const { line = 1, column = 1 } = error;
  return { file, line, column, severity, rule, message: lead + reasonIn(error), fixable: false };
}

/** What only rendering shows. */
function renderingDiagnostics(
  subject: Subject,
  report: Report,
  { tokenizer, tokenizerAddsBos }: CheckSettings,
  known: Diagnostic[],
): Diagnostic[] {
  const { definition, prober, outline, samples } = subject;
  const slips = nearMissDiagnostics(subject, (text) => tokenizer?.vocabulary.idOf(text) !== undefined);
  const outcomes = samples.map((request) => subject.outcome(request));
  if (outcomes.every((outcome) => outcome instanceof TemplateError)) {
    // It may be waiting for a variable that no sample has, so this is no error.
    report.findings.push(
      findingOf(outcomes[0], definition.sources[0], "warning", "fails", "Fails on every sample chat: "),
    );
    return [...whitespaceDiagnostics(definition, outline, []), ...slips];
  }
  report.supports = supportOf(prober);
  const unknownTokens = tokenizer ? tokenDiagnostics(subject, tokenizer) : [];
  const losses = lossDiagnostics(subject);
  return [
    ...whitespaceDiagnostics(definition, outline, [...samples, ...unusualRequests(prober, outline.variables)]),
    ...printedValueDiagnostics(definition, outline, samples),
    ...behaviourDiagnostics(subject, report.supports, tokenizerAddsBos ?? false),
    ...slips.filter((slip) => !unknownTokens.some(({ at }) => at === slip.at)),
    ...unknownTokens,
    ...losses,
    ...variationDiagnostics(subject, [...known, ...losses]),
    ...unclosedTurnDiagnostics(subject),
    ...generationPromptDiagnostics(subject),
    ...endTokenDiagnostics(subject, tokenizer),
    ...maskDiagnostics(subject),
    ...lostSetDiagnostics(subject),
    ...readBackDiagnostics(subject),
  ];
}

function checkTemplate(isolated: Definition, options: CheckSettings, serves: (request: Request) => boolean): Report {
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
      sharingBudget(() => renderingDiagnostics(new Subject(isolated, template, outline), report, options, diagnostics)),
    );
    if (!options.requests) return;
    const trial = new RequestTrial(isolated, template, outline);
    let number = 0;
    for (const request of options.requests) {
      number++;
      if (serves(request)) trial.add(request, number);
    }
    diagnostics = diagnostics.concat(trial.diagnostics());
  });
  if (stop instanceof TemplateError && stop.kind === "request") throw stop;
  if (stop instanceof TemplateError) report.findings.push(findingOf(stop, named, "error", stop.kind));
  const located = locateDiagnostics(diagnostics, named);
  // A failure that a rule has already named needs no second line.
  const isNew = ({ line, column }: Finding): boolean =>
    !located.some((other) => other.severity === "error" && other.line === line && other.column === column);
  report.findings = withoutIgnored(
    [...report.findings.filter(isNew), ...located],
    named.source,
    options.ignore ?? [],
  ).sort((a, b) => a.line - b.line || a.column - b.column);
  return report;
}

/** A report for each of the definition's templates. */
export function check(definition: Definition, options: CheckSettings = {}): Report[] {
  checkRuleNames(options.ignore ?? []);
  const names = definition.sources.map(({ name }) => name);
  const nameFor = (request: Request): string =>
    fieldsOf(request).tools != null && names.includes("tool_use") ? "tool_use" : "default";
  return names.map((name, index) =>
    checkTemplate(
      isolateTemplate(definition, index),
      options,
      (request) => names.length === 1 || nameFor(request) === name,
    ),
  );
}
