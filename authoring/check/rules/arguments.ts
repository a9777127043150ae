// A call's arguments that reach the prompt as JSON inside a JSON string.

import { callMessage } from "../../../chat/probe/calls.ts";
import { capabilitiesOf } from "../../../chat/probe/capabilities.ts";
import { ask } from "../../../chat/probe/content.ts";
import { KEYS } from "../../../chat/probe/words.ts";
import type { Request } from "../../../runtime/chat/request.ts";
import type { Diagnostic } from "../finding.ts";
import type { Subject } from "../subject.ts";
import { lastNameIn } from "../words.ts";

/** Each further encoding doubles the backslashes before the key's closing quote, and adds one. */
function timesEncoded(text: string): number {
  const escapes = new RegExp(`${KEYS[0]}(\\\\+)"`).exec(text)?.[1].length ?? 0;
  return Math.log2(escapes + 1) + 1;
}

/** Whether the template asks if arguments are a string, and so means to take them as one. */
const expectsText = ({ outline }: Subject): boolean =>
  outline.expressions.some(
    ({ node }) => node.kind === "test" && node.name === "string" && lastNameIn(node.value) === "arguments",
  );

/**
 * transformers documents arguments as a dict, and OpenAI's clients send JSON text. A template that prints both alike has
 * its own format, even if that is a quoted string.
 */
export function doubleEncodingDiagnostics(subject: Subject): Diagnostic[] {
  const prober = subject.withTools;
  const form = capabilitiesOf(prober).callForm;
  if (!form) return [];
  const [ofDict, ofText] = [false, true].map((asText) =>
    subject.request([ask(prober), callMessage({ ...form, asText })], {}, prober),
  );
  const timesIn = (request: Request): number => timesEncoded(subject.prompt(request));
  if (timesIn(ofDict) === timesIn(ofText)) return [];
  const isOfDict = timesIn(ofDict) > 1;
  const request = isOfDict ? ofDict : ofText;
  const at = subject.evaluations(request).find(({ text }) => timesEncoded(text) > 1)?.node.at;
  return [
    {
      at: at ?? subject.mention("arguments", "tool_calls") ?? 0,
      severity: isOfDict || expectsText(subject) ? "warning" : "note",
      rule: "double-encoding",
      message: isOfDict
        ? "A call's arguments are encoded as JSON twice, so the prompt has a quoted string in place of an object"
        : "Arguments that come as JSON text, as OpenAI's clients send them, are encoded again. Print a string as it is",
      request: subject.smallest(request, (one) => timesIn(one) > 1),
    },
  ];
}
