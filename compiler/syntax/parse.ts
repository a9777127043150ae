import { type IToken, Lexer } from "chevrotain";
import QuickLRU from "quick-lru";
import type { Limits } from "../../runtime/limits.ts";
import { checkLimit, refuse } from "../refusal.ts";
import type { Statement } from "./ast.ts";
import { TemplateParser } from "./template-parser.ts";
import { MODES } from "./tokens.ts";

/** The cache counts entries, so its memory is bounded only if each one's is. */
export const LONGEST_CACHED_SOURCE = 50_000;
/** Tracing, checking and formatting each need a template's tree again soon after it is compiled. */
const trees = new QuickLRU<string, Statement[]>({ maxSize: 4 });
let machinery: { lexer: Lexer; parser: TemplateParser } | undefined;

function build(): NonNullable<typeof machinery> {
  const options = { positionTracking: "onlyOffset", skipValidations: true, recoveryEnabled: false } as const;
  return { lexer: new Lexer({ modes: MODES, defaultMode: "text" }, options), parser: new TemplateParser() };
}

/** Comments are left out: they are what lies between tokens, outside tags. */
export function tokenize(source: string, limits: Limits): IToken[] {
  checkLimit(limits, "sourceLength", source.length, 0);
  machinery ??= build();
  const finalNewline = source.endsWith("\r\n") ? 2 : Number(source.endsWith("\n") || source.endsWith("\r"));
  const { tokens, errors } = machinery.lexer.tokenize(source.slice(0, source.length - finalNewline));
  if (errors.length) {
    const { offset } = errors[0];
    const [character] = source.slice(offset, offset + 2);
    refuse(`"'`.includes(character) ? "This string is never closed" : `Unexpected "${character}"`, offset);
  }
  return tokens;
}

/** Callers may be given the same tree, so none may change it. */
export function parse(source: string, limits: Limits): Statement[] {
  machinery ??= build();
  const key = `${limits.sourceLength} ${limits.nesting} ${source}`;
  const tree = trees.get(key) ?? machinery.parser.parse(tokenize(source, limits), limits);
  if (key.length <= LONGEST_CACHED_SOURCE) trees.set(key, tree);
  return tree;
}
