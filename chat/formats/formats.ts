import { compile } from "../../compiler/compile.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { BUILT_IN, type FormatName } from "./built-in.ts";
import { jinjaOf } from "./jinja.ts";
import { checkTable, type Delimiters } from "./table.ts";

export interface Format extends Template {
  /** The format as a chat template, which Python renders the same. */
  toJinja(): string;
}

function compileFormat(delimiters: Delimiters, name: string): Format {
  const source = jinjaOf(checkTable(delimiters, name));
  return { ...compile(source, { name }), toJinja: () => source };
}

/** Makes a template from a table of delimiters. It throws a TemplateError of kind "request" if the table is wrong. */
export function defineFormat(delimiters: Delimiters): Format {
  return compileFormat(delimiters, "defineFormat");
}

function compiledOnFirstUse(): Record<FormatName, Format> {
  const all = {} as Record<FormatName, Format>;
  for (const [name, delimiters] of Object.entries(BUILT_IN)) {
    let format: Format | undefined;
    Object.defineProperty(all, name, { enumerable: true, get: () => (format ??= compileFormat(delimiters, name)) });
  }
  return all;
}

/** The built-in formats. */
export const formats: Readonly<Record<FormatName, Format>> = /* @__PURE__ */ compiledOnFirstUse();
