// In a format where one marker opens every turn and another closes it, a turn that is still open when the next begins.

import { sampleCall, sampleResult } from "../../../chat/probe/calls.ts";
import { capabilitiesOf } from "../../../chat/probe/capabilities.ts";
import { ask } from "../../../chat/probe/content.ts";
import { markersIn } from "../../../chat/probe/markers.ts";
import { answer, instruct } from "../../../chat/probe/messages.ts";
import { ANSWER, FOLLOW_UP, PREAMBLE, QUESTION } from "../../../chat/probe/words.ts";
import type { Request } from "../../../runtime/chat/request.ts";
import type { Diagnostic } from "../finding.ts";
import type { Subject } from "../subject.ts";

type Brackets = [opener: string, closer: string];

/** The two markers that stand between a question and its answer, if they also stand between that and the next question. */
function turnBrackets(subject: Subject): Brackets | undefined {
  const { prober } = subject;
  const prompt = subject.prompt(subject.request([ask(prober), answer(prober), ask(prober, FOLLOW_UP)]));
  const [, ...gaps] = prompt.split(new RegExp([QUESTION, ANSWER, FOLLOW_UP].join("|"))).map(markersIn);
  const [closer, opener] = gaps[0] ?? [];
  const isRegular = gaps.length === 3 && gaps[1][0] === closer && gaps[1][1] === opener && gaps[2][0] === closer;
  const areAdjacent = prompt.replace(/\s/g, "").includes(QUESTION + closer + opener);
  return isRegular && areAdjacent && opener !== closer ? [opener, closer] : undefined;
}

/**
 * Many formats end a call with a token of its own, such as <|call|>, which is spelt as the usual closer is. One that has
 * the name of an earlier marker closes that, and not the turn.
 */
function isClosed(turn: string, closer: string): boolean {
  if (turn.includes(closer)) return true;
  const [last = "", ...earlier] = markersIn(turn).reverse();
  const frameOf = (marker: string): string => marker.replace(/\w.*\w/, "");
  const nameOf = (marker: string): string => marker.replace(/\W/g, "");
  return (
    turn.trimEnd().endsWith(last) && frameOf(last) === frameOf(closer) && !earlier.map(nameOf).includes(nameOf(last))
  );
}

/** Where the first turn that isn't closed ends, or -1. */
function endOfOpenTurn(prompt: string, [opener, closer]: Brackets): number {
  const [head, ...turns] = prompt.split(opener);
  const index = turns.slice(0, -1).findIndex((turn) => !isClosed(turn, closer));
  return index < 0 ? -1 : [head, ...turns.slice(0, index + 1)].join(opener).length;
}

function chatsFor(subject: Subject): [what: string, request: Request][] {
  const { prober, withTools } = subject;
  const [system, question, followUp] = [instruct(prober), ask(prober), ask(prober, FOLLOW_UP)];
  const [call, result] = [sampleCall(withTools), sampleResult(withTools)];
  const { callForm, resultForms } = capabilitiesOf(withTools);
  const rounds = [
    [call, result, answer(prober)],
    [{ ...call, ...answer(prober, PREAMBLE) }, result, answer(prober)],
    [call, result],
  ];
  return [
    ["The system's turn", subject.request([system, question])],
    ["The turn before the first question", subject.request([question])],
    ["The turn that lists the tools", subject.request([question], {}, withTools)],
    ...(callForm && resultForms ? rounds : []).map((round): [string, Request] => [
      "A turn with a call or its result",
      subject.request([question, ...round, followUp], {}, withTools),
    ]),
  ];
}

export function unclosedTurnDiagnostics(subject: Subject): Diagnostic[] {
  const brackets = turnBrackets(subject);
  if (!brackets) return [];
  const shows = (request: Request): boolean => endOfOpenTurn(subject.prompt(request), brackets) >= 0;
  const [what, request] = chatsFor(subject).find(([, one]) => shows(one)) ?? [];
  if (!request) return [];
  const at =
    subject.placeOf(request, (text) => endOfOpenTurn(text, brackets) - 1) ??
    subject.placeOf(request, (text) => endOfOpenTurn(text, brackets));
  const message = `${what} isn't closed with ${brackets[1]} before the next ${brackets[0]}`;
  return [
    { at: at ?? 0, severity: "warning", rule: "unclosed-turn", message, request: subject.smallest(request, shows) },
  ];
}
