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

/** Each is one file, which any bundler can take as a worker. */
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
    plugins: [browserTwins],
    minify: true,
    metafile: true,
    logLevel: "warning",
  });
}
