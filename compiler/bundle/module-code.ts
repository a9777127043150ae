import type { Definition } from "../../runtime/chat/template.ts";
import type { Site } from "../../runtime/errors.ts";
import { translate } from "../compile.ts";
import { type Code, type Data, joinCode, js, quote } from "../emit/code.ts";
import { emitJavaScript } from "../emit/javascript.ts";

export interface ModuleCode {
  /** What it needs of runtime/helpers.ts, between commas. With filters or globals, it also needs `extensions`. */
  imports: Code;
  code: Code;
  variables: string[];
}

/** Each offset is written as its distance from the one before, which takes half the digits. */
function sitesCode(sites: Site[], name: Code): Code {
  const steps = sites.map(([offset, ...operands], index) => [offset - (sites[index - 1]?.[0] ?? 0), ...operands]);
  return js`const ${name} = ${quote(steps)};\n${name}.reduce((offset, site) => (site[0] += offset), 0);\n`;
}

/** A compiled module, but for its imports. */
export function moduleCode(definition: Definition): ModuleCode {
  const { sources, specialTokens, limits, filters, globals } = definition;
  // The sources stay in the module for error excerpts, and for `trace` and its kin.
  const stored = quote({
    sources,
    ...(specialTokens && { specialTokens }),
    ...(limits && { limits }),
  } as unknown as Data);
  const parts = sources.map((source, index) =>
    translate({ sources, limits, filters, globals }, source, (program) => ({
      ...program,
      ...emitJavaScript(program, js`sites${index}`),
    })),
  );
  const variables = parts.flatMap((part) => part.variables);
  const helpers = new Map(parts.flatMap((part) => [...part.helpers]));
  const code = js`${joinCode(
    parts.map(({ code }, index) => js`const render${index} = ${code};\n`),
    js``,
  )}
${joinCode(
  parts.map(({ sites }, index) => sitesCode(sites, js`sites${index}`)),
  js``,
)}
const definition = ${filters || globals ? js`{ ...${stored}, filters: extensions.filters, globals: extensions.globals }` : stored};
export default createTemplate(definition, [${joinCode(parts.map((_, index) => js`render${index}`))}]);`;
  return { imports: js`createTemplate, ${joinCode([...helpers.values()])}`, code, variables };
}
