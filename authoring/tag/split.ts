// Splits a statement that prints both masked and unmasked text into several that print the same.
import { type Expression, literalText } from "../../compiler/syntax/ast.ts";
import { stringValue } from "../../compiler/syntax/literals.ts";
import { type IToken, Quoted } from "../../compiler/syntax/tokens.ts";
import { commonLength } from "../../runtime/common-length.ts";
import type { Edit } from "../check/edits.ts";
import { quote } from "../format/quote.ts";
import { edgesOf, type Visit } from "./observe.ts";
import { closerAfter, lineStartOf, openerBefore, type Site, sourceOf } from "./sites.ts";

/** Put before an operand of `+` that is left alone, so that it still fails if it is not a string. */
const STRICT = "'' + ";
const MOST_HEADERS = 3;
const MARKUP_FILTERS = ["safe", "e", "escape", "forceescape"];

interface Printed {
  value: Expression;
  /** Without parentheses around the whole. */
  tokens: IToken[];
  isStrict: boolean;
}

function outsideBrackets(tokens: IToken[]): IToken[] {
  let depth = 0;
  return tokens.filter(({ image }) => (/^[([{]$/.test(image) ? !depth++ : /^[)\]}]$/.test(image) ? !--depth : !depth));
}

function printedBy({ node, tokens: all }: Site): Printed | undefined {
  if (node.kind !== "print" || !all[0].image.startsWith("{{")) return undefined;
  const { value } = node;
  const isStrict =
    value.kind === "arithmetic" && value.operator === "+" && literalText(value.left) === "" && all[2].image === "+";
  let tokens = all.slice(isStrict ? 3 : 1, -1);
  while (tokens[0].image === "(" && tokens.length > 2 && outsideBrackets(tokens).length === 2)
    tokens = tokens.slice(1, -1);
  return { value: isStrict ? value.right : value, tokens, isStrict };
}

/** The operators at which a statement's expression joins texts. */
export function operatorsOf(site: Site): IToken[] {
  const printed = printedBy(site);
  if (!printed) return [];
  const outer = outsideBrackets(printed.tokens);
  if (printed.value.kind === "concat") return outer.filter(({ image }) => image === "~");
  // Markup escapes whatever is added to it.
  if (printed.tokens.some(({ image }, at, all) => MARKUP_FILTERS.includes(image) && all[at - 1]?.image === "|"))
    return [];
  const sums = new Set<number>();
  for (let node: Expression = printed.value; node.kind === "arithmetic" && node.operator === "+"; node = node.left)
    sums.add(node.at);
  return outer.filter(({ startOffset }) => sums.has(startOffset));
}

function cutAt(text: string, offsets: Iterable<number>): string[] {
  const starts = [...new Set([0, ...offsets])].sort((a, b) => a - b);
  return starts.map((start, at) => text.slice(start, starts[at + 1]));
}

/** A join as several, cut between operands, inside literals, and around an operand that needs more splitting. */
function splitJoin(source: string, { tokens }: Printed, operators: IToken[], visits: Visit[]): string[] {
  const bounds = [-1, ...operators.map((operator) => tokens.indexOf(operator)), tokens.length];
  const operands = bounds.slice(1).map((end, at) => tokens.slice(bounds[at] + 1, end));
  const isLiteral = operands.map((operand) => operand.every(({ tokenType }) => tokenType === Quoted));
  const cutsBefore = new Set<number>();
  const cutsInside = operands.map(() => new Set<number>());
  for (const visit of visits) {
    const starts = [0, ...visit.joints];
    for (const edge of edgesOf(visit)) {
      const opens = visit.masked.some(([start]) => start === edge);
      const at = opens && starts.includes(edge) ? starts.indexOf(edge) : starts.findLastIndex((start) => start <= edge);
      if (starts[at] === edge) cutsBefore.add(at);
      else if (isLiteral[at]) cutsInside[at].add(edge - starts[at]);
      else cutsBefore.add(at).add(at + 1);
    }
  }
  const groups: { parts: string[]; hasLiteral: boolean }[] = [];
  for (const [at, operand] of operands.entries()) {
    const cuts = cutsInside[at];
    const parts = cuts.size ? cutAt(operand.map(stringValue).join(""), cuts).map(quote) : [sourceOf(source, operand)];
    for (const [index, part] of parts.entries()) {
      if (index || !at || cutsBefore.has(at)) groups.push({ parts: [], hasLiteral: false });
      const group = groups[groups.length - 1];
      group.parts.push(part);
      group.hasLiteral ||= isLiteral[at];
    }
  }
  const operator = operators[0].image;
  return groups.map(
    ({ parts, hasLiteral }) => (operator === "+" && !hasLiteral ? STRICT : "") + parts.join(` ${operator} `),
  );
}

type Tag = { print: string } | { block: string };
const printing = (expressions: string[]): Tag[] => expressions.map((print) => ({ print }));

function splitChoice(source: string, { value, tokens, isStrict }: Printed): Tag[] | undefined {
  if (value.kind !== "conditional" || (isStrict && !value.no)) return undefined;
  const outer = outsideBrackets(tokens);
  const ifAt = tokens.indexOf(
    outer.findLast(({ image, startOffset }) => image === "if" && startOffset < value.test.start) as IToken,
  );
  const elseToken = outer.find(({ image, startOffset }) => image === "else" && startOffset >= value.test.end);
  const elseAt = elseToken ? tokens.indexOf(elseToken) : tokens.length;
  const branch = (part: IToken[]): Tag => ({
    print: isStrict ? `${STRICT}(${sourceOf(source, part)})` : sourceOf(source, part),
  });
  return [
    { block: `if ${sourceOf(source, tokens.slice(ifAt + 1, elseAt))}` },
    branch(tokens.slice(0, ifAt)),
    ...(elseToken ? [{ block: "else" }, branch(tokens.slice(elseAt + 1))] : []),
    { block: "endif" },
  ];
}

