import { unitsOf } from "../format/pattern.ts";
import type { Arguments, Body, Field, Sequence } from "../format/tree.ts";
import { once } from "../format/tree.ts";

import type { Recovery } from "./recoveries.ts";

const NAME = /[\p{L}\p{N}_.:/@$+-]{1,256}/uy;
const KEY = /(?!\/)[^\n\x01<>"=(){}[\],]{1,256}/y;
const WORDS: Record<Field["holds"], RegExp> = { name: NAME, id: NAME, index: /\d+/y, key: KEY };
const BLANK = /\s*/y;
/** The signs of a Python call, by those of an object. */
const IN_PARENTHESES: Record<string, string> = { "{": "(", "}": ")", ":": "=" };

/** A marker, a word or one other character of a literal. */
interface Unit {
  kind: "unit";
  text: string;
  isMarker: boolean;
  /** The word "all" is not the start of "allow". */
  endsWord: boolean;
}

type Step = Unit | Field | Arguments | Body;

/** What a model leaves out, if at all, as a whole: a marker, a tag, a name, an object, or what stands between them. */
type Chunk = Step[];

function standsAlone(step: Step | undefined): boolean {
  if (step?.kind === "unit") return step.isMarker;
  return step?.kind !== "field" || step.holds === "name" || step.holds === "id";
}

const chunksOf = once((sequence: Sequence): Chunk[] => {
  const steps = sequence.flatMap((part): Step[] =>
    part.kind === "literal"
      ? unitsOf(part.text).map(({ text, end, isMarker }) => ({
          kind: "unit",
          text,
          isMarker,
          endsWord: /\w\s/.test(part.text.slice(end - 1, end + 1)),
        }))
      : [part],
  );
  const chunks: Chunk[] = [];
  for (const [place, step] of steps.entries()) {
    if (standsAlone(steps[place - 1]) || standsAlone(step) || spelling([step]) === "<") chunks.push([]);
    chunks[chunks.length - 1].push(step);
  }
  return chunks;
});

const spelling = (chunk: Chunk): string => chunk.map((step) => (step.kind === "unit" ? step.text : "")).join("");

/** The first thing that each chunk of a sequence needs, to search for. Empty where that varies. */
export const anchorsOf = once((sequence: Sequence): string[] =>
  chunksOf(sequence).map((chunk) => spelling(chunk.slice(0, spelling(chunk)[0] === "<" ? 2 : 1))),
);

/** Reads a part that is an object, and tells whether it could. */
export type ObjectReader = (part: Arguments | Body) => boolean;

/** A place in a reply that may not be whole yet. */
export class Cursor {
  /** Set once more text could have changed the outcome of something that was tried. */
  hitEnd = false;
  /** The words that were read, by their fields. */
  words: Partial<Record<Field["holds"], string>> = {};
  /** The recoveries that were needed to get here. */
  recoveries: readonly Recovery[] = [];
  /** The markers that close a part of a call. */
  closers: readonly Sequence[] = [];
  /** The keys of the tool being called that hold a sign, which would otherwise end them. */
  oddKeys: string[] = [];

  constructor(
    readonly text: string,
    public at = 0,
    /** Turns a part of the text that is a value into what the model wrote. */
    readonly spell = (text: string): string => text,
  ) {}

  /** Runs `read`, and goes back if it gives nothing. */
  attempt<T>(read: () => T, isPeek = false): T {
    const { at, words, recoveries } = this;
    const result = read();
    if (isPeek || result === undefined || result === false) {
      this.at = at;
      this.words = words;
      this.recoveries = recoveries;
    }
    return result;
  }

  /** Runs `read`, and goes back. */
  peek<T>(read: () => T): T {
    return this.attempt(read, true);
  }

  note(recovery?: Recovery): true {
    if (recovery && !this.recoveries.includes(recovery)) this.recoveries = [...this.recoveries, recovery];
    return true;
  }

  /** An attempt that is noted as a recovery if it gives something. */
  recover<T>(recovery: Recovery | undefined, read: () => T): T | false {
    return this.attempt(() => this.note(recovery) && (read() || false));
  }

  /** Reads a closer where none is due, and gives it. */
  strayCloser(): Sequence | undefined | false {
    return this.recover("stray-closer", () => this.closers.find((closer) => this.match(closer)));
  }

  /** Reads the longest odd key that stands here. */
  oddKey(): string | undefined {
    return this.oddKeys.find((key) => this.accept(key));
  }

  take(expression: RegExp): string | undefined {
    expression.lastIndex = this.at;
    const found = expression.exec(this.text)?.[0];
    this.at += found?.length ?? 0;
    this.hitEnd ||= this.at === this.text.length;
    return found;
  }

  /** Skips whitespace, and tells whether that is all that is left. */
  atEnd(): boolean {
    // This runs before every sign that is tried, and a visible ASCII character needs no pattern.
    const code = this.text.charCodeAt(this.at);
    if (code > 32 && code < 128) return false;
    this.take(BLANK);
    return this.at === this.text.length;
  }

  /** Reads `wanted` after any whitespace. */
  accept(wanted: string): boolean {
    const start = this.at;
    this.atEnd();
    const found = this.text.startsWith(wanted, this.at);
    if (!found && this.text.length - this.at < wanted.length)
      this.hitEnd ||= wanted.startsWith(this.text.slice(this.at));
    this.at = found ? this.at + wanted.length : start;
    return found;
  }

  /** Tries `read` at each place from here on that a chunk of `ends` may start at, and gives the first where it can. */
  seek<T>(ends: readonly Sequence[], read: () => T): [at: number, found: NonNullable<T>] | undefined {
    // `flatMap` takes several times as long.
    const anchors = ([] as string[]).concat(...ends.map((end) => (end.length ? anchorsOf(end) : "\n")));
    const { text } = this;
    const starts = anchors.map((anchor) => anchor[0]);
    for (let { at } = this; at < text.length; at++) {
      if (!starts.includes(text[at])) continue;
      if (!anchors.some((anchor) => anchor.startsWith(text.slice(at, at + anchor.length)))) continue;
      this.at = at;
      const found = read();
      if (found) return [at, found];
    }
    this.hitEnd = true;
    return undefined;
  }

  private word({ holds }: Field, next: Step | undefined): boolean {
    this.atEnd();
    const start = this.at;
    const odd = (holds === "key" && this.peek(() => this.oddKey())) || "";
    let word = this.take(WORDS[holds]) ?? "";
    // The slash of a self-closed tag is no part of the word.
    if (this.text.startsWith("/>", this.at - 1)) word = word.slice(0, -1);
    // A name may hold the character that follows it, as in "functions.files:read:0".
    const end = next?.kind === "unit" ? (holds === "key" ? word.indexOf(next.text) : word.lastIndexOf(next.text)) : -1;
    word = (end > 0 ? word.slice(0, end) : word).trimEnd();
    if (odd.length > word.length) word = odd;
    this.at = start + word.length;
    this.words = { ...this.words, [holds]: word };
    return word !== "";
  }

  private unit({ text, endsWord }: Unit): boolean {
    const other = text.length === 1 && IN_PARENTHESES[text];
    if (this.accept(text)) return !(endsWord && this.take(/\w/y));
    return !!other && this.recover("parentheses", () => this.accept(other));
  }

  private readChunk(chunks: Chunk[], place: number, readObject?: ObjectReader): boolean {
    return chunks[place].every((step, index, steps) => {
      if (step.kind === "unit") return this.unit(step);
      return step.kind === "field" ? this.word(step, steps[index + 1] ?? chunks[place + 1]?.[0]) : readObject?.(step);
    });
  }

  /** Reads a chunk without some of its words and the signs that join them, such as "call:" or "name=". */
  private readWithoutWords(chunk: Chunk): boolean {
    const { at } = this;
    const isRead = chunk.every(
      (step) =>
        step.kind === "unit" &&
        (this.attempt(() => this.unit({ ...step, endsWord: /^\w/.test(step.text) })) || /^[\w=.:]/.test(step.text)),
    );
    return isRead && this.at > at;
  }

  /** Reads a sequence, with any whitespace between its units. */
  match(sequence: Sequence, readObject?: ObjectReader): boolean {
    return this.attempt(() => chunksOf(sequence).every((_, place, all) => this.readChunk(all, place, readObject)));
  }

  matchAll(...sequences: Sequence[]): boolean {
    return this.attempt(() => sequences.every((sequence) => this.match(sequence)));
  }

  /** Reads those chunks of a sequence that are there, and gives their literal text without whitespace. */
  matchSome(sequence: Sequence, readObject?: ObjectReader, isOpener = false): string {
    let text = "";
    for (const [place, chunk] of chunksOf(sequence).entries()) {
      if (this.attempt(() => this.readChunk(chunksOf(sequence), place, readObject))) text += spelling(chunk);
      else if (!(isOpener && this.recover("missing-word", () => this.readWithoutWords(chunk))))
        this.note("missing-marker");
    }
    return text;
  }
}
