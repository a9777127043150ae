import { unitsOf } from "./pattern.ts";
import type { Arguments, Body, Field, Sequence } from "./tree.ts";

const NAME = /[\p{L}\p{N}_.:/@$+-]{1,256}/uy;
const WORDS: Record<Field["holds"], RegExp> = {
  name: NAME,
  id: NAME,
  index: /\d+/y,
  key: /[^\n\x01<>"=(){}[\],]{1,256}/y,
};
const BLANK = /\s*/y;

/** A marker, a word or one other character of a literal. */
interface Unit {
  kind: "unit";
  text: string;
  /** The word "all" is not the start of "allow". */
  endsWord: boolean;
}

type Step = Unit | Field | Arguments | Body;

const knownSteps = new WeakMap<Sequence, Step[]>();

function stepsOf(sequence: Sequence): Step[] {
  const steps =
    knownSteps.get(sequence) ??
    sequence.flatMap((part): Step[] =>
      part.kind === "literal"
        ? unitsOf(part.text).map(({ text, end }) => ({
            kind: "unit",
            text,
            endsWord: /\w\s/.test(part.text.slice(end - 1, end + 1)),
          }))
        : [part],
    );
  knownSteps.set(sequence, steps);
  return steps;
}

/** The first thing that the sequences need, to search for. Empty if that varies. */
export function anchorOf(...sequences: Sequence[]): string {
  const [first] = sequences.flatMap(stepsOf);
  return first?.kind === "unit" ? first.text : first?.kind === "body" ? "{" : "";
}

/** Reads a part that is an object, and tells whether it could. */
export type ObjectReader = (part: Arguments | Body) => boolean;

/** A place in a reply that may not be whole yet. */
export class Cursor {
  /** Set once more text could have changed the outcome of something that was tried. */
  hitEnd = false;
  /** The words that were read, by their fields. */
  words: Partial<Record<Field["holds"], string>> = {};

  constructor(
    readonly text: string,
    public at = 0,
    readonly spell = (text: string): string => text,
  ) {}

  /** Runs `read`, and goes back if it gives nothing. */
  attempt<T>(read: () => T): T {
    const { at, words } = this;
    const result = read();
    if (result === undefined || result === false) Object.assign(this, { at, words });
    return result;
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

  private word({ holds }: Field, next: Step | undefined): boolean {
    this.atEnd();
    const start = this.at;
    let word = this.take(WORDS[holds]) ?? "";
    // A name may hold the character that follows it, as in "functions.files:read:0".
    const end = next?.kind === "unit" ? (holds === "key" ? word.indexOf(next.text) : word.lastIndexOf(next.text)) : -1;
    word = (end > 0 ? word.slice(0, end) : word).trimEnd();
    this.at = start + word.length;
    this.words = { ...this.words, [holds]: word };
    return word !== "";
  }

  /** Reads a sequence, with any whitespace between its units. */
  match(sequence: Sequence, readObject?: ObjectReader): boolean {
    const steps = stepsOf(sequence);
    const readStep = (step: Step, place: number): boolean => {
      if (step.kind === "unit") return this.accept(step.text) && !(step.endsWord && this.take(/\w/y));
      return step.kind === "field" ? this.word(step, steps[place + 1]) : !!readObject?.(step);
    };
    return this.attempt(() => steps.every(readStep));
  }

  matchAll(...sequences: Sequence[]): boolean {
    return this.attempt(() => sequences.every((sequence) => this.match(sequence)));
  }
}
