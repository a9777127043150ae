import { existsSync } from "node:fs";
import nodeModule from "node:module";
import { dirname, join, resolve } from "node:path";

/** Where `specifier` lies, as the file `importer` would find it, or undefined if it isn't installed there. */
export function resolveFrom(importer: string, specifier: string): string | undefined {
  try {
    // webpack follows a plain call of createRequire, and would bundle the file whose path is wanted.
    return (Reflect.get(nodeModule, "createRequire") as typeof nodeModule.createRequire)(importer).resolve(specifier);
  } catch {
    return undefined;
  }
}

/**
 * A file of the installed package. In an app's bundle, `import.meta.url` is missing or names the place where the app was
 * built, so the package is also looked for from the running program and from the working folder.
 */
export function packagePath(relative: string): string {
  for (const importer of [import.meta.url, process.argv[1], resolve("package.json")]) {
    const manifest = resolveFrom(importer, "chatc/package.json");
    const path = manifest && join(dirname(manifest), relative);
    if (path && existsSync(path)) return path;
  }
  throw new Error(
    `Cannot find chatc/${relative}, which can't be part of a bundle. Install chatc in the node_modules beside the bundle. ` +
      'In Next.js, set `serverExternalPackages: ["chatc"]`, and for a standalone build `outputFileTracingIncludes`.',
  );
}
