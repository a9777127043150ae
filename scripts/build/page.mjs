import { copyFileSync } from "node:fs";
import { build } from "esbuild";

const COMMON = { bundle: true, minify: true, target: "es2023", metafile: true, logLevel: "warning" };

/** The playground's page, and the helpers that it puts into a module for download. Its worker shares the library's chunks. */
export async function buildPage() {
  const entryPoints = ["main.tsx", "style.css"].map((name) => ({ in: `playground/page/${name}`, out: "playground" }));
  const builds = await Promise.all([
    build({ ...COMMON, entryPoints, outdir: "dist", format: "esm" }),
    build({
      ...COMMON,
      entryPoints: ["runtime/helpers.ts"],
      outfile: "dist/playground-runtime.js",
      globalName: "chatcRuntime",
    }),
  ]);
  copyFileSync("playground/page/index.html", "dist/index.html");
  return builds;
}
