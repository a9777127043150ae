// A schema's `pattern` or `format`, as an expression over a string's characters.
import { type AST, parseRegExpLiteral } from "@eslint-community/regexpp";
import type { Range } from "../../schema/variant.ts";
import {
  ANY_CHARACTER,
  type Characters,
  type Expression,
  either,
  isWritable,
  LAST_POINT,
  repeated,
  sequence,
} from "./ebnf.ts";

/** An expression, with the fewest and the most characters that it matches. */
export interface Match {
  expression: Expression;
  least: number;
  most: number;
}

/** The expression for so many of these characters, as a string spells them. */
export type Speller = (characters: Characters, count: Range) => Expression;

class Unsupported extends Error {}

let basicPlane: string | undefined;

/** The engine says which characters a class has. Those past the basic plane go together, as its last one does. */
function charactersOf(source: string, flags: string): Characters {
  // The surrogates' places hold that last character too.
  basicPlane ??= Array.from({ length: 0x10000 }, (_, unit) =>
    String.fromCharCode(unit >> 11 === 0x1b ? 0xffff : unit),
  ).join("");
  const characters = [...basicPlane.matchAll(new RegExp(`${source}+`, `g${flags}`))].map(
    ({ 0: run, index }) => [index, index + run.length > 0xffff ? LAST_POINT : index + run.length - 1] as const,
  );
  if (!isWritable(characters)) throw new Unsupported();
  return characters;
}

const sum = (numbers: number[]): number => numbers.reduce((total, one) => total + one, 0);

const joined = (parts: Match[]): Match => ({
  expression: sequence(...parts.map(({ expression }) => expression)),
  least: sum(parts.map(({ least }) => least)),
  most: sum(parts.map(({ most }) => most)),
});

const anyOf = (options: Match[]): Match => ({
  expression: either(...options.map(({ expression }) => expression)),
  least: Math.min(...options.map(({ least }) => least)),
  most: Math.max(...options.map(({ most }) => most)),
});

const times = ({ expression, least, most }: Match, min: number, max: number): Match => ({
  expression: repeated(expression, min, max),
  least: least * min,
  most: most && max && most * max,
});

function parse(source: string): AST.RegExpLiteral {
  for (const flags of ["u", ""]) {
    try {
      return parseRegExpLiteral(new RegExp(source, flags));
    } catch {
      // Schemas written for Python escape characters that Unicode mode doesn't let them.
    }
  }
  throw new Unsupported();
}

/** Undefined for a pattern with a lookaround, a word boundary, a back reference or a wide class, or one that doesn't parse. */
export function matchOf(source: string, spell: Speller, [least, most]: Range): Match | undefined {
  const classes = new Map<string, Characters>();
  const run = (characters: Characters, min: number, max: number): Match => ({
    expression: spell(characters, [min, max]),
    least: min,
    most: max,
  });
  const padding = run(ANY_CHARACTER, 0, Number.POSITIVE_INFINITY);

  function repeat(node: AST.Element, flags: string, min: number, max: number): Match {
    if (node.type === "Character") return run([[node.value, node.value]], min, max);
    if (node.type === "Group" || node.type === "CapturingGroup") {
      const options = node.alternatives.map(({ elements }) => joined(elements.map((one) => convert(one, flags))));
      return times(anyOf(options), min, max);
    }
    if (node.type !== "CharacterClass" && node.type !== "CharacterSet") throw new Unsupported();
    const characters = classes.get(node.raw) ?? charactersOf(node.raw, flags);
    classes.set(node.raw, characters);
    return run(characters, min, max);
  }

  const convert = (node: AST.Element, flags: string): Match =>
    node.type === "Quantifier" ? repeat(node.element, flags, node.min, node.max) : repeat(node, flags, 1, 1);

  try {
    const { pattern, flags } = parse(source);
    const whole = ({ elements }: AST.Alternative): Match => {
      // Without an anchor, a pattern may match anywhere in the string.
      const [starts, ends] = [elements[0]?.raw === "^", elements.at(-1)?.raw === "$"];
      const inner = elements.slice(Number(starts), elements.length - Number(ends));
      const [only] = inner;
      // One repeated class, the usual pattern beside a length, takes the length as its count.
      if (
        starts &&
        ends &&
        inner.length === 1 &&
        only.type === "Quantifier" &&
        only.element.type.startsWith("Character")
      )
        return repeat(only.element, flags.raw, Math.max(only.min, least), Math.min(only.max, most));
      const parts = inner.map((element) => convert(element, flags.raw));
      return joined([...(starts ? [] : [padding]), ...parts, ...(ends ? [] : [padding])]);
    };
    return anyOf(pattern.alternatives.map(whole));
  } catch (error) {
    if (error instanceof Unsupported) return undefined;
    throw error;
  }
}
