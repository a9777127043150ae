// What models write around the parts of a reply, although their template doesn't print it.
import { markersIn } from "../../probe/markers.ts";
import { sequenceOf } from "../format/pattern.ts";
import { choice, type Habits, literalsIn, type Wrapper } from "../format/tree.ts";
import type { LearntCalls } from "./calls.ts";

const REASONING = ["<think>", "[THINK]", "◁think▷"];

function closerOf(marker: string): string {
  const ended = marker.replace(/start|begin/, "end").replace(/START|BEGIN/, "END");
  return ended === marker ? `${marker[0]}/${marker.slice(1)}` : ended;
}

const wrapperOf = (marker: string): Wrapper => ({ open: sequenceOf(marker), close: sequenceOf(closerOf(marker)) });

export function learnHabits(source: string, calls: LearntCalls | undefined): Habits {
  const named = markersIn(source.replaceAll("\\n", " "));
  const isPaired = (marker: string): boolean => named.includes(closerOf(marker));
  const reasoning = named.filter((marker) => /(think(ing)?|thought)\W+$/i.test(marker) && isPaired(marker));
  const opening = markersIn(calls?.opener ?? "");
  const ends = [calls?.close, calls?.run.item.parameters?.forms.options.map(({ last }) => last)];
  const closers = [...literalsIn(ends).flatMap(markersIn), ...opening.filter(isPaired).map(closerOf)];
  return {
    reasoning: [...new Set([...reasoning, ...REASONING])].map(wrapperOf),
    answer: ["<answer>", ...["<response>"].filter(isPaired)].map(wrapperOf),
    announcer: sequenceOf(/\b\w{1,32}(?=\[\{\\?"name)/.exec(source)?.[0] ?? ""),
    closers: choice([...new Set(closers)].flatMap((marker) => (opening.includes(marker) ? [] : [sequenceOf(marker)]))),
  };
}
