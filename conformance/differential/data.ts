// Values, written as JSON text: that keeps 1.0 and big integers, and Jinja reads nearly all of it as literals.
import type { Random } from "./random.ts";

type Maker = (random: Random) => string;

const WORDS = "a|b|ab|A|Ab|hello|World|foo bar|it's|x-y|a_b|a,b|0|12|-3|1.5|1e3|0x1f|1_0".split("|");
const PUNCTUATION = [..." \n\t,.-+<>&\"'\\/%{}(", "  ", "\r\n", "\n\n", "<b>", "&amp;"];
const ODD_SPACES = [..."\r\v\f\x1c\x1f\x85\xa0\u2003\u2028\u3000\ufeff\u200b"];
// No high surrogate stands alone: next to a low one it would be one character here and two in Python.
const ODD_LETTERS = [..."éÉßİıǆǅΣςﬁ中٣²½Ⅷ😀😀𐐀𝟙\uffff\u0301\0\x7f\xad\udc00"];
// Nothing between a thousand and 2^53: as a count, such a number would really be allocated.
const BIG_INTEGERS = ["9007199254740991", "9007199254740992", "9007199254740993", "18446744073709551616"];
const FLOATS = "0.0 1.0 2.0 0.5 1.5 2.5 0.1 0.125 2.675 100.0 1e15 1e16 1e21 1e22 0.0001 1e-5 1e-7 1.5e300 5e-324";
const KEYS = ["a", "b", "c", "B", "2", "1", "é", "a b", "__proto__", "constructor", "length"];

function text(random: Random): string {
  const pools = [WORDS, WORDS, WORDS, WORDS, PUNCTUATION, PUNCTUATION, ODD_SPACES, ODD_LETTERS];
  const pieces = random.several(random.chance(0.1) ? 0 : 1, random.pick([1, 3, 6]), () =>
    random.pick(random.pick(pools)),
  );
  // Some characters are escaped so that a report shows them.
  return JSON.stringify(pieces.join("")).replace(
    /[\x7f-\xa0\xad\u2000-\u3000\ufeff\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

const sign: Maker = (random) => (random.chance(0.2) ? "-" : "");

function integer(random: Random): string {
  const digits = random.chance(0.1) ? random.pick(BIG_INTEGERS) : String(random.below(random.pick([4, 12, 1000])));
  return digits === "0" ? digits : sign(random) + digits;
}

function float(random: Random): string {
  if (random.chance(0.6)) return sign(random) + random.pick(FLOATS.split(" "));
  return sign(random) + (random.fraction() * 10 ** (random.below(12) - 4)).toExponential(random.below(17));
}

function listOf(item: Maker): Maker {
  return (random) => `[${random.several(random.chance(0.1) ? 0 : 2, 4, () => item(random)).join(", ")}]`;
}

function dictOf(value: Maker): Maker {
  return (random) => {
    const keys = new Set(random.several(0, 4, () => random.pick(random.chance(0.6) ? KEYS.slice(0, 3) : KEYS)));
    return `{${[...keys].map((key) => `"${key}": ${value(random)}`).join(", ")}}`;
  };
}

function anything(random: Random): string {
  if (random.chance(0.2)) return random.pick([listOf, dictOf])(anything)(random);
  return random.chance(0.25) ? random.pick(["null", "true", "false"]) : random.pick([text, integer, float])(random);
}

function record(random: Random): string {
  const note = random.chance(0.5) ? `, "note": ${anything(random)}` : "";
  const role = random.pick(["user", "User", "tool"]);
  return `{"role": "${role}", "id": ${random.below(3)}, "of": {"name": ${text(random)}}${note}}`;
}

/** For each kind of value: how to make one, and the variables that hold one. */
export const DATA: Record<string, { make: Maker; names: string[] }> = {
  str: { make: text, names: ["s", "t"] },
  int: { make: integer, names: ["n", "m"] },
  float: { make: float, names: ["f"] },
  bool: { make: (random) => random.pick(["true", "false"]), names: ["p"] },
  strs: { make: listOf(text), names: ["ws"] },
  nums: { make: listOf((random) => random.pick([integer, integer, float])(random)), names: ["xs"] },
  records: { make: listOf(record), names: ["rs"] },
  list: { make: listOf(anything), names: ["vs"] },
  dict: { make: dictOf(anything), names: ["d"] },
  other: { make: anything, names: ["v", "a"] },
};

/** The JSON of each variable, by name. */
export type Data = Record<string, string>;

export function dataFor(source: string, random: Random): Data {
  const words = new Set(source.match(/\w+/g));
  const entries = Object.values(DATA).flatMap(({ make, names }) =>
    names.filter((name) => words.has(name)).map((name) => [name, make(random)]),
  );
  return Object.fromEntries(entries);
}
