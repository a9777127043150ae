// A bundle starts a second or two sooner than tsx loads the same files, and runs without tsx's wrappers for names.
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build, type Plugin, transform } from "esbuild";
import tsconfig from "../tsconfig.json" with { type: "json" };
import { kernelBinary } from "./build/kernel.mjs";

/** Each file keeps its own address, and the build is loaded as it was built. */
const inPlace: Plugin = {
  name: "in-place",
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\/dist\// }, ({ path, resolveDir }) => ({
      path: pathToFileURL(resolve(resolveDir, path)).href,
      external: true,
    }));
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const { code } = await transform(await readFile(path, "utf8"), {
        loader: "ts",
        sourcefile: path,
        sourcemap: "inline",
        tsconfigRaw: JSON.stringify(tsconfig),
        define: { "import.meta.url": JSON.stringify(pathToFileURL(path).href) },
      });
      return { contents: code };
    });
  },
};

/** `outfile` must lie in the package, whose dependencies it imports. */
export async function bundleTest(file: string, outfile: string): Promise<void> {
  await build({
    entryPoints: [file],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    target: `node${process.versions.node}`,
    packages: "external",
    ignoreAnnotations: true,
    sourcemap: true,
    sourcesContent: false,
    logLevel: "silent",
    plugins: [kernelBinary, inPlace],
  });
}
