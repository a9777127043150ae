// Bundles the entry points into dist/, with each package that they import from devDependencies inside.
// Importing Chevrotain unbundled takes 250 ms.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist", { recursive: true, force: true });
const shared = {
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  // "chatc" must load in a browser as it is, so what is bundled into it may not need Node.
  conditions: ["browser"],
  metafile: true,
  minifyWhitespace: true,
  minifySyntax: true,
  logLevel: "warning",
};
const packages = Object.keys({ ...dependencies, ...peerDependencies });
const library = await build({
  ...shared,
  entryPoints: {
    index: "chat/index.ts",
    node: "sources/index.ts",
    plugin: "integrations/plugin.ts",
    inference: "inference/index.ts",
    langchain: "integrations/langchain/index.ts",
    engine: "inference/engine/process/main.ts",
    "serve-worker": "server/http/worker.ts",
  },
  chunkNames: "chunks/[name]-[hash]",
  external: packages,
});
// The command is built apart, so that it starts on few files.
const command = await build({
  ...shared,
  entryPoints: { cli: "cli/main.ts", "dataset-worker": "dataset/worker.ts" },
  chunkNames: "chunks/cli-[name]-[hash]",
  external: packages,
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
});

const inputs = [library, command].flatMap(({ metafile }) => Object.keys(metafile.inputs));
const bundled = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
const licences = [...bundled].sort().map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `# ${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
});
writeFileSync("dist/BUNDLED-LICENSES.txt", licences.join("\n\n"));

execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.types.json"], { stdio: "inherit" });
