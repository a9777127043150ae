// What models write around the parts of a reply, although their template doesn't print it.

import { ask } from "../../probe/content.ts";
import { markersIn } from "../../probe/markers.ts";
import type { Prober } from "../../probe/prober.ts";
import { renderChat } from "../../probe/tools.ts";
import { sequenceOf } from "../format/pattern.ts";
import { choice, literalsIn, type UnprintedMarkers, type Wrapper } from "../format/tree.ts";
import type { LearntCalls } from "./calls.ts";

const REASONING = ["<think>", "[THINK]", "◁think▷"];

function closerOf(marker: string): string {
  const ended = marker.replace(/start|begin/, "end").replace(/START|BEGIN/, "END");
  return ended === marker ? `${marker[0]}/${marker.slice(1)}` : ended;
}

const wrapperOf = (marker: string): Wrapper => ({ open: sequenceOf(marker), close: sequenceOf(closerOf(marker)) });

export function learnUnprinted(prober: Prober, calls: LearntCalls | undefined): UnprintedMarkers {
  const named = prober.markers;
  const isPaired = (marker: string): boolean => named.includes(closerOf(marker));
  const reasoning = named.filter((marker) => /(think(ing)?|thought)\W+$/i.test(marker) && isPaired(marker));
  const opening = markersIn(calls?.opener ?? "");
  const forms = calls?.run.item.parameters?.forms.options ?? [];
  const markers = (part: unknown): string[] => literalsIn(part).flatMap(markersIn);
  const closers = [
    ...markers([calls?.close, forms.map(({ last }) => last)]),
    ...[...opening, ...markers(forms)].filter(isPaired).map(closerOf),
  ];
  return {
    reasoning: [...new Set([...reasoning, ...REASONING])].map(wrapperOf),
    answer: ["<answer>", ...["<response>"].filter(isPaired)].map(wrapperOf),
    // The word stands only in the prose of the instructions for tools.
    announcer: sequenceOf(/\b\w{1,32}(?=\[\{"name)/.exec(renderChat(prober, [ask(prober)]) ?? "")?.[0] ?? ""),
    closers: choice([...new Set(closers)].flatMap((marker) => (opening.includes(marker) ? [] : [sequenceOf(marker)]))),
  };
}
