// Tries each variation of a request that the template handles, and finds the condition that treats it otherwise.

import { sampleCall } from "../../../chat/probe/calls.ts";
import { ask } from "../../../chat/probe/content.ts";
import { KEYS } from "../../../chat/probe/words.ts";
import type { Request } from "../../../runtime/chat/request.ts";
import { TemplateError } from "../../../runtime/errors.ts";
import { truthy } from "../../../runtime/values/compare.ts";
import { str } from "../../../runtime/values/print.ts";
import { rawText } from "../../../runtime/values/text.ts";
import { type Diagnostic, offsetOf, reasonIn } from "../finding.ts";
import type { Subject } from "../subject.ts";
import type { Evaluation } from "../watch.ts";
import { type Variation, variationsFor } from "./variations.ts";

const withoutSpace = (text: string): string => text.replace(/\s/g, "");
const showsList = (prompt: string, word: string): boolean => prompt.includes(`'text': '${word}`);

/** The outermost `{{ … }}` that gave out a word. */
const printerOf = (evaluations: Evaluation[], word: string): number | undefined =>
  evaluations.findLast(({ parent, value }) => parent.kind === "print" && rawText(str(value)).includes(word))?.node
    .start;

/** For each condition, whether it held, failed or did both. */
function verdictsIn(evaluations: Evaluation[]): Map<Evaluation["node"], number> {
  const verdicts = new Map<Evaluation["node"], number>();
  for (const { node, parent, value } of evaluations)
    if (parent.kind === "if") verdicts.set(node, (verdicts.get(node) ?? 0) | (truthy(value) ? 1 : 2));
  return verdicts;
}

/** A condition that the two requests decide differently: the last before the part is printed, or an empty field's first. */
function placeOfFault(subject: Subject, { usual, varied, word, key, isEmpty }: Variation): number {
  const runs = [usual, varied].map((request) => subject.evaluations(request));
  const [before, after] = runs.map(verdictsIn);
  const [printed, misprinted] = runs.map((evaluations) => printerOf(evaluations, word));
  if (!isEmpty && misprinted !== undefined) return misprinted;
  const places = [...after]
    .filter(([node, verdict]) => before.has(node) && before.get(node) !== verdict)
    .filter(([{ start, end }]) => subject.outline.source.slice(start, end).includes(key))
    .map(([{ start }]) => start)
    .sort((a, b) => a - b);
  const nearest = isEmpty ? places[0] : places.findLast((at) => at < (printed ?? Infinity));
  return nearest ?? printed ?? subject.mention(key) ?? 0;
}

/** What is wrong with the varied request's prompt, as a rule and the rest of a sentence. */
function flawIn(
  prompt: string,
  usual: string,
  { word, isEmpty, isOptional }: Variation,
): [rule: string, how: string] | undefined {
  if (!prompt.includes(word))
    return isEmpty ? ["empty-field", "loses its text"] : ["drops-content", "never reaches the prompt"];
  if (!isOptional && showsList(prompt, word))
    return ["drops-content", "is printed as a Python list, in place of its text"];
  if (!isEmpty || withoutSpace(prompt).length <= withoutSpace(usual).length) return undefined;
  return ["empty-field", "is printed as if that field held something"];
}

function faultIn(subject: Subject, variation: Variation): Diagnostic | undefined {
  const { what, varied, word, isOptional } = variation;
  const usual = subject.prompt(variation.usual);
  if (!usual.includes(word) || showsList(usual, word)) return undefined;
  const outcome = subject.outcome(varied);
  if (outcome instanceof TemplateError) {
    // A template that refuses a chat in its own words has lost nothing in silence.
    if (outcome.kind === "raised" || isOptional) return undefined;
    const failsAlike = (one: Request): boolean => Object(subject.outcome(one)).report === outcome.report;
    return {
      at: offsetOf(outcome, subject.outline.source),
      severity: "warning",
      rule: variation.isEmpty ? "empty-field" : "crashes",
      message: `${what} makes the template fail: ${reasonIn(outcome)}`,
      request: subject.smallest(varied, failsAlike),
    };
  }
  const [rule, how] = flawIn(outcome, usual, variation) ?? [];
  if (!rule) return undefined;
  // Cutting the request must not take away what the template needs to print the part at all.
  const shows = (one: Request): boolean => {
    const [prompt, other] = [one, { ...one, messages: variation.usual.messages }].map((each) => subject.prompt(each));
    return !!prompt && other.includes(word) && flawIn(prompt, other, variation)?.[0] === rule;
  };
  const request = subject.smallest(varied, shows);
  return { at: placeOfFault(subject, variation), severity: "warning", rule, message: `${what} ${how}`, request };
}

/** In a format that is Python, None is right. One that spells `true` as JSON does should spell `null` so too. */
function nullArgument(subject: Subject): Diagnostic[] {
  const prober = subject.withTools;
  const [ofTrue, ofNull] = [true, null].map((value) =>
    subject.request([ask(prober), sampleCall(prober, [{ [KEYS[0]]: value }])], {}, prober),
  );
  const spelling = (request: Request): string | undefined =>
    /true|True|None/.exec(subject.prompt(request).split(KEYS[0]).at(-1) as string)?.[0];
  if (spelling(ofNull) !== "None" || spelling(ofTrue) !== "true") return [];
  const at = subject.placeOf(ofNull, (text) => text.indexOf("None", text.lastIndexOf(KEYS[0])));
  return [
    {
      at: at ?? subject.mention("arguments") ?? 0,
      severity: "warning",
      rule: "empty-field",
      message: 'An argument that is null is printed as "None", in a format that has "true" as JSON does',
      request: subject.smallest(ofNull, (one) => spelling(one) === "None"),
    },
  ];
}

/** `known` are the faults found so far, whose failures a variation may only meet again. */
export function variationDiagnostics(subject: Subject, known: Diagnostic[]): Diagnostic[] {
  const faults: Diagnostic[] = [];
  for (const series of variationsFor(subject)) {
    for (const variation of series) {
      const fault = faultIn(subject, variation);
      if (!fault) continue;
      const isTold = ({ at, rule, severity, message }: Diagnostic): boolean =>
        message.startsWith(variation.what) || (at === fault.at && (rule === "crashes" || severity === "error"));
      if (![...known, ...faults].some(isTold)) faults.push(fault);
      break;
    }
  }
  return [...faults, ...nullArgument(subject)];
}
