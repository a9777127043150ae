import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

const RELATIVE_IMPORT = /(?:from |import\(?\s?)"(\.[^"]+\.ts)"/g;
/** Their types are made of those of other packages' ES modules: LangChain's classes differ by kind, and `ai` has one. */
const ES_ONLY = ["langchain", "ai-sdk"];

/** Copies the declarations of `sources` and of all that they import. The rest describe nothing that users can name. */
function copyReachable(sources, emitted) {
  const reached = new Set(sources.map((source) => join(source)));
  for (const source of reached) {
    const file = source.replace(/\.ts$/, ".d.ts");
    const text = readFileSync(join(emitted, file), "utf8");
    mkdirSync(join("dist/types", dirname(file)), { recursive: true });
    writeFileSync(join("dist/types", file), text);
    for (const [, path] of text.matchAll(RELATIVE_IMPORT)) reached.add(join(dirname(source), path));
  }
}

/** Writes dist/NAME.d.ts for `import` and dist/NAME.d.cts for `require`, over one set of declarations. */
export async function writeDeclarations(entryPoints) {
  const emitted = mkdtempSync(join(tmpdir(), "chatc-types-"));
  const command = ["node_modules/typescript/bin/tsc", "-p", "tsconfig.types.json", "--outDir", emitted];
  try {
    await promisify(execFile)(process.execPath, command);
    copyReachable(Object.values(entryPoints), emitted);
  } finally {
    rmSync(emitted, { recursive: true });
  }

  // Both kinds of module may import CommonJS declarations, while only one may import an ES module's.
  writeFileSync("dist/types/package.json", '{ "type": "commonjs" }\n');
  for (const [name, source] of Object.entries(entryPoints)) {
    const text = `export * from "./types/${source.replace(/\.ts$/, ".js")}";\n`;
    writeFileSync(`dist/${name}.d.ts`, text);
    if (!ES_ONLY.includes(name)) writeFileSync(`dist/${name}.d.cts`, text);
    else writeFileSync(`dist/types/${dirname(source)}/package.json`, '{ "type": "module" }\n');
  }
}
