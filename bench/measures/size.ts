import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Template } from "../../chat/index.ts";
import { importModule } from "../../conformance/backends.ts";
import { SPECIAL_TOKENS, templatePath } from "../../conformance/corpus.ts";
import manifest from "../../package.json" with { type: "json" };
import { bundled, CLI, compileBuilt, runNode } from "../built.ts";
import { chosen, leadingSource, readSources, readWorkloads } from "../corpus.ts";
import { bytes, megabytes } from "../figures.ts";
import type { Measure, Settings } from "../measure.ts";
import { chatBundle, diskUsage, gzippedSize, installTarball, userBundle } from "../weights.ts";

type Row = [label: string, code: string];

const PARTS = ["compile", "trace", "adapt", "parseReply"];

const gzipped = (code: string): string => bytes(gzippedSize(code));

async function compiledModule({ corpus }: Settings, { name, text }: { name: string; text: string }): Promise<string> {
  const request = { ...SPECIAL_TOKENS, ...readWorkloads(corpus)[0].requests[0] };
  const code = runNode([CLI, "compile", templatePath(corpus, name), "--minify"]);
  const { default: template } = await importModule<{ default: Template }>(code);
  if (template.apply(request) !== compileBuilt(text).apply(request)) throw new Error(`${name}'s module is wrong`);
  return code;
}

async function importRows(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const name of PARTS) {
    rows.push([`\`${name}\` from \`chatc\``, await userBundle(`export { ${name} } from "chatc";`, "browser")]);
  }
  for (const [path, targets] of Object.entries(manifest.exports)) {
    if (typeof targets === "string" || !("default" in targets)) continue;
    const name = `chatc${path.slice(1)}`;
    rows.push([`All of \`${name}\``, await userBundle(`export * from "${name}";`, "node")]);
  }
  return rows;
}

function installedSize(): number {
  const folder = mkdtempSync(join(tmpdir(), "chatc-size-"));
  try {
    writeFileSync(join(folder, "package.json"), "{}");
    installTarball(folder);
    return diskUsage(join(folder, "node_modules"));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const measure: Measure = async (settings) => {
  const rows: Row[] = [];
  for (const source of chosen(readSources(settings.corpus), settings.templates)) {
    rows.push([source.name, await compiledModule(settings, source)]);
  }
  const leading = leadingSource(settings);
  const alone = await compiledModule(settings, leading);
  const withChat = await chatBundle(alone);
  const engine = await bundled('export { Template } from "@huggingface/jinja";', true);
  rows.push(
    [`${leading.name} with \`adapt\` and \`parseReply\``, withChat],
    ["@huggingface/jinja, with no template", engine],
    ...(await importRows()),
  );
  return {
    title: "Module size",
    method:
      "A template's row is what `chatc compile --minify` writes, template and runtime together. An import's row is " +
      "what esbuild bundles for it from the built package, with the parts that load lazily. The rows for all of an " +
      "entry point leave out the dependencies and peers. Gzip is at level 9. `node_modules` is counted as `du` does.",
    table: [
      ["Module", "Minified", "Gzipped"],
      ...rows.map(([label, code]) => [label, bytes(Buffer.byteLength(code)), gzipped(code)]),
    ],
    findings: [
      `The module of ${leading.name} is ${gzipped(alone)} gzipped; @huggingface/jinja alone is ${gzipped(engine)}.`,
      `With \`adapt\` and \`parseReply\`, in a browser bundle, it is ${gzipped(withChat)}.`,
      `Installed from its tarball, without ONNX Runtime, chatc's \`node_modules\` is ${megabytes(installedSize())}.`,
    ],
  };
};
