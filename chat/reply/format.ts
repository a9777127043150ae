// All that can stand around the parts of a reply, for one template.
import { leadingMarker, markersIn } from "../markers.ts";
import { beforeResult, renderTurn } from "../probe/calls.ts";
import { answer } from "../probe/messages.ts";
import type { Prober } from "../probe/prober.ts";
import { ask } from "../probe/shapes.ts";
import { ANSWER, FOLLOW_UP } from "../probe/words.ts";
import type { CallFormat } from "./calls.ts";
import { learnCalls } from "./learn-calls.ts";
import { learnReasoning } from "./learn-reasoning.ts";
import { chunksOf, endsWithUnits, fromEachMarker, sharedEnd } from "./pattern.ts";

export interface ReplyFormat {
  /** What may stand before the text, longest first. */
  textOpeners: string[];
  /** The whitespace between the prompt and the text. */
  padding: string;
  /** With no openers, reasoning starts the reply unmarked, and only a closer shows that it did. */
  reasoning?: { openers: string[]; closers: string[] };
  calls?: CallFormat;
  /** The markers that may trail a reply, and the other chunks that may stand among them. */
  endings: { first: string[]; all: string[] };
  /** Every marker that the template names. */
  markers: string[];
}

const isBlank = (text: string): boolean => !text.trim();

function longestFirst(patterns: (string | undefined)[]): string[] {
  return [...new Set(patterns)]
    .filter((pattern) => pattern !== undefined)
    .sort((a, b) => b.trim().length - a.trim().length);
}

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
  const closing = calls ? markersIn(calls.core + calls.close + calls.parameters?.forms[0].last) : [];
  const afterCalls = calls && markersIn(beforeResult(prober)).find((marker) => !closing.includes(marker));
  const textStarts = [header, earlierHeader].flatMap((one) => (prompts ? starts(one) : fromEachMarker(one)));
  const padding = header.slice(header.trimEnd().length);
  return {
    textOpeners: longestFirst([...textStarts, reasoning?.beforeText]).filter((opener) => !isBlank(opener)),
    padding: prompt.endsWith(padding) ? "" : padding,
    reasoning: reasoning && {
      openers: longestFirst([reasoning.opener, ...starts(reasoning.opener)]).filter(
        (opener) =>
          !isBlank(opener) && (opener === reasoning.closers[0].replace("/", "") || !endsWithUnits(header, opener)),
      ),
      closers: reasoning.closers,
    },
    calls: calls && {
      ...calls,
      first: longestFirst([...starts(calls.opener, header), reasoning?.beforeCalls, calls.afterText]),
      later: longestFirst([
        calls.afterText,
        ...fromEachMarker(calls.opener.slice(sharedEnd(calls.opener, header))).slice(0, 1),
      ]),
    },
    endings: endingsOf([
      ending,
      firstMarker(earlierEnding),
      calls?.ending ?? "",
      afterCalls ?? "",
      typeof endToken === "string" ? endToken : "",
    ]),
    markers: [...new Set(markersIn(prober.source))],
  };
}
