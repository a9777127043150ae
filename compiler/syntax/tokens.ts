import { createToken, type ITokenConfig, Lexer, type TokenType } from "chevrotain";
import { BLANK, closer, matchComment, matchFrom, matchText } from "./whitespace.ts";

export type { IToken } from "chevrotain";

type Options = Omit<ITokenConfig, "name">;

function token(name: string, options: Options): TokenType {
  return createToken({ name, label: name, line_breaks: false, ...options });
}

function category(name: string): TokenType {
  return token(name, { pattern: Lexer.NA });
}

/** For patterns that Chevrotain can't analyse or whose flags it drops. `first` lists the characters they start with. */
function matching(name: string, pattern: RegExp, first: (string | number)[], options: Options = {}): TokenType {
  const exec = (source: string, offset: number): RegExpExecArray | null => matchFrom(pattern, source, offset);
  return token(name, { pattern: { exec }, start_chars_hint: first, ...options });
}

function symbol(text: string, options: Options = {}): TokenType {
  return token(`"${text}"`, { pattern: text, ...options });
}

// Past Latin-1, Chevrotain files its hints in buckets of 255 characters.
const NON_ASCII = Array.from({ length: 385 }, (_, index) => (index < 128 ? index + 128 : (index - 127) * 255 + 1));
const LETTERS = [..."abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"];
const DIGITS = [..."0123456789"];
const RUN = "\\d+(?:_\\d+)*";

export const Text = token("text", { pattern: { exec: matchText } });
const Comment = token("a comment", { pattern: { exec: matchComment }, group: Lexer.SKIPPED });
export const PrintOpen = token('"{{"', { pattern: /\{\{[-+]?/, push_mode: "print" });
export const BlockOpen = token('"{%"', { pattern: /\{%[-+]?/, push_mode: "block" });
export const PrintClose = matching('"}}"', new RegExp(`-\\}\\}${BLANK}*|\\}\\}`, "y"), [..."-}"], { pop_mode: true });
export const BlockClose = matching('"%}"', new RegExp(closer("%"), "y"), [..."+-%"], { pop_mode: true });

const Space = matching("space", new RegExp(`${BLANK}+`, "y"), [..." \t\n\v\f\r\x1c\x1d\x1e\x1f", ...NON_ASCII], {
  group: Lexer.SKIPPED,
});
export const Name = matching("a name", /[\p{XID_Start}_]\p{XID_Continue}*/uy, [...LETTERS, ...NON_ASCII]);
export const Quoted = matching("a string", /'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"/sy, ["'", '"']);
export const Float = matching(
  "a float",
  new RegExp(`(?<!\\.)${RUN}(?:(?:\\.${RUN})?e[+-]?${RUN}|\\.${RUN})`, "iy"),
  DIGITS,
);
export const Integer = matching(
  "an integer",
  /0b(?:_?[01])+|0o(?:_?[0-7])+|0x(?:_?[\da-f])+|[1-9]\d*(?:_\d+)*|0(?:_?0)*/iy,
  DIGITS,
);

export const Sign = category("a sign");
export const Operator = category("an operator");
export const Comparator = category("a comparison");
export const Connective = category('"and" or "or"');
/** A tag that ends a body: `elif`, `else` or an end tag. */
export const Ending = category("an end tag");

export const Star = symbol("*", { categories: Operator });
export const DoubleStar = symbol("**", { categories: Operator });
export const Assign = symbol("=");
export const Dot = symbol(".");
export const Comma = symbol(",");
export const Colon = symbol(":");
export const Pipe = symbol("|");

// Inside brackets, `}}` and `%}` close nothing.
const opening = (text: string): TokenType => symbol(text, { push_mode: "brackets" });
const closing = (text: string): TokenType => symbol(text, { pop_mode: true });
export const [OpenParen, OpenBracket, OpenBrace] = [..."([{"].map(opening);
export const [CloseParen, CloseBracket, CloseBrace] = [...")]}"].map(closing);

const BODY_TAGS = ["if", "for", "set", "with", "macro", "call", "filter", "generation", "block"] as const;
const OTHER_TAGS = ["elif", "else", "print", "break", "continue"] as const;
const OTHER_WORDS = ["and", "or", "not", "in", "is", "recursive", "scoped", "required"] as const;
export type BodyTag = (typeof BODY_TAGS)[number];
type Word = BodyTag | `end${BodyTag}` | (typeof OTHER_TAGS)[number] | (typeof OTHER_WORDS)[number];

export const TAG_NAMES = [...BODY_TAGS, ...BODY_TAGS.map((tag) => `end${tag}`), ...OTHER_TAGS];

/** Jinja reserves no word, so each is also a name. */
function keyword(word: string): TokenType {
  const roles = /^(el|end)/.test(word) ? [Ending] : word === "and" || word === "or" ? [Connective] : [];
  return symbol(word, { longer_alt: Name, categories: [Name, ...roles, ...(word === "in" ? [Comparator] : [])] });
}

export const WORDS = Object.fromEntries([...TAG_NAMES, ...OTHER_WORDS].map((word) => [word, keyword(word)])) as Record<
  Word,
  TokenType
>;

const EXPRESSION = [
  ...[Space, Float, Integer, Quoted, ...Object.values(WORDS), Name, DoubleStar, Star],
  ...["+", "-"].map((text) => symbol(text, { categories: [Sign, Operator] })),
  ...["//", "/", "%", "~"].map((text) => symbol(text, { categories: Operator })),
  ...["==", "!=", "<=", ">=", "<", ">"].map((text) => symbol(text, { categories: Comparator })),
  ...[Assign, Dot, Comma, Colon, Pipe, OpenParen, OpenBracket, OpenBrace],
];

export const MODES = {
  text: [Text, Comment, PrintOpen, BlockOpen],
  print: [PrintClose, ...EXPRESSION],
  block: [BlockClose, ...EXPRESSION],
  brackets: [CloseParen, CloseBracket, CloseBrace, ...EXPRESSION],
};

export const VOCABULARY = [...new Set(Object.values(MODES).flat()), Sign, Operator, Comparator, Connective, Ending];
