// A generation prompt may hold more than the start of a finished turn does, such as an opened <think> or an empty thought.
// The model is served that prompt, so its answer is cut from the whole chat's rendering and put after it.
import { renderTurn } from "../../chat/probe/calls.ts";
import { fromEachMarker, markersIn, sharedStart } from "../../chat/probe/markers.ts";
import { answer } from "../../chat/probe/messages.ts";
import type { Prober } from "../../chat/probe/prober.ts";
import { learnReasoning } from "../../chat/reply/learn/reasoning.ts";
import type { Span } from "../../chat/trace/span.ts";
import type { Trace } from "../../chat/trace/trace.ts";

export interface Joint {
  /** Where the whole chat's text goes on from the prompt. */
  from: number;
  /** What must come first, to close the reasoning that the prompt opened and the finished turn lacks. */
  closer?: string;
  /** Whether the prompt leaves the reasoning open. */
  isInReasoning?: boolean;
}

/** Whether a plain answer's turn starts otherwise than the prompt for it ends. */
export function promptsOtherwise(prober: Prober): boolean {
  const prompt = renderTurn(prober, [], { add_generation_prompt: true }) ?? "";
  return renderTurn(prober, [answer(prober)])?.startsWith(prompt.trimEnd()) === false;
}

/** Where the start that they share ends in each text. Templates often space a header and its prompt differently. */
function sharedEnds(first: string, second: string): [number, number] {
  const texts = [first, second];
  const [one, other] = texts.map((text) => text.toLowerCase().replace(/\s/g, ""));
  const length = sharedStart(one, other);
  const [start, end] = texts.map((text) => {
    let at = 0;
    for (let seen = 0; seen < length && at < text.length; at++) if (/\S/.test(text[at])) seen++;
    return at;
  });
  const spaces = sharedStart(/^\s*/.exec(first.slice(start))?.[0] ?? "", second.slice(end));
  return [start + spaces, end + spaces];
}

/** A role prints in a header, so it marks no place in a turn. */
const isMessageData = ({ path }: Span): boolean => path[0] === "messages" && path[2] !== "role";

/**
 * `first` is the answer's first message in `whole`, and `hasReasoning` tells whether the row gives it any. Undefined where
 * no well-formed turn can follow the prompt, as when that closes the reasoning and the answer has some.
 */
export function jointOf(
  prober: Prober,
  prompt: Trace,
  whole: Trace,
  first: number,
  hasReasoning: boolean,
): Joint | undefined {
  const { text } = whole;
  const spans = whole.spans.filter(isMessageData);
  const dataStart = spans.find(({ path }) => (path[1] as number) >= first)?.start ?? text.length;
  const headerStart = spans.findLast(({ end }) => end <= dataStart)?.end ?? 0;
  const served = prompt.text.slice(prompt.spans.findLast(isMessageData)?.end ?? 0);
  const header = text.slice(headerStart, dataStart);
  // The two may differ before the header too, as where only a prompt has the tools after the question.
  const ending = fromEachMarker(served).find((tail) => header.includes(tail));
  const [servedEnd, shared] = sharedEnds(served, header);
  const afterEnding = ending ? header.indexOf(ending) + ending.length : 0;
  if (afterEnding > shared && !served.trimEnd().endsWith(prober.learn(learnReasoning)?.closers[0] ?? "\0"))
    return { from: headerStart + afterEnding };
  const from = headerStart + shared;
  const extra = served.slice(servedEnd);
  const afterSpace = (offset: number): number => text.length - text.slice(offset).trimStart().length;

  const { opener = "", closers = [] } = prober.learn(learnReasoning) ?? {};
  const opened = markersIn(opener).at(-1) ?? opener.trim();
  const [closer] = closers;
  const isClosed = closers.some((one) => served.trimEnd().endsWith(one));
  if (isClosed || (closer && markersIn(served).at(-1) === opened)) {
    const close = text.indexOf(closer, from);
    // An answer that has no reasoning may still speak of the marker.
    if (close < 0 || (close >= dataStart && !hasReasoning))
      return { from: afterSpace(from), closer: isClosed ? undefined : closer, isInReasoning: !isClosed };
    const open = text.indexOf(opened, from);
    const thoughtStart = afterSpace(open >= 0 && open < close ? open + opened.length : from);
    if (!isClosed) return { from: thoughtStart, isInReasoning: true };
    return close < dataStart || thoughtStart >= close ? { from: afterSpace(close + closer.length) } : undefined;
  }
  if (extra.trim() && header.slice(shared).trim()) return undefined;
  return { from: extra ? afterSpace(from) : from };
}
