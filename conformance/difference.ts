import type { Outcome } from "./outcome.ts";

const CHARACTERS_BEFORE = 30;
const CHARACTERS_AFTER = 50;
const MESSAGE_LENGTH = 160;
const SYMBOLS: Record<string, string> = { " ": "·", "\n": "↵", "\t": "→", "\r": "␍" };

/** Gives whitespace a shape, and spells out what prints as nothing or looks like one of those shapes. */
export function visible(text: string): string {
  return text.replace(
    /[\p{Z}\p{C}\p{M}·↵→␍]/gu,
    (character) => SYMBOLS[character] ?? `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}

function summary(outcome: Outcome): string {
  if ("text" in outcome) return `"${visible(outcome.text.slice(0, MESSAGE_LENGTH))}"`;
  const message = outcome.message ?? "";
  const shown = outcome.error === "raised" ? visible(message) : message.split("\n")[0];
  return `${outcome.error} error: ${shown.slice(0, MESSAGE_LENGTH)}`;
}

/** Lines that set two outcomes side by side, at the first differing character if both are text. */
export function describeDifference(expected: Outcome, actual: Outcome): string[] {
  if (!("text" in expected && "text" in actual)) return [`Python: ${summary(expected)}`, `chatc:  ${summary(actual)}`];
  const theirs = [...expected.text];
  const ours = [...actual.text];
  let index = 0;
  while (index < theirs.length && theirs[index] === ours[index]) index++;
  const start = Math.max(0, index - CHARACTERS_BEFORE);
  const common = (start ? "…" : "") + visible(theirs.slice(start, index).join(""));
  const rest = (characters: string[]): string => visible(characters.slice(index, index + CHARACTERS_AFTER).join(""));
  return [
    `Python: ${common}${rest(theirs)}`,
    `chatc:  ${common}${rest(ours)}`,
    `        ${" ".repeat([...common].length)}^ character ${index + 1}`,
  ];
}
