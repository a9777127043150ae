import { TemplateError } from "../../chat/index.ts";
import { bundle } from "../../compiler/bundle/bundle.ts";
import { compileDefinition } from "../../compiler/compile.ts";

export const definitionOf = (source, options = {}) => ({
  sources: [{ name: "default", file: "chat.jinja", source }],
  ...options,
});

/** The template on both in-memory back ends. */
export const inMemory = (source, options) =>
  ["javascript", "closures"].map((backend) => compileDefinition(definitionOf(source, options), backend));

export async function aheadOfTime(source, options, bundleOptions) {
  const { code } = await bundle(definitionOf(source, options), bundleOptions);
  return (await import(`data:text/javascript;base64,${Buffer.from(code).toString("base64")}`)).default;
}

/** The TemplateError that `run` must throw. */
export function errorOf(run) {
  let result: unknown;
  try {
    result = run();
  } catch (error) {
    if (error instanceof TemplateError) return error;
    throw error;
  }
  throw new Error(`Expected a TemplateError, but got ${String(result).slice(0, 200)}`);
}
