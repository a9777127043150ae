// transformers' `response_template`. Its patterns keep to what JavaScript and Python's `regex` read alike, with "." for any character.

export interface ValueParser {
  name: "text" | "json";
  args: { strip?: boolean; allow_non_json?: boolean };
}

export interface ContentArguments {
  unquoted_keys?: boolean;
  string_delims?: [open: string, close: string][];
  tag_pattern?: string;
  value_parser?: ValueParser;
  value_parser_by?: { group: string; parsers: Record<string, ValueParser> };
}

export interface ResponseField {
  /** The field without one gets all the text that is in no other. */
  open_pattern?: string;
  close_pattern?: string;
  content: "text" | "json" | "xml-inline";
  content_args?: ContentArguments;
  repeats?: boolean;
  join?: string;
  transform?: object;
  transform_each?: boolean;
}

export interface ResponseTemplate {
  defaults: { role: "assistant" };
  start_anchor_pattern: string;
  fields: Record<string, ResponseField>;
}

export function inexpressible(reason: string): never {
  throw new Error(`A response_template can't express this template's replies: ${reason}. Nothing was saved.`);
}

/** Python's `$` also matches before a last newline. */
export const END_OF_TEXT = "(?!.)";

export const exactly = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The text, with any whitespace or none where it has some. */
export const loosely = (text: string): string => exactly(text).replace(/\s+/g, "\\s*");

/** The longest comes first. With no options, it matches nothing. */
export function anyOf(patterns: string[]): string {
  const options = [...new Set(patterns)].sort((a, b) => b.length - a.length);
  return options.length ? `(?:${options.join("|")})` : "(?!)";
}
