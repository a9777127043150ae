// Answers that lose text because they hold a marker at which the template splits them.

import { capabilitiesOf } from "../../../chat/probe/capabilities.ts";
import { ask } from "../../../chat/probe/content.ts";
import { markersIn } from "../../../chat/probe/markers.ts";
import { answer } from "../../../chat/probe/messages.ts";
import { FOLLOW_UP, THOUGHT } from "../../../chat/probe/words.ts";
import { isMethodCall, literalText } from "../../../compiler/syntax/ast.ts";
import type { Message, Request } from "../../../runtime/chat/request.ts";
import type { Diagnostic } from "../finding.ts";
import { AFTER_MARKER, BEFORE_MARKER, type Subject } from "../subject.ts";

const CUTTING_METHOD = /^r?(split|partition|find|index)$/;
const MOST_MARKERS = 40;

/** What a template may split a text at. A separator that isn't written in place may be any of its markers. */
function separatorsOf({ outline, prober }: Subject): string[] {
  const separators = outline.expressions.flatMap(({ node }) => {
    if (!isMethodCall(node) || !CUTTING_METHOD.test(node.callee.name) || !node.args.positional.length) return [];
    return (
      literalText(node.args.positional[0]) ?? [...prober.markers, ...markersIn(`${prober.specialTokens.eos_token}`)]
    );
  });
  return [...new Set(separators)].slice(0, MOST_MARKERS);
}

/** Each answer speaks of the marker. With it, the words whose loss is a fault. */
function answersWith({ prober }: Subject, marker: string): [Message, words: string[]][] {
  const { inlineReasoning, reasoningField } = capabilitiesOf(prober);
  const words = [BEFORE_MARKER, AFTER_MARKER];
  const text = words.join(` ${marker} `);
  const closer = marker.trim();
  const opener = inlineReasoning.find((one) => one.closer === closer)?.openers.at(-1);
  const start = opener ?? (closer.startsWith("</") ? closer.replace("/", "") : "");
  const apart: [Message, string[]] = [{ ...answer(prober, text), [`${reasoningField}`]: THOUGHT }, words];
  return [
    // The text before a lone marker may be reasoning that the generation prompt opened, which is dropped by design.
    [answer(prober, text), [AFTER_MARKER]],
    [answer(prober, `${start}${THOUGHT}${marker}${text}`), words],
    ...(reasoningField ? [apart] : []),
  ];
}

function cutAt(subject: Subject, marker: string): Diagnostic | undefined {
  const { prober } = subject;
  for (const [message, words] of answersWith(subject, marker)) {
    for (const after of [[], [ask(prober, FOLLOW_UP)]]) {
      const request = subject.request([ask(prober), message, ...after]);
      const lostIn = (one: Request): string | undefined => {
        const prompt = subject.prompt(one);
        return [BEFORE_MARKER, AFTER_MARKER].some((word) => prompt.includes(word)) || prompt.includes(THOUGHT)
          ? words.find((word) => !prompt.includes(word))
          : undefined;
      };
      const lost = lostIn(request);
      if (!lost) continue;
      const kept = lost === BEFORE_MARKER ? AFTER_MARKER : BEFORE_MARKER;
      const all = subject.evaluations(request);
      // What comes before the text is first split has other business with it.
      const split = all.findIndex(
        ({ value }) =>
          Array.isArray(value) &&
          value.length > 1 &&
          value.some((piece) => typeof piece === "string" && piece.includes(lost)),
      );
      const seen = all.slice(Math.max(split, 0)).filter(({ text }) => !text.includes(lost));
      const cut = [kept, THOUGHT].map((word) => seen.find(({ text }) => text.includes(word))).find(Boolean);
      return {
        at: cut?.node.start ?? 0,
        severity: "warning",
        rule: "cuts-answer",
        message: `An answer that mentions ${JSON.stringify(marker)} loses the text ${lost === BEFORE_MARKER ? "before" : "after"} it`,
        request: subject.smallest(request, (one) => lostIn(one) === lost),
      };
    }
  }
  return undefined;
}

/** One finding is enough, since a template that cuts at several markers does so in one way. */
export function cutDiagnostics(subject: Subject): Diagnostic[] {
  for (const marker of separatorsOf(subject)) {
    const cut = cutAt(subject, marker);
    if (cut) return [cut];
  }
  return [];
}
