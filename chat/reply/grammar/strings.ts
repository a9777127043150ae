// Strings, between quotes with escapes or as bare text up to a delimiter.
import { stringifyJson } from "../../../runtime/json/dump.ts";
import { repr } from "../../../runtime/values/print.ts";
import type { Range, Variant } from "../../schema/variant.ts";
import { STAND_IN } from "../format/stand-ins.ts";
import {
  ANY_CHARACTER,
  type Characters,
  EMPTY,
  type Expression,
  either,
  exactly,
  holds,
  oneOf,
  type Rules,
  repeated,
  sequence,
  without,
} from "./ebnf.ts";
import { NOT_TEXT, textWithout } from "./free-text.ts";
import { matching, type Speller } from "./matching.ts";
import { readPattern } from "./patterns.ts";

/** Counting bare text costs it a character of its delimiter, which is too high a price for a generous limit. */
const MOST_COUNTED_UNLESS_STRICT = 256;

const MOST_COUNTED_IF_LOOSE = 2;
const LONGEST_CHAIN = 512;
const LARGEST_PATTERN = 20_000;
/** In the steps of `SchemaDocument.spend`. */
const COST_OF_A_CLASS = 1000;

const CONTROLS = String.fromCharCode(...Array(0x20).keys());
const SHORT_ESCAPES = Object.entries({ b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", "\\": "\\", "/": "/", '"': '"' });
const HEX = "[0-9a-fA-F]";
/** A surrogate comes only as half of a pair, which is one character. */
const UNICODE_ESCAPE =
  `"u" ([0-9a-cefA-CEF] ${HEX} ${HEX} ${HEX} | [dD] [0-7] ${HEX} ${HEX} | ` +
  String.raw`[dD] [89abAB] ${HEX} ${HEX} "\\u" [dD] [c-fC-F] ${HEX} ${HEX})`;

export const plainIn = (characters: Characters, quote: string): Characters =>
  without(characters, `${CONTROLS}\\${quote}`);

function escapeOf(rules: Rules, characters: Characters, quote: string): Expression {
  const isAny = characters === ANY_CHARACTER;
  const isPython = quote === "'";
  const escapes = [...SHORT_ESCAPES, ...(isPython ? [["'", "'"]] : [])].filter(
    ([, character]) => isAny || (holds(characters, character) && !holds(plainIn(characters, quote), character)),
  );
  const numbered = isAny ? [UNICODE_ESCAPE, isPython ? `"x" ${HEX} ${HEX}` : undefined] : [];
  return rules.share(sequence(exactly("\\"), either(...escapes.map(([letter]) => exactly(letter)), ...numbered)));
}

/** The characters of a string with a pattern or a length. */
function counted(rules: Rules, { string, document }: Variant, spell: Speller): Expression {
  if (string.pattern === undefined) return spell(ANY_CHARACTER, string.length);
  const named = `the pattern ${JSON.stringify(string.pattern)}`;
  document.spend(string.pattern.length);
  const pattern = readPattern(string.pattern, () => document.spend(COST_OF_A_CLASS));
  if (!pattern) {
    document.cannotEnforce(`${named}, with a lookaround, a boundary, a back reference or a wide class beyond ASCII`);
    return spell(ANY_CHARACTER, string.length);
  }
  if (!(pattern.size <= LARGEST_PATTERN))
    document.refuse(`has ${named}, which is too large for a grammar. Use "+" or "*" in place of some counts`);
  return matching(rules, pattern, string.length, spell, document);
}

export const isFree = ({ string: { length, pattern } }: Variant, most = Number.POSITIVE_INFINITY): boolean =>
  pattern === undefined && length[0] === 0 && length[1] >= most;

/** XGrammar goes through the whole vocabulary for each place in a count, so a loose grammar leaves long ones out. */
function countIn({ reader }: Rules, [least, most]: Range): Range {
  const isLong = least <= most && (Number.isFinite(most) ? most : least) > MOST_COUNTED_IF_LOOSE;
  return reader === "masks" && isLong ? [Math.min(least, 1), Number.POSITIVE_INFINITY] : [least, most];
}

/** Characters are written out in one chain of rules, since a token that spans two rules is checked at every step. */
function escapedRun(rules: Rules, plain: Expression, escaped: Expression, [least, most]: Range): Expression {
  // The check counts by itself, but a grammar that needs no check must be the same as the one for masks.
  const longest = rules.reader === "check" ? MOST_COUNTED_IF_LOOSE : LONGEST_CHAIN;
  const isChained = least <= most && (Number.isFinite(most) ? most : least) <= longest;
  if (!isChained) return repeated(rules.share(either(plain, escaped)), least, most);
  const before = (rest: Expression): Expression[] => [sequence(plain, rest), sequence(escaped, rest)];
  const run = repeated(plain, 0);
  let chain = Number.isFinite(most) ? EMPTY : sequence(run, repeated(sequence(escaped, run), 0));
  for (let left = Number.isFinite(most) ? most : least; left > 0; left--)
    chain = rules.share(either(left > least ? EMPTY : undefined, ...before(chain)));
  return chain;
}

export function quotedString(rules: Rules, variant: Variant, quote: string): Expression {
  const spell: Speller = (characters, given) => {
    const [plain, escaped] = [oneOf(plainIn(characters, quote)), escapeOf(rules, characters, quote)];
    const count = countIn(rules, given);
    return escaped ? escapedRun(rules, plain, escaped, count) : repeated(plain, ...count);
  };
  return rules.share(sequence(exactly(quote), counted(rules, variant, spell), exactly(quote)));
}

export function bareString(rules: Rules, variant: Variant, delimiters: readonly string[]): Expression {
  if (isFree(variant, variant.document.isStrict ? undefined : MOST_COUNTED_UNLESS_STRICT + 1))
    return textWithout(rules, delimiters);
  const starts = delimiters.filter((one) => !one.includes(STAND_IN.start)).map((one) => [...one][0]);
  const spell: Speller = (characters, count) =>
    repeated(oneOf(without(characters, [...NOT_TEXT, ...starts])), ...countIn(rules, count));
  return rules.share(counted(rules, variant, spell));
}

/** A given string, as JSON with and without escapes beyond ASCII, and as Python if `python`. */
export function quotedText(text: string, python: boolean | undefined): Expression {
  const spellings = [stringifyJson(text, false), stringifyJson(text), ...(python ? [`${repr(text)}`] : [])];
  return either(...spellings.map(exactly));
}
