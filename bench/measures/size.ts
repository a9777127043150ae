import { gzipSync } from "node:zlib";
import type { Template } from "../../chat/index.ts";
import { importModule } from "../../conformance/backends.ts";
import { SPECIAL_TOKENS, templatePath } from "../../conformance/corpus.ts";
import { bundled, CLI, compileBuilt, runNode } from "../built.ts";
import { chosen, leadingSource, readSources, readWorkloads } from "../corpus.ts";
import { bytes } from "../figures.ts";
import type { Measure } from "../measure.ts";

const gzipped = (code: string): string => bytes(gzipSync(code, { level: 9 }).length);

export const measure: Measure = async (settings) => {
  const request = { ...SPECIAL_TOKENS, ...readWorkloads(settings.corpus)[0].requests[0] };
  const modules = new Map<string, string>();
  for (const { name, text } of chosen(readSources(settings.corpus), settings.templates)) {
    const code = runNode([CLI, "compile", templatePath(settings.corpus, name), "--minify"]);
    const { default: template } = await importModule<{ default: Template }>(code);
    if (template.apply(request) !== compileBuilt(text).apply(request)) throw new Error(`${name}'s module is wrong`);
    modules.set(name, code);
  }
  const engine = await bundled('export { Template } from "@huggingface/jinja";', true);
  modules.set("@huggingface/jinja, with no template", engine);
  const { name } = leadingSource(settings);
  return {
    title: "Module size",
    method: "What `chatc compile --minify` writes, template and runtime together, and that through gzip at level 9.",
    table: [
      ["Module", "Minified", "Gzipped"],
      ...Array.from(modules, ([label, code]) => [label, bytes(Buffer.byteLength(code)), gzipped(code)]),
    ],
    findings: [
      `The module of ${name} is ${gzipped(modules.get(name) as string)} gzipped; ` +
        `@huggingface/jinja alone is ${gzipped(engine)}.`,
    ],
  };
};
