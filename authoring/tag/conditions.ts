// The conditions under which a statement that several kinds of turn share is the assistant's.
import { BlockClose, BlockOpen, type IToken, Quoted } from "../../compiler/syntax/tokens.ts";
import { type Layout, prints, type Site, sourceOf } from "./sites.ts";

/** When a statement's text is masked: always, never, or where this Jinja expression holds. */
export type When = boolean | string;

const MOST_VARIABLES = 8;
const MOST_TESTS = 6;
const MOST_PRINTERS = 3;
const MOST_MARKERS = 2;

const holdsSite = ({ start, end }: Site, site: Site): boolean => start < site.start && site.end < end;

/** The tests of an `if` and of its `elif`s, each as its tokens. */
function testsOf({ node, tokens }: Site): IToken[][] {
  if (node.kind !== "if") return [];
  return node.branches.map(({ test }) => {
    const from = tokens.findLastIndex(
      ({ tokenType, startOffset }) => tokenType === BlockOpen && startOffset < test.start,
    );
    const to = tokens.findIndex(({ tokenType }, at) => at > from && tokenType === BlockClose);
    return tokens.slice(from + 2, tokens[to - 1].image === ":" ? to - 1 : to);
  });
}

/**
 * The template's own tests that have run by the time the site does, and whose variables have not been set since. After
 * them come those that tell whether an earlier `if` printed, since a header is masked once its turn has begun.
 */
function testsBefore({ source, top, all }: Layout, site: Site): string[] {
  const isStale = (words: IToken[]): boolean =>
    all.some((other) => {
      const { node, tokens, start } = other;
      if (start < words[0].startOffset || start >= site.start) return false;
      const isLoop = node.kind === "for" && holdsSite(other, site);
      const names =
        node.kind === "set" || node.kind === "capture"
          ? [tokens[2].image]
          : isLoop
            ? [
                "loop",
                ...tokens
                  .slice(
                    2,
                    tokens.findIndex(({ image }) => image === "in"),
                  )
                  .map(({ image }) => image),
              ]
            : [];
      return words.some(({ image }) => names.includes(image));
    });
  /** When a body prints, as an expression that tries the same tests in the same order. Undefined if one is stale. */
  function whenPrints(body: Site[]): string | undefined {
    const printing = body.filter(({ node }) => prints(node));
    if (printing.some(({ node }) => node.kind !== "if")) return "true";
    const choices = printing.map((choice) => {
      const own = testsOf(choice);
      const inner = choice.bodies.map(whenPrints);
      if (own.some(isStale) || inner.includes(undefined)) return undefined;
      return own.reduceRight((rest, words, at) => {
        const test = `(${sourceOf(source, words)})`;
        if (rest === "false") return inner[at] === "true" ? test : `(${test} and ${inner[at]})`;
        if (inner[at] === "false") return `(not ${test} and ${rest})`;
        return inner[at] === "true" ? `(${test} or ${rest})` : `(${inner[at]} if ${test} else ${rest})`;
      }, inner[own.length] ?? "false");
    });
    if (choices.includes(undefined)) return undefined;
    return choices.length > 1 ? `(${choices.join(" or ")})` : (choices[0] ?? "false");
  }
  const tests: string[] = [];
  const printed: string[] = [];
  for (let body: Site[] | undefined = top; body; ) {
    for (const earlier of body) {
      if (earlier.node.kind !== "if" || earlier.end > site.start) continue;
      const [words] = testsOf(earlier);
      if (!isStale(words)) tests.push(`(${sourceOf(source, words)})`);
      const when = earlier.isInLoop && prints(earlier.node) && whenPrints([earlier]);
      if (when) printed.push(when);
    }
    const parent: Site | undefined = body.find((outer) => holdsSite(outer, site));
    // What is tested before the outermost loop is no matter of one turn.
    if (parent?.node.kind === "for" && !parent.isInLoop) tests.length = 0;
    body = parent?.bodies.find((inner) => inner.some((other) => other === site || holdsSite(other, site)));
  }
  return [...new Set([...tests.reverse().slice(0, MOST_TESTS), ...printed.reverse().slice(0, MOST_PRINTERS)])];
}

/** Whether a test only compares variables with constants, and so can be tried anywhere. */
const isHarmless = (words: IToken[]): boolean =>
  words.every(({ image, tokenType }, at) => {
    const before = words[at - 1]?.image;
    if (image === "(" || image === "[") return !before || ["in", "and", "or", "not", "("].includes(before);
    if (image === "in") return words[at + 1].image === "[";
    if (before === "is" || (before === "not" && words[at - 2]?.image === "is"))
      return ["not", "defined", "undefined", "none", "true", "false"].includes(image);
    return tokenType === Quoted || /^(?:\w+|[=!]=|[,)\]])$/.test(image);
  });

/** The tests that choose a generation prompt. What that prompt holds is not the assistant's text in any turn. */
function promptTests({ source, all }: Layout): string[] {
  const prompts = all.filter((site) => testsOf(site)[0]?.some(({ image }) => image === "add_generation_prompt"));
  const choices = all.filter((site) => !site.isInLoop && prompts.some((prompt) => holdsSite(prompt, site)));
  const tests = choices.flatMap(testsOf).filter(isHarmless);
  return [...new Set(tests.map((words) => `(${sourceOf(source, words)})`))].slice(0, MOST_TESTS);
}

/** The conditions that a tag may be put under, the most natural first. None of them can raise an error. */
export function conditionsOf(layout: Layout): (site: Site) => string[] {
  const { source, all } = layout;
  const readers = source.matchAll(/(?<![\w.])(\w+)(?:\.role\b|(?:\[|\.get\()\s*['"]role['"])/g);
  const names = [...new Set([...readers].map(([, name]) => name))];
  const loops = all.filter(({ node }) => node.kind === "for");
  const settings = promptTests(layout);
  // The markers that the template looks for in a text, such as those of reasoning that is written in the content.
  const markers = [...new Set(source.match(/(['"])[<[][^'"\\\n]+\1(?= (?:not )?in )/g))].slice(0, MOST_MARKERS);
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
      ...settings,
      ...messages
        .filter((name) => bound.includes(name) && names.includes(name))
        .flatMap((name) =>
          markers.map((marker) => `(${name}['content'] is string and ${marker} in ${name}['content'])`),
        ),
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
function conjunction(masked: string[], others: string[], conditions: string[]): string | undefined {
  let unmasked = others;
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
  // The test of an `if` tag can be a choice only within parentheses.
  return chosen.length > 1 || /\bif\b/.test(chosen[0]) ? chosen.join(" and ") : chosen[0].replace(/^\((.*)\)$/, "$1");
}

/** A condition that holds for just the masked runs. It may be the others that are simple to describe. */
export function fit(masked: string[], others: string[], conditions: string[]): When | undefined {
  if (!masked.length || !others.length) return masked.length > 0;
  const direct = conjunction(masked, others, conditions);
  if (direct) return direct;
  const opposite = conjunction(others, masked, conditions);
  return opposite && `not (${opposite})`;
}
