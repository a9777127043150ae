// A bundle starts a second or two sooner than tsx loads the same files, and runs without tsx's wrappers for names.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { SourceMap } from "node:module";
import { basename, join, relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build, type OnLoadResult, type Plugin, transform } from "esbuild";
import tsconfig from "../tsconfig.json" with { type: "json" };
import { kernelBinary } from "./build/kernel.mjs";

/** Told that it is built, this file starts the build's threads and processes, each a second sooner than from the sources. */
const LAUNCHER = resolve("workers/entry.ts");

/** Undefined for a file that never asks where it is, which esbuild then loads by itself. */
async function withOwnAddress(path: string): Promise<OnLoadResult | undefined> {
  const source = await readFile(path, "utf8");
  if (!source.includes("import.meta.url")) return undefined;
  const { code } = await transform(source, {
    loader: "ts",
    sourcefile: path,
    sourcemap: "inline",
    tsconfigRaw: JSON.stringify(tsconfig),
    define: { "import.meta.url": JSON.stringify(pathToFileURL(path === LAUNCHER ? "dist/index.js" : path).href) },
  });
  return { contents: code };
}

/** Each file keeps its own address, and the build is loaded as it was built. */
const inPlace: Plugin = {
  name: "in-place",
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\/dist\// }, ({ path, resolveDir }) => ({
      path: pathToFileURL(resolve(resolveDir, path)).href,
      external: true,
    }));
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => withOwnAddress(path));
  },
};

/** Chevrotain is hundreds of modules, which take most test files longer to load than all else. This makes one of them. */
async function joinedChevrotain(folder: string): Promise<Record<string, string>> {
  const outfile = resolve(folder, "chevrotain.mjs");
  // Other files may be loading it when one that failed is bundled again.
  if (!existsSync(outfile))
    await build({ entryPoints: ["chevrotain"], outfile, bundle: true, format: "esm", logLevel: "error" });
  return { chevrotain: pathToFileURL(outfile).href };
}

/** Where a test file's bundle is, in a folder that `bundleTests` has filled. */
export const bundleOf = (file: string, folder: string): string =>
  join(folder, `${encodeURIComponent(file).replaceAll("%", "_")}.mjs`);

/** One build reads each source once for all the files. `folder` must lie in the package, whose dependencies they import. */
export async function bundleTests(files: string[], folder: string, sourcemap = false): Promise<void> {
  await build({
    entryPoints: files.map((file) => ({ in: file, out: basename(bundleOf(file, folder), ".mjs") })),
    outdir: folder,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    format: "esm",
    platform: "node",
    target: `node${process.versions.node}`,
    packages: "external",
    alias: await joinedChevrotain(folder),
    ignoreAnnotations: true,
    sourcemap,
    sourcesContent: false,
    logLevel: "error",
    plugins: [kernelBinary, inPlace],
  });
}

/** Gives the stacks in a bundle's output their places in the sources. Only a file that fails needs its source map. */
export async function withSourcePlaces(output: string, test: string, folder: string): Promise<string> {
  const bundle = bundleOf(test, folder);
  const address = pathToFileURL(bundle).href;
  if (!output.includes(address)) return output;
  await bundleTests([test], folder, true);
  const map = new SourceMap(JSON.parse(await readFile(`${bundle}.map`, "utf8")));
  return output.replace(/(file:\S+?):(\d+):(\d+)/g, (place, file, line, column) => {
    const entry = file === address && map.findEntry(line - 1, column - 1);
    if (!entry || !("originalSource" in entry)) return place;
    const source = relative(".", resolve(folder, entry.originalSource));
    return `${source}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
  });
}
