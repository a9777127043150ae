const ESCAPES: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "'": "\\'" };

/** A text as a Jinja string, with only the escapes that other engines read too. */
export function quote(text: string): string {
  const isDouble = text.includes("'") && !text.includes('"');
  const escaped = text.replace(isDouble ? /[\\\n\r\t]/g : /[\\\n\r\t']/g, (character) => ESCAPES[character]);
  return isDouble ? `"${escaped}"` : `'${escaped}'`;
}
