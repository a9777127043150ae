// A call that can't be parsed from the text that the template makes of it can't be parsed from a model's reply either.

import { renderTurn, sampleCall } from "../../../chat/probe/calls.ts";
import { capabilitiesOf } from "../../../chat/probe/capabilities.ts";
import { ask } from "../../../chat/probe/content.ts";
import { KEYS, NAMES, VALUES } from "../../../chat/probe/words.ts";
import { formatOf } from "../../../chat/reply/reply.ts";
import type { Diagnostic } from "../finding.ts";
import { inPlainWords, type Subject } from "../subject.ts";

function startsWithJson(text: string): boolean {
  return [...text.matchAll(/\}/g)].slice(0, 20).some(({ index }) => {
    try {
      return Boolean(JSON.parse(text.slice(0, index + 1)));
    } catch {
      return false;
    }
  });
}

function faultOf(subject: Subject, printed: string, values: object): string | undefined {
  const name = printed.lastIndexOf(`"${NAMES[0]}`);
  const start = printed.lastIndexOf("{", name);
  const opensObject = name >= 0 && /^\{\s*"\w+"\s*:[^{}]*$/.test(printed.slice(start, name));
  if (opensObject && !startsWithJson(printed.slice(start))) return "it looks like JSON, and isn't";
  if (!Object.keys(values).every((key) => printed.includes(key))) return "its arguments' names are left out";
  const request = subject.request([ask(subject.withTools)], {}, subject.withTools);
  return formatOf(subject.template, request).calls ? undefined : "nothing marks where it and its parts start and end";
}

export function readBackDiagnostics(subject: Subject): Diagnostic[] {
  const prober = subject.withTools;
  const values = { [KEYS[0]]: VALUES[0], [KEYS[1]]: VALUES[1] };
  const call = sampleCall(prober, [values]);
  const printed = capabilitiesOf(prober).callForm && renderTurn(prober, [call]);
  const fault = printed && faultOf(subject, printed, values);
  if (!fault) return [];
  const request = [subject.prober, prober]
    .map((one) => subject.request([ask(prober), call], {}, one))
    .find((one) => String(subject.outcome(one)).endsWith(printed));
  const at =
    (request && subject.placeOf(request, (text) => text.lastIndexOf(NAMES[0]) - 1)) ?? subject.mention("tool_calls");
  const message = `A call as it is printed can't be read back: ${fault}`;
  return [
    { at: at ?? 0, severity: "warning", rule: "unreadable-call", message, request: request && inPlainWords(request) },
  ];
}
