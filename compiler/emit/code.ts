// The only way to make JavaScript source. A string can't be spliced into it, only quoted.
import type { Literal } from "../lower/ir.ts";

class Code {
  constructor(private readonly text: string) {}

  toString(): string {
    return this.text;
  }
}

// Only the type leaves this file.
export type { Code };

export function js(fixed: TemplateStringsArray, ...parts: (Code | number)[]): Code {
  let text = fixed[0];
  for (let index = 0; index < parts.length; index++) text += parts[index].toString() + fixed[index + 1];
  return new Code(text);
}

/** `Array.join` would copy the code once for each level that it is nested in. */
export function joinCode(parts: Code[], separator: Code = js`, `): Code {
  let text = parts[0]?.toString() ?? "";
  for (let index = 1; index < parts.length; index++) text += separator.toString() + parts[index].toString();
  return new Code(text);
}

/** For chatc's own words and helper names, never for a template's. */
export function identifier(name: string): Code {
  if (!/^[A-Za-z_]\w*$/.test(name)) throw new Error(`Not an identifier: ${name}`);
  return new Code(name);
}

export type Data = Literal | Data[] | { [key: string]: Data };

/** The one literal encoder. */
export function quote(value: Data): Code {
  if (typeof value === "string") return new Code(JSON.stringify(value));
  if (Array.isArray(value)) return js`[${joinCode(value.map(quote))}]`;
  if (typeof value === "object" && value) {
    // A computed key can't set the prototype.
    return js`{ ${joinCode(Object.entries(value).map(([key, item]) => js`[${quote(key)}]: ${quote(item)}`))} }`;
  }
  return new Code(typeof value === "bigint" ? `${value}n` : Object.is(value, -0) ? "-0" : String(value));
}
