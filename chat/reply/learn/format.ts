// All that can stand around the parts of a reply, for one template.

import { beforeResult, renderTurn } from "../../probe/calls.ts";
import { ask } from "../../probe/content.ts";
import { fromEachMarker, leadingMarker, markersIn } from "../../probe/markers.ts";
import { answer } from "../../probe/messages.ts";
import type { Prober } from "../../probe/prober.ts";
import { ANSWER, FOLLOW_UP, KEYS } from "../../probe/words.ts";
import { chunksOf, endsWithUnits, sequenceOf, sharedEnd } from "../format/pattern.ts";
import { type Choice, choice, literalsIn, type Opening, type ReplyFormat } from "../format/tree.ts";
import { learnCalls } from "./calls.ts";
import { learnReasoning } from "./reasoning.ts";
import { learnUnprinted } from "./unprinted.ts";

const isBlank = (text: string): boolean => !text.trim();

function longestFirst(patterns: (string | undefined)[]): string[] {
  return [...new Set(patterns)]
    .filter((pattern) => pattern !== undefined)
    .sort((a, b) => b.trim().length - a.trim().length);
}

const choiceOf = (patterns: string[]): Choice => choice(patterns.map((pattern) => sequenceOf(pattern)));

function endingsOf(texts: string[]): ReplyFormat["endings"] {
  const first = texts.flatMap((text) => [...chunksOf(text).slice(0, 1), ...markersIn(text)]);
  return { first: longestFirst(first), all: longestFirst(texts.flatMap(chunksOf)) };
}

export function replyFormat(prober: Prober): ReplyFormat {
  const prompt = renderTurn(prober, [], { add_generation_prompt: true }) ?? "";
  const [header = "", ending = ""] = renderTurn(prober, [answer(prober)])?.split(ANSWER) ?? [];
  const [earlierHeader = "", earlierEnding = ""] =
    renderTurn(prober, [answer(prober), ask(prober, FOLLOW_UP)])?.split(ANSWER) ?? [];
  /** A reply starts where the prompt ends, which may be anywhere in the turn's header. */
  const starts = (opener: string, ...others: string[]): string[] => [
    ...fromEachMarker(opener),
    ...[prompt, ...others].map((other) => opener.slice(sharedEnd(opener, other))),
  ];
  const prompts = prompt !== renderTurn(prober, []);
  const reasoning = learnReasoning(prober);
  const calls = learnCalls(prober, ending);
  const endToken = prober.variables.eos_token ?? prober.specialTokens.eos_token;
  const firstMarker = (text: string): string => text.slice(0, leadingMarker(text));
  // Where a turn has no end token, the first marker of the next one ends it.
  const closing = literalsIn([calls?.run.item, calls?.close]).flatMap(markersIn);
  const isClosing = (marker: string): boolean => closing.includes(marker) || marker.includes(KEYS[0]);
  const afterCalls = calls && markersIn(beforeResult(prober)).find((marker) => !isClosing(marker));
  const textStarts = [header, earlierHeader].flatMap((one) => (prompts ? starts(one) : fromEachMarker(one)));
  const padding = header.slice(header.trimEnd().length);
  /** `printed` starts at the question, and `shared` is more that it may have in common with other parts. */
  const opening = (printed: string, accepted: string[], afterReasoning?: string, shared = ""): Opening => {
    const closed = reasoning?.closers.map(
      (closer) => printed.lastIndexOf(closer) + closer.length * +printed.includes(closer),
    );
    const [promptEnd, sharedLength] = [sharedEnd(printed, prompt), sharedEnd(printed, shared)];
    const spacing = prompt.slice(prompt.trimEnd().length);
    const from = (start: number): string =>
      printed.slice(start + (start === promptEnd && printed.startsWith(spacing, start) ? spacing.length : 0));
    return {
      afterPrompt: sequenceOf(from(promptEnd)),
      own: sequenceOf(from(Math.max(promptEnd, sharedLength, ...(closed ?? [])))),
      afterReasoning: afterReasoning === undefined ? undefined : sequenceOf(afterReasoning),
      accepted: choiceOf(accepted),
    };
  };
  return {
    text: {
      open: opening(
        header,
        longestFirst([...textStarts, reasoning?.beforeText]).filter((opener) => !isBlank(opener)),
        reasoning?.beforeText,
      ),
      padding: prompt.endsWith(padding) ? "" : padding,
    },
    reasoning: reasoning && {
      open: opening(
        reasoning.opener,
        longestFirst([reasoning.opener, ...starts(reasoning.opener)]).filter(
          (opener) =>
            !isBlank(opener) && (opener === reasoning.closers[0].replace("/", "") || !endsWithUnits(header, opener)),
        ),
      ),
      close: choiceOf(reasoning.closers),
    },
    calls: calls && {
      open: opening(
        calls.opener,
        longestFirst([...starts(calls.opener, header), reasoning?.beforeCalls, calls.afterText]),
        reasoning?.beforeCalls,
        header,
      ),
      afterText: choiceOf(
        longestFirst([
          calls.afterText,
          ...fromEachMarker(calls.opener.slice(sharedEnd(calls.opener, header))).slice(0, 1),
        ]),
      ),
      run: calls.run,
      close: calls.close,
    },
    endings: endingsOf([
      ending,
      firstMarker(earlierEnding),
      calls?.ending ?? "",
      afterCalls ?? "",
      typeof endToken === "string" ? endToken : "",
    ]),
    markers: prober.markers,
    unprinted: learnUnprinted(prober, calls),
  };
}
