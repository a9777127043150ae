// Bundles the entry points into dist/. Chevrotain is bundled too: importing it unbundled takes 250 ms.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

// Code that one build generated must never run on another build's runtime.
const digest = createHash("sha256");
for (const folder of ["compiler", "runtime"]) {
  const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(".ts"));
  for (const file of files.sort()) digest.update(readFileSync(`${folder}/${file}`));
}

rmSync("dist", { recursive: true, force: true });
const shared = {
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  minifyWhitespace: true,
  minifySyntax: true,
  logLevel: "warning",
};
const packages = Object.keys({ ...dependencies, ...peerDependencies });
await build({
  ...shared,
  entryPoints: {
    index: "compiler/index.ts",
    node: "compiler/node.ts",
    inference: "inference/index.ts",
    worker: "inference/decoding/worker.ts",
  },
  chunkNames: "chunks/[name]-[hash]",
  external: packages,
});
// The command is built apart and with commander inside, so that it starts on few files.
await build({
  ...shared,
  entryPoints: { cli: "cli/main.ts", "dataset-worker": "cli/dataset/worker.ts" },
  chunkNames: "chunks/cli-[name]-[hash]",
  external: packages.filter((name) => name !== "commander"),
  define: { BUILD_ID: JSON.stringify(digest.digest("hex")) },
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
});
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.types.json"], { stdio: "inherit" });
