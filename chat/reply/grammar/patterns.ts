// Reads a schema's `pattern` or `format` as a tree over a string's characters.
import { type AST, parseRegExpLiteral } from "@eslint-community/regexpp";
import type { Range } from "../../schema/variant.ts";
import { ANY_CHARACTER, type Characters, isWritable, LAST_POINT, unrolledCount } from "./ebnf.ts";

/** One of some characters, or one of some sequences, `count` times over. */
export interface Pattern {
  unit: { characters: Characters } | { options: Pattern[][] };
  count: Range;
  /** The fewest and the most characters that one unit matches. */
  unitLength: Range;
  /** How many characters and classes it has once its counts are written out. */
  size: number;
}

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

export const lengthOf = ({ unitLength: [least, most], count: [min, max] }: Pattern): Range => [
  least * min,
  most && max && most * max,
];

const run = (characters: Characters, count: Range): Pattern => ({
  unit: { characters },
  count,
  unitLength: [1, 1],
  size: unrolledCount(...count),
});

function group(options: Pattern[][], count: Range): Pattern {
  const totals = (end: number): number[] => options.map((parts) => sum(parts.map((part) => lengthOf(part)[end])));
  const size = (sum(options.flat().map((part) => part.size)) || 1) * unrolledCount(...count);
  return { unit: { options }, count, unitLength: [Math.min(...totals(0)), Math.max(...totals(1))], size };
}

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

/**
 * Undefined for a pattern with a lookaround, a word boundary, a back reference or a wide class, or one that doesn't
 * parse. `onClass` is called before each distinct class is worked out, which is the slow part.
 */
export function readPattern(source: string, onClass: () => void): Pattern | undefined {
  const classes = new Map<string, Characters>();
  const padding = run(ANY_CHARACTER, [0, Number.POSITIVE_INFINITY]);

  function convert(node: AST.Element, flags: string, count: Range = [1, 1]): Pattern {
    if (node.type === "Quantifier") return convert(node.element, flags, [node.min, node.max]);
    if (node.type === "Character") return run([[node.value, node.value]], count);
    if (node.type === "Group" || node.type === "CapturingGroup") {
      const options = node.alternatives.map(({ elements }) => elements.map((one) => convert(one, flags)));
      return group(options, count);
    }
    if (node.type !== "CharacterClass" && node.type !== "CharacterSet") throw new Unsupported();
    if (!classes.has(node.raw)) onClass();
    const characters = classes.get(node.raw) ?? charactersOf(node.raw, flags);
    classes.set(node.raw, characters);
    return run(characters, count);
  }

  try {
    const { pattern, flags } = parse(source);
    const whole = ({ elements }: AST.Alternative): Pattern[] => {
      // Without an anchor, a pattern may match anywhere in the string.
      const [starts, ends] = [elements[0]?.raw === "^", elements.at(-1)?.raw === "$"];
      const parts = elements
        .slice(Number(starts), elements.length - Number(ends))
        .map((one) => convert(one, flags.raw));
      return [...(starts ? [] : [padding]), ...parts, ...(ends ? [] : [padding])];
    };
    return group(pattern.alternatives.map(whole), [1, 1]);
  } catch (error) {
    if (error instanceof Unsupported) return undefined;
    throw error;
  }
}
