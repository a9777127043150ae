// Slips of the keyboard. Jinja takes a misspelt name for one that is undefined, and goes on.
import { markersIn } from "../../../chat/probe/markers.ts";
import { distance } from "../../../compiler/suggest.ts";
import { bodiesOf, type Statement, type Target } from "../../../compiler/syntax/ast.ts";
import { attempt } from "../../../runtime/attempt.ts";
import type { Request } from "../../../runtime/chat/request.ts";
import { TemplateError } from "../../../runtime/errors.ts";
import { GLOBALS } from "../../../runtime/globals.ts";
import { applyEdits } from "../edits.ts";
import type { Diagnostic } from "../finding.ts";
import type { Outline } from "../outline.ts";
import type { Subject } from "../subject.ts";
import { outcomeOf, withSource } from "../trial.ts";
import { literalsIn, type Word } from "../words.ts";
import { KNOWN_WORDS, LOOP_KEYS, MARKER_WORDS, NEIGHBOURS } from "./known-words.ts";

interface Slip {
  at: number;
  what: string;
  text: string;
  meant: string;
}

const LENGTHS = { least: 3, most: 40 };
/** Each proof compiles the template again. */
const MOST_PROOFS = 4;
const NO_SLIPS = new Set([...Object.values(KNOWN_WORDS).flat(), ...NEIGHBOURS]);
const SPEAKERS = ["assistant", "system", "user"];

/** Finds the word that is one edit from another, in time that doesn't grow with their number. */
export class Dictionary {
  readonly #byStem = new Map<string, string[]>();

  constructor(words: Iterable<string>) {
    for (const word of words) {
      for (const stem of Dictionary.#stems(word))
        this.#byStem.set(stem, [...(this.#byStem.get(stem) ?? []).slice(0, 3), word]);
    }
  }

  static #stems(word: string): string[] {
    if (word.length < LENGTHS.least || word.length > LENGTHS.most) return [];
    return [word, ...Array.from(word, (_, index) => word.slice(0, index) + word.slice(index + 1))];
  }

  near(word: string): string[] {
    const found = new Set(Dictionary.#stems(word).flatMap((stem) => this.#byStem.get(stem) ?? []));
    // Numbered names come in series.
    const letters = (text: string): string => text.replace(/[\d/]|^_/g, "");
    return [...found].filter((other) => distance(word, other) === 1 && letters(word) !== letters(other));
  }
}

const namesIn = (target: Target): string[] =>
  target.kind === "name" ? [target.name] : target.kind === "tuple" ? target.items.flatMap(namesIn) : [];

/** Those that loops and macros bind. */
function parametersIn(statements: Statement[]): string[] {
  return statements.flatMap((node) => [
    ...(node.kind === "for" ? namesIn(node.target) : "params" in node ? node.params.map(({ name }) => name.name) : []),
    ...bodiesOf(node).flatMap(parametersIn),
  ]);
}

function countsOf(texts: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const text of texts) counts.set(text, (counts.get(text) ?? 0) + 1);
  return counts;
}

function slipsInNames(outline: Outline, words: Word[], given: string[]): Slip[] {
  const bound = new Set([...outline.assigned, ...parametersIn(outline.statements), ...Object.keys(GLOBALS), ...given]);
  const stored = new Set(outline.storedKeys);
  for (const { node } of outline.expressions)
    if (node.kind === "call") for (const [key] of node.args.keywords) stored.add(key);
  const counts = countsOf(words.map(({ text }) => text));
  const repeated = (kind: Word["kind"]): string[] =>
    words.filter((word) => word.kind === kind && (counts.get(word.text) as number) > 1).map(({ text }) => text);
  const dictionaries = {
    role: new Dictionary(KNOWN_WORDS.role),
    variable: new Dictionary(new Set([...KNOWN_WORDS.variable, ...bound, ...repeated("variable")])),
    key: new Dictionary(new Set([...KNOWN_WORDS.key, ...stored, ...repeated("key")])),
    value: new Dictionary([...KNOWN_WORDS.value, ...KNOWN_WORDS.role]),
    loop: new Dictionary(LOOP_KEYS),
  };
  const free = new Set(outline.variables);
  return words.flatMap(({ text, at, kind, subject }): Slip[] => {
    const ofLoop = kind === "key" && subject?.kind === "name" && subject.name === "loop";
    const isFine = {
      role: () => KNOWN_WORDS.role.includes(text),
      variable: () => !free.has(text) || bound.has(text) || KNOWN_WORDS.variable.includes(text),
      key: () => (ofLoop ? LOOP_KEYS.includes(text) : NO_SLIPS.has(text) || stored.has(text)),
      value: () => NO_SLIPS.has(text),
    };
    if (!/^\w+$/.test(text) || isFine[kind]()) return [];
    const isSurer = (other: string): boolean =>
      NO_SLIPS.has(other) ||
      bound.has(other) ||
      stored.has(other) ||
      ofLoop ||
      (counts.get(other) ?? 0) > (counts.get(text) as number);
    const near = dictionaries[ofLoop ? "loop" : kind].near(text).filter(isSurer);
    const isPlural = (other: string): boolean =>
      kind !== "role" && !KNOWN_WORDS[kind].includes(other) && (`${other}s` === text || `${text}s` === other);
    const meant = near.find((other) => !isPlural(other));
    return meant ? [{ at, what: kind, text, meant }] : [];
  });
}