const reversed = (text: string): string => [...text].reverse().join("");
const commonStart = (texts: string[]): string =>
  texts.reduce((common, text) => common.slice(0, commonLength(common, text)));

/** Text that a macro or a variable holds is cut as it is printed: after its header, or else before what follows the turn. */
function splitValue(expression: string, freeName: () => string, visits: Visit[]): Tag[] | undefined {
  if (visits.some(({ masked }) => masked.length > 1)) return undefined;
  const name = freeName();
  const turns = visits.filter(({ masked }) => masked.length);
  const heads = turns.map(({ text, masked }) => text.slice(0, masked[0][0])).filter(Boolean);
  const tails = turns.map(({ text, masked }) => text.slice(masked[0][1])).filter(Boolean);
  const cut = (filtered: string, ...parts: string[]): Tag[] => [
    { block: `set ${name} = ((${expression}) | string)${filtered}` },
    ...printing(parts),
  ];
  if (heads.length) {
    const header = reversed(commonStart(heads.map(reversed)));
    if (header && heads.every((head) => head.indexOf(header) + header.length === head.length)) {
      const [before, found, after] = [0, 1, 2].map((at) => `${name}[${at}]`);
      // Where only the assistant's turns are printed, one that lacks the header is its text from the start.
      const parts = visits.every(({ text, masked }) => !text || masked.length)
        ? [`${found} and ${before} ~ ${found}`, `${after} if ${found} else ${before}`]
        : [`${before} ~ ${found}`, after];
      return cut(`.partition(${quote(header)})`, ...parts);
    }
    const choices = [...new Set(heads)].sort((a, b) => b.length - a.length);
    if (choices.length > MOST_HEADERS) return undefined;
    const length = choices.map((head) => `${[...head].length} if ${name}.startswith(${quote(head)}) else `).join("");
    return [
      ...cut(""),
      { block: `set ${name}_start = ${length}0` },
      ...printing([`${name}[:${name}_start]`, `${name}[${name}_start:]`]),
    ];
  }
  if (turns.every(({ text, masked }) => masked[0][1] === text.trimEnd().length))
    return cut("", `${name}.rstrip()`, `${name}[${name}.rstrip() | length:]`);
  const { length } = [...tails[0]];
  if (tails.every((tail) => tail === tails[0])) return cut("", `${name}[:-${length}]`, `${name}[-${length}:]`);
  // The token that opens a result may be the one that ends the calls before it.
  const [opener, ...others] = new Set(turns.map(({ text, masked }) => text.slice(0, masked[0][1])));
  const end = [...opener].length;
  return others.length ? undefined : cut("", `${name}[:${end}]`, `${name}[${end}:]`);
}

function tagsFor(source: string, site: Site, visits: Visit[], freeName: () => string): Tag[] | undefined {
  const printed = printedBy(site);
  const literal = site.node.kind === "text" ? site.node.text : literalText(printed?.value);
  if (literal) return printing(cutAt(literal, visits.flatMap(edgesOf)).map(quote));
  if (!printed) return undefined;
  const operators = operatorsOf(site);
  if (operators.length) return printing(splitJoin(source, printed, operators, visits));
  return splitChoice(source, printed) ?? splitValue(sourceOf(source, site.tokens.slice(1, -1)), freeName, visits);
}

/** A call block as a variable that is printed, which can be split in its turn. */
function captured(source: string, site: Site, name: string): Edit {
  const { start, end } = site;
  const closer = closerAfter(source, site);
  // An empty comment drops the line break that the block's last tag did.
  const close = closer === "-%}" ? "-}}" : closer === "%}" && /[\r\n]/.test(source[end] ?? "") ? "}}{# #}" : "}}";
  const text = `${openerBefore(source, site)} set ${name} %}${source.slice(start, end)}{% endset %}{{ ${name} ${close}`;
  return { start, end, text };
}

/** `freeName` gives a name for a new variable. Undefined if the statement can't be split. */
export function split(source: string, site: Site, visits: Visit[], freeName: () => string): Edit | undefined {
  if (site.node.kind === "callBlock") return captured(source, site, freeName());
  const tags = tagsFor(source, site, visits, freeName);
  if (!tags) return undefined;
  const [opener, closer] = [openerBefore(source, site), closerAfter(source, site)];
  const gap = opener === "{%-" ? lineStartOf(source, site) : "";
  const written = tags.map((tag, at) => {
    const isLast = at === tags.length - 1;
    if ("block" in tag) return `${at ? (gap ? "{%-" : "{%") : opener} ${tag.block} ${isLast ? closer : "%}"}`;
    const strips = at ? gap : opener === "{%-";
    return `{{${strips ? "-" : ""} ${tag.print} ${isLast && closer === "-%}" ? "-" : ""}}}`;
  });
  // A text's last line break is in a literal, and one that prints nothing keeps the lines as they were.
  const lineBreak = site.isText ? (/\r?\n$/.exec(source.slice(site.start, site.end))?.[0] ?? "") : "";
  const text = written.join(gap);
  return { start: site.start, end: site.end, text: lineBreak ? text.replace(/-?\}\}$/, `-}}${lineBreak}`) : text };
}
