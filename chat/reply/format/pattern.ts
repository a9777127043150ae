// A pattern is text that a template printed, with a private-use character for each part that varies.
// Learning compares patterns, and ends by turning them into sequences of the tree.

import { splitAtMarkers } from "../../probe/markers.ts";
import { type Body, literal, type Part, type Sequence } from "./tree.ts";

export const HOLE = {
  name: "\ue000",
  id: "\ue001",
  number: "\ue002",
  key: "\ue003",
  value: "\ue004",
  /** An object with both the name and the arguments. */
  body: "\ue005",
  /** The arguments as an object. */
  object: "\ue006",
} as const;

export const ANY_HOLE = /[\ue000-\ue006]/;

const PARTS: Record<string, Part> = {
  [HOLE.name]: { kind: "field", holds: "name" },
  [HOLE.id]: { kind: "field", holds: "id" },
  [HOLE.number]: { kind: "field", holds: "index" },
  [HOLE.key]: { kind: "field", holds: "key" },
  [HOLE.object]: { kind: "arguments" },
};

/** `body` is what a hole for one stands for. */
export function sequenceOf(pattern: string, body?: Body): Sequence {
  return pattern
    .split(/([\ue000-\ue006])/)
    .flatMap((piece) => (ANY_HOLE.test(piece) ? (PARTS[piece] ?? body ?? []) : piece ? literal(piece) : []));
}

/** A marker, a word, a hole or one other character. Whitespace between units doesn't count. */
export interface Unit {
  text: string;
  start: number;
  end: number;
  isMarker: boolean;
}

export function unitsOf(pattern: string): Unit[] {
  const units: Unit[] = [];
  let offset = 0;
  for (const piece of pattern.split(/([\ue000-\ue006])/)) {
    for (const [place, part] of splitAtMarkers(piece).entries()) {
      const isMarker = place % 2 === 1;
      for (const { 0: text, index } of part.matchAll(isMarker ? /.+/gu : /\w+|\S/gu))
        units.push({ text, start: offset + index, end: offset + index + text.length, isMarker });
      offset += part.length;
    }
  }
  return units;
}

/** Where in `pattern` the units that it shares with the start of `other` end. */
export function sharedEnd(pattern: string, other: string): number {
  const [own, others] = [unitsOf(pattern), unitsOf(other)];
  const count = own.findIndex(({ text }, place) => text !== others[place]?.text);
  return own[(count < 0 ? own.length : count) - 1]?.end ?? 0;
}

const squeezed = (text: string): string => text.replace(/\s+/g, "");

export function endsWithUnits(text: string, pattern: string): boolean {
  return squeezed(text.slice(-4 * pattern.length - 64)).endsWith(squeezed(pattern));
}

/** Markers, and the runs of other characters between them and whitespace. */
export function chunksOf(pattern: string): string[] {
  return splitAtMarkers(pattern).flatMap((part) => part.match(/\S+/g) ?? []);
}
