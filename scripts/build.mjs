// Bundles the entry points into dist/, with the used parts of each package that they import from devDependencies.
// docs/reference/package.md says which packages are bundled, and why. The code is not minified, so that stack traces can be read.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildBrowserWorkers } from "./build/browser-workers.mjs";
import { writeDeclarations } from "./build/declarations.mjs";
import { externals } from "./build/externals.mjs";
import { kernelBinary } from "./build/kernel.mjs";
import { licencesOf } from "./build/licences.mjs";
import { buildPage } from "./build/page.mjs";
import { requireBuiltins } from "./build/require-builtins.mjs";
import { removeIdleMaps } from "./build/source-maps.mjs";

/** What package.json exports. */
const LIBRARIES = {
  index: "chat/index.ts",
  node: "sources/index.ts",
  plugin: "integrations/plugin.ts",
  inference: "inference/index.ts",
  tokenizer: "inference/tokenizer/index.ts",
  check: "authoring/check/index.ts",
  langchain: "integrations/langchain/index.ts",
  "ai-sdk": "integrations/ai-sdk/index.ts",
};
/** What runs only in browsers. */
const BROWSER = { "inference.browser": "inference/browser/index.ts", "playground-worker": "playground/worker/main.ts" };
/** What runs as a process or a thread. */
const PROGRAMS = {
  cli: "cli/main.ts",
  engine: "inference/engine/process/main.ts",
  "dataset-worker": "dataset/worker.ts",
  "grammar-worker": "inference/sampling/grammar/worker.ts",
  "vision-worker": "inference/engine/vision/worker.ts",
  "serve-worker": "server/http/worker.ts",
};
/** Nothing imports these. Each keeps what it needs out of the compiler's chunk, which a user's bundler can then drop. */
const BOUNDARIES = {
  "chunks/adapt": "chat/adapt/adapt.ts",
  "chunks/reply": "chat/reply/reply.ts",
  "chunks/grammar": "chat/reply/grammar/reply-grammar.ts",
};

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist", { recursive: true, force: true });
const [main, ...others] = await Promise.all([
  build({
    entryPoints: { ...LIBRARIES, ...BROWSER, ...PROGRAMS, ...BOUNDARIES },
    outdir: "dist",
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    mainFields: ["module", "main"],
    plugins: [externals(Object.keys({ ...dependencies, ...peerDependencies })), requireBuiltins, kernelBinary],
    minifySyntax: true,
    sourcemap: true,
    // The sources would add 3 MB, and a stack trace needs only their names and lines.
    sourcesContent: false,
    metafile: true,
    logLevel: "warning",
  }),
  buildBrowserWorkers(Object.keys(peerDependencies)),
  buildPage(),
  writeDeclarations(LIBRARIES),
]);
removeIdleMaps(main.metafile);
const metafiles = [main, ...others.flat()].flatMap((result) => result?.metafile ?? []);
// `chatc playground --write` copies this file into a site, with some of the dependencies.
writeFileSync("dist/BUNDLED-LICENSES.txt", licencesOf(metafiles, Object.keys(dependencies)));