/** A variable that is set and never read, beside one that is read. */
function slipsInTargets({ statements }: Outline, words: Word[]): Slip[] {
  const read = new Set(words.filter(({ kind }) => kind === "variable").map(({ text }) => text));
  const known = new Dictionary(read);
  const targetsIn = (body: Statement[]): Target[] =>
    body.flatMap((node) => (node.kind === "set" ? node.target : bodiesOf(node).flatMap(targetsIn)));
  return targetsIn(statements).flatMap((target): Slip[] => {
    if (target.kind !== "name" || read.has(target.name) || NO_SLIPS.has(target.name)) return [];
    const [text, meant] = [
      target.name,
      known.near(target.name).find((other) => !isKin(target.name, other) && !isSeries(target.name, other)),
    ];
    return meant ? [{ at: target.at, what: "variable", text, meant }] : [];
  });
}

const isKin = (one: string, other: string): boolean =>
  one.replace(/s(?![a-z])/gi, "") === other.replace(/s(?![a-z])/gi, "");

/** A marker that the template spells nearly as it spells another, and a role's name in a header. */
function slipsInText(outline: Outline, isToken: (text: string) => boolean): Slip[] {
  const literals = literalsIn(outline);
  const markers = literals.flatMap(({ text, at }) => markersIn(text).map((marker) => ({ text: marker, at })));
  const counts = countsOf(markers.map(({ text }) => text));
  const closers = [...counts.keys()].map((marker) =>
    marker[1] === "/" ? marker.replace("/", "") : `${marker[0]}/${marker.slice(1)}`,
  );
  const [known, speakers] = [new Dictionary(new Set([...counts.keys(), ...closers])), new Dictionary(SPEAKERS)];
  const slips: Slip[] = [];
  const add = (what: string, text: string, from: number, meant: string | undefined): void => {
    if (meant) slips.push({ at: Math.max(outline.source.indexOf(text, from), from), what, text, meant });
  };
  const usesOf = (marker: string): number => (counts.get(marker) ?? 0) + Number(closers.includes(marker));
  for (const { text, at } of markers.slice(0, 1000)) {
    if (text.length < 7 || isToken(text) || usesOf(text) > 1) continue;
    add(
      "marker",
      text,
      at,
      known.near(text).find((other) => !isKin(text, other) && !isSeries(text, other)),
    );
  }
  const parts = new Dictionary(MARKER_WORDS);
  for (const { text, at } of markers.slice(0, 1000)) {
    if (isToken(text) || slips.some((slip) => slip.text === text)) continue;
    for (const [word] of text.matchAll(/(?<![a-zA-Z])[a-z]{4,}/g)) {
      const meant = parts.near(word).find((other) => !isKin(word, other) && !isSeries(word, other));
      if (meant && !MARKER_WORDS.includes(word) && !NO_SLIPS.has(word))
        add("marker", text, at, text.replace(word, meant));
    }
  }
  for (const { text, at } of literals) {
    for (const [word] of text.matchAll(/(?<=^|[|>[#]|# |\n)\p{L}{4,10}(?=\s*$|[|<\]:\n])/gu)) {
      const lower = word.toLowerCase();
      if (/^\w+$/.test(text) || /^(?:uses?d?|assistan(?:ts|ce)|systems|users)$/.test(lower)) continue;
      add("role", word, at, speakers.near(lower)[0]);
    }
  }
  return slips;
}

/** Tokens such as <|eot_id|> and <|eom_id|> differ by one letter on purpose. A slip drops, doubles or swaps letters. */
const isSeries = (one: string, other: string): boolean =>
  one.length === other.length && [...one].filter((letter, index) => letter !== other[index]).length === 1;

/** A request whose outcome changes when the slip is mended. */
function proofOf(subject: Subject, { at, text, meant }: Slip): Request | undefined {
  const source = applyEdits(subject.outline.source, [{ start: at, end: at + text.length, text: meant }]);
  const mended = attempt(() => withSource(subject.definition, source));
  if (mended instanceof TemplateError) return undefined;
  const textOf = (outcome: string | TemplateError): string | undefined =>
    typeof outcome === "string" ? outcome : undefined;
  return subject.proof((request) => textOf(outcomeOf(mended, request)) !== textOf(subject.outcome(request)));
}

export function nearMissDiagnostics(subject: Subject, isToken: (text: string) => boolean): Diagnostic[] {
  const { outline, words, definition } = subject;
  const given = Object.keys({ ...definition.specialTokens, ...definition.globals });
  return [
    ...slipsInNames(outline, words, given),
    ...slipsInTargets(outline, words),
    ...slipsInText(outline, isToken),
  ].map((slip, index) => ({
    at: slip.at,
    severity: "warning",
    rule: "near-miss",
    message: `The ${slip.what} "${slip.text}" looks misspelt. Did you mean "${slip.meant}"?`,
    request: index < MOST_PROOFS ? proofOf(subject, slip) : undefined,
  }));
}
