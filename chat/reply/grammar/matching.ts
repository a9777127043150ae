// The strings that match a pattern and have a length between two bounds.
import type { SchemaDocument } from "../../schema/document.ts";
import type { Range } from "../../schema/variant.ts";
import { type Characters, EMPTY, type Expression, either, type Rules, repeated, sequence } from "./ebnf.ts";
import { lengthOf, type Pattern } from "./patterns.ts";

/** The expression for so many of these characters, as a string spells them. */
export type Speller = (characters: Characters, count: Range) => Expression;

/** Past this many pairs of a place in the pattern and a length, longer strings are left out. */
const MOST_PAIRS = 4000;

function spelled({ unit, count }: Pattern, spell: Speller): Expression {
  if ("characters" in unit) return spell(unit.characters, count);
  const options = unit.options.map((parts) => sequence(...parts.map((part) => spelled(part, spell))));
  return repeated(either(...options), ...count);
}

/** If only one count of the pattern varies, the same pattern with that count held to the length. */
function withCountWithin(pattern: Pattern, [least, most]: Range): Pattern | undefined {
  const { unit, count, unitLength } = pattern;
  const [size, longest] = unitLength;
  if (size === longest && size > 0)
    return {
      ...pattern,
      count: [Math.max(count[0], Math.ceil(least / size)), Math.min(count[1], Math.floor(most / size))],
    };
  if (!("options" in unit) || unit.options.length > 1 || count[0] !== 1 || count[1] !== 1) return undefined;
  const [parts] = unit.options;
  const [varying, ...others] = parts.filter((part) => lengthOf(part)[0] !== lengthOf(part)[1]);
  if (!varying || others.length) return undefined;
  const fixed = size - lengthOf(varying)[0];
  const held = withCountWithin(varying, [least - fixed, most - fixed]);
  return held && { ...pattern, unit: { options: [parts.map((part) => (part === varying ? held : part))] } };
}

/** A state of an automaton, which reads one of `characters`, or nothing if it has none. */
interface State {
  characters?: Characters;
  next: State[];
}

function automatonOf(
  { unit, count: [min, max] }: Pattern,
  after: State,
  most: number,
  document: SchemaDocument,
): State {
  const before = (next: State, part: Pattern): State => automatonOf(part, next, most, document);
  const once = (next: State): State => {
    document.spend(10);
    if ("characters" in unit) return { characters: unit.characters, next: [next] };
    return { next: unit.options.map((parts) => parts.reduceRight(before, next)) };
  };
  let state: State = { next: [after] };
  // A count that the length never lets a string reach is as good as none.
  if (max >= most) state.next.push(once(state));
  else for (let left = max - min; left > 0; left--) state = { next: [after, once(state)] };
  for (let left = min; left > 0; left--) state = once(state);
  return state;
}

/** A rule for each state of the pattern's automaton at each length. */
function counting(
  rules: Rules,
  pattern: Pattern,
  [least, most]: Range,
  spell: Speller,
  document: SchemaDocument,
): Expression {
  const end: State = { next: [] };
  const reachedFrom = (states: State[]): State[] => {
    const reached = new Set(states);
    for (const { characters, next } of reached) if (!characters) for (const state of next) reached.add(state);
    document.spend(reached.size);
    return [...reached].filter((state) => state.characters || state === end);
  };
  const start = automatonOf(pattern, end, most, document);
  const hasNoMost = most >= lengthOf(pattern)[1];
  const layers = [[start]];
  for (let pairs = 0; layers.length <= (hasNoMost ? least : most) && pairs < MOST_PAIRS; ) {
    const layer = [...new Set(reachedFrom(layers[layers.length - 1]).flatMap(({ next }) => next))];
    if (!layer.length) break;
    pairs += layer.length;
    layers.push(layer);
  }
  const units = new Map<Characters, Expression>();
  const unitOf = (characters: Characters): Expression =>
    units.get(characters) ?? units.set(characters, rules.share(spell(characters, [1, 1]))).get(characters);
  const from = (state: State, mayEnd: boolean, onward: (next: State) => Expression): Expression =>
    either(
      ...reachedFrom([state]).map(({ characters, next }) =>
        characters ? sequence(unitOf(characters), onward(next[0])) : mayEnd ? EMPTY : undefined,
      ),
    );
  // Once a string is long enough and can't get too long, its length needs no counting.
  const uncounted = new Map<State, string>();
  const nameOf = (state: State): string =>
    uncounted.get(state) ?? (uncounted.set(state, rules.reserve()).get(state) as string);
  let later = new Map<State, Expression>();
  for (const [length, layer] of [...layers.entries()].reverse()) {
    const longer = later;
    const ruleOf = (state: State): Expression =>
      hasNoMost && length >= least
        ? nameOf(state)
        : rules.share(from(state, length >= least, (next) => longer.get(next)));
    later = new Map(layer.map((state) => [state, ruleOf(state)]));
  }
  for (const [state, name] of uncounted) rules.fill(name, from(state, true, nameOf));
  return later.get(start);
}

export function matching(
  rules: Rules,
  pattern: Pattern,
  length: Range,
  spell: Speller,
  document: SchemaDocument,
): Expression {
  const [[least, most], [shortest, longest]] = [length, lengthOf(pattern)];
  if (least > most || shortest > most || longest < least) return undefined;
  if (least <= shortest && longest <= most) return spelled(pattern, spell);
  const held = withCountWithin(pattern, length);
  if (held || rules.reader === "masks") return spelled(held ?? pattern, spell);
  return counting(rules, pattern, length, spell, document);
}
