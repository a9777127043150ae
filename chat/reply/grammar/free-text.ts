// Text with no quotes or escapes, which ends where a delimiter comes.
import { leadingMarker } from "../../probe/markers.ts";
import { STAND_IN } from "../format/stand-ins.ts";
import { literalText, type Sequence } from "../format/tree.ts";
import {
  ANY_CHARACTER,
  type Characters,
  EMPTY,
  type Expression,
  either,
  exactly,
  oneOf,
  type Rules,
  repeated,
  sequence,
  withinAscii,
  without,
} from "./ebnf.ts";

/** A marker's token is structure, so no text holds one. */
export const NOT_TEXT = `\0${STAND_IN.start}`;
const TEXT_CHARACTERS = without(ANY_CHARACTER, NOT_TEXT);

/** What every dialect lets a key without quotes hold. */
export const BARE_KEY: Characters = without(ANY_CHARACTER, `${NOT_TEXT}\t\n\r <>"'=(){}[],:`);

export const WHITESPACE = String.raw`[\u0009\u000a\u0020]`;

/** Whitespace is bounded, so that a weak model still ends. */
export const blank = (rules: Rules): Expression => rules.share(String.raw`(" " | "\n" "\n"? [\u0009\u0020]{0,24})`);

/** What bare text before `ending` may not hold, since the parser could end it there. */
export function delimiterOf(ending: Sequence): string {
  const text = literalText(ending.slice(0, 1)).trim();
  return text.slice(0, leadingMarker(text) || undefined) || "\n";
}

/** Any text that holds none of the delimiters. A rule stands for how much of one the text ends with. */
export function textWithout(rules: Rules, given: readonly string[]): Expression {
  const delimiters = [...new Set(given)].filter((delimiter) => !delimiter.includes(STAND_IN.start));
  const alphabet = [...new Set(delimiters.join(""))];
  const stateAfter = (text: string): string => {
    const characters = [...text];
    const suffixes = characters.map((_, start) => characters.slice(start).join(""));
    return suffixes.find((suffix) => delimiters.some((delimiter) => delimiter.startsWith(suffix))) ?? "";
  };
  const from = (state: string): Expression =>
    rules.define(JSON.stringify([delimiters, state]), () => {
      const leading = alphabet.filter((character) => stateAfter(state + character));
      const onward = leading
        .filter((character) => !delimiters.some((delimiter) => (state + character).endsWith(delimiter)))
        .map((character) => sequence(exactly(character), from(stateAfter(state + character))));
      const others = without(TEXT_CHARACTERS, leading);
      // A class can't leave out one character beyond ASCII, so inside a delimiter it leaves out all.
      const other = oneOf(state && leading.some((one) => one > "\x7f") ? withinAscii(others) : others);
      return state
        ? either(EMPTY, ...onward, sequence(other, from("")))
        : sequence(repeated(other, 0), either(EMPTY, ...onward));
    });
  return from("");
}

/** A word of at least one of `characters` that is none of `words`. */
export function wordBesides(rules: Rules, words: readonly string[], characters: Characters): Expression {
  const rest = rules.share(repeated(oneOf(characters), 0));
  const after = (start: string): Expression => {
    const longer = words.filter((word) => word.startsWith(start) && word !== start);
    const next = [...new Set(longer.map((word) => [...word.slice(start.length)][0]))];
    return either(
      start && !words.includes(start) ? EMPTY : undefined,
      sequence(oneOf(without(characters, next)), rest),
      ...next.map((character) => sequence(exactly(character), after(start + character))),
    );
  };
  return rules.share(after(""));
}

/** Any text that, after its whitespace, starts with none of `starts`. */
export function textNotStarting(rules: Rules, starts: readonly string[]): Expression {
  const anything = rules.share(repeated(oneOf(without(ANY_CHARACTER, "\0")), 0));
  const after = (start: string): Expression => {
    if (starts.includes(start)) return undefined;
    const longer = starts.filter((word) => word.startsWith(start));
    const next = [...new Set(longer.map((word) => [...word.slice(start.length)][0]))];
    return either(
      EMPTY,
      sequence(oneOf(without(ANY_CHARACTER, [...next, ...(start ? "\0" : "\0 \t\n")])), anything),
      ...next.map((character) => sequence(exactly(character), after(start + character))),
    );
  };
  return rules.share(sequence(repeated(WHITESPACE, 0), after("")));
}
