import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "esbuild";

const WORKERS = {
  "browser-engine": "inference/browser/worker.ts",
  "browser-grammar": "inference/sampling/grammar/worker.ts",
  "browser-vision": "inference/browser/vision-worker.ts",
};

/** Takes NAME.browser.ts for NAME.ts, wherever there is one. */
const browserTwins = {
  name: "browser-twins",
  setup(plugin) {
    plugin.onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir }) => {
      const twin = resolve(resolveDir, path.replace(/ts$/, "browser.ts"));
      return existsSync(twin) ? { path: twin } : undefined;
    });
    plugin.onResolve({ filter: /^onnxruntime-node$/ }, () => ({
      path: resolve("inference/engine/runners/onnxruntime.browser.ts"),
    }));
  },
};

/** XGrammar imports Node's modules in branches that no browser takes, and webpack refuses to build a page that names one. */
const withoutNodeModules = {
  name: "without-node-modules",
  setup(plugin) {
    plugin.onResolve({ filter: /^(module|url)$/ }, ({ path }) => ({ path, namespace: "empty" }));
    plugin.onLoad({ filter: /./, namespace: "empty" }, () => ({ contents: "" }));
  },
};

/** Each is one file that imports only the `external` packages, so any bundler can take it as a worker. */
export function buildBrowserWorkers(external) {
  return build({
    entryPoints: WORKERS,
    // Beside the chunk that starts them.
    outdir: "dist/chunks",
    bundle: true,
    format: "esm",
    platform: "browser",
    target: "es2023",
    external,
    plugins: [browserTwins, withoutNodeModules],
    // XGrammar is a UMD script. If these names stayed, an app's bundler would take the whole worker for CommonJS.
    define: { exports: "undefined", module: "undefined", define: "undefined" },
    minifySyntax: true,
    metafile: true,
    logLevel: "warning",
  });
}
