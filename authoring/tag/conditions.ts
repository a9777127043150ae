// The conditions under which a statement that several kinds of turn share is the assistant's.
import { BlockClose } from "../../compiler/syntax/tokens.ts";
import type { Layout, Site } from "./sites.ts";

/** When a statement's text is masked: always, never, or where this Jinja expression holds. */
export type When = boolean | string;

const MOST_VARIABLES = 8;
const MOST_TESTS = 6;

const holdsSite = ({ start, end }: Site, site: Site): boolean => start < site.start && site.end < end;

/** The template's own tests that have run by the time the site does, and whose variables have not been set since. */
function testsBefore({ source, top, all }: Layout, site: Site): string[] {
  const tests: string[] = [];
  for (let body: Site[] | undefined = top; body; ) {
    for (const { node, tokens, end } of body) {
      if (node.kind !== "if" || end > site.start) continue;
      const words = tokens.slice(
        2,
        tokens.findIndex(({ tokenType }) => tokenType === BlockClose),
      );
      const isStale = all.some(
        ({ node: other, tokens: [, , name], start }) =>
          (other.kind === "set" || other.kind === "capture") &&
          words[0].startOffset < start &&
          start < site.start &&
          words.some(({ image }) => image === name.image),
      );
      const last = words[words.length - 1];
      if (!isStale && last.image !== ":")
        tests.push(`(${source.slice(words[0].startOffset, last.startOffset + last.image.length)})`);
    }
    const parent: Site | undefined = body.find((outer) => holdsSite(outer, site));
    // A loop gives `loop` another meaning.
    if (parent?.node.kind === "for") tests.length = 0;
    body = parent?.bodies.find((inner) => inner.some((other) => other === site || holdsSite(other, site)));
  }
  return tests.reverse().slice(0, MOST_TESTS);
}

/** The conditions that a tag may be put under, the most natural first. None of them can raise an error. */
export function conditionsOf(layout: Layout): (site: Site) => string[] {
  const { source, all } = layout;
  const readers = source.matchAll(/(?<![\w.])(\w+)(?:\.role\b|(?:\[|\.get\()\s*['"]role['"])/g);
  const names = [...new Set([...readers].map(([, name]) => name))];
  const loops = all.filter(({ node }) => node.kind === "for");
  /** The variables that were last set before the site, within its outermost loop. */
  const variablesAround = (site: Site): string[] => {
    const from = Math.min(...loops.filter((loop) => holdsSite(loop, site)).map(({ start }) => start));
    const assigned = all.flatMap(({ node, start }) =>
      node.kind === "set" && node.target.kind === "name" && from < start && start < site.start ? node.target.name : [],
    );
    return [...new Set(assigned.reverse())].slice(0, MOST_VARIABLES);
  };
  return (site) => {
    const bound = loops.flatMap(({ node, bodies: [body] }) =>
      node.kind === "for" &&
      node.target.kind === "name" &&
      body?.some((inner) => inner === site || holdsSite(inner, site))
        ? node.target.name
        : [],
    );
    const field = (name: string, test: string): string =>
      bound.includes(name) ? `${name}${test}` : `(${name} is defined and ${name}${test})`;
    const messages = [...new Set([...bound, ...names])].filter((name) => names.includes(name) || name === bound[0]);
    const ofLoop = ["previtem", "nextitem"].map((item) => field(`loop.${item}`, "['role'] == 'assistant'"));
    return [
      ...messages.map((name) => field(name, "['role'] == 'assistant'")),
      ...(site.isInLoop ? [...ofLoop, "loop.first", "loop.last"] : []),
      ...(site.isInLoop ? ["tool_calls", "content"].map((key) => field("loop.previtem", `['${key}']`)) : []),
      "(messages and messages[-1]['role'] == 'assistant')",
      // A template that can't print calls leaves an empty turn in their place, which is not to be learnt.
      ...messages
        .filter((name) => bound.includes(name))
        .map((name) => `(${name}['content'] or not ${name}['tool_calls'])`),
      ...["tool_calls", "reasoning_content", "content"].flatMap((key) =>
        messages.map((name) => field(name, `['${key}']`)),
      ),
      ...(source.includes("enable_thinking")
        ? ["(enable_thinking is defined and not enable_thinking)", "enable_thinking"]
        : []),
      ...variablesAround(site),
      ...testsBefore(layout, site),
      "add_generation_prompt",
    ];
  };
}

const MOST_CLAUSES = 4;

interface Clause {
  text: string;
  /** How much it adds to a condition, for a reader. */
  cost: number;
  holds(facts: string): boolean;
}

/** A short condition that holds for just the masked runs: tests, and pairs of tests with `or`, joined by `and`. */
export function fit(masked: string[], others: string[], conditions: string[]): When | undefined {
  let unmasked = others;
  if (!masked.length || !unmasked.length) return masked.length > 0;
  const tests = conditions.flatMap((condition, at): Clause[] => [
    { text: condition, cost: 1, holds: (facts) => facts[at] === "1" },
    {
      text: `not ${/^[^(].* /.test(condition) ? `(${condition})` : condition}`,
      cost: 1.1,
      holds: (facts) => facts[at] === "0",
    },
  ]);
  const pairs = tests.flatMap((a, at) =>
    tests.slice(0, at).map(
      (b): Clause => ({
        text: `(${b.text} or ${a.text})`,
        cost: 2.5,
        holds: (facts) => a.holds(facts) || b.holds(facts),
      }),
    ),
  );
  const usable = [...tests, ...pairs].filter(({ holds }) => masked.every(holds));
  // Where the role matters it is tested first, so that nothing else stands in for it by chance.
  const chosen: string[] = [];
  let best = usable.find((clause) => clause === tests[0] && !unmasked.every(clause.holds));
  while (unmasked.length && chosen.length < MOST_CLAUSES) {
    const rest = unmasked;
    const gain = ({ holds, cost }: Clause): number => rest.filter((facts) => !holds(facts)).length / cost;
    best ??= usable.find(({ holds }) => !rest.some(holds)) ?? usable.toSorted((a, b) => gain(b) - gain(a))[0];
    if (!best || !gain(best)) return undefined;
    chosen.push(best.text);
    unmasked = rest.filter(best.holds);
    best = undefined;
  }
  if (unmasked.length) return undefined;
  return chosen.length > 1 ? chosen.join(" and ") : chosen[0].replace(/^\((.*)\)$/, "$1");
}
