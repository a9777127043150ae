// The rows of a table of options, from an interface's fields and their doc comments. It relies on the formatter's layout.
import { readFileSync } from "node:fs";

/** A doc comment, and a field or a method up to the semicolon that ends a line at the field's own depth. */
const FIELD =
  /^ {2}(?:\/\*\*((?:(?!\*\/)[\s\S])*)\*\/\n {2})?(?:readonly )?(\w+)\??(: ?|(?=[(<]))((?:[^\n]|\n {3,}|\n {2}(?=[})\]>]))*);$/gm;

const onOneLine = (text: string): string => text.replace(/\s*\n\s*(?:\* ?)?/g, " ").trim();

export function optionRows(file: URL, name: string): string[][] {
  const declaration = new RegExp(`^export interface ${name}\\b[^{]*\\{\\n(.*?)^\\}`, "ms");
  const body = declaration.exec(readFileSync(file, "utf8"))?.[1];
  if (!body) throw new Error(`${file} exports no interface ${name} with fields`);
  return Array.from(body.matchAll(FIELD), ([, comment, field, colon, type]) => {
    if (!comment) throw new Error(`${name}.${field} needs a doc comment, since the manual shows it`);
    const written = onOneLine(type.replace(/\/\*\*.*?\*\//gs, ""));
    // A method is shown as the function that a caller gives.
    return [`\`${field}\``, `\`${colon ? written : written.replace(/(.*\)): /, "$1 => ")}\``, onOneLine(comment)];
  });
}
