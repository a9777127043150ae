import { packagePath } from "../compiler/bundle/package-path.ts";

/** The file that a thread or a process runs, by its two paths in the package. */
export interface Entry {
  source: string;
  built: string;
}

/** How to start it. Of the caller's Node flags it gets only source maps, since --input-type or --inspect would be errors there. */
export function launchOf({ source, built }: Entry): { file: string; argv: string[]; execArgv: string[] } {
  // A bundle for CommonJS has no `import.meta.url`.
  const paths = import.meta.url?.endsWith(".ts") ? ["workers/from-source.mjs", source] : [built];
  const [file, ...argv] = paths.map(packagePath);
  return { file, argv, execArgv: process.sourceMapsEnabled ? ["--enable-source-maps"] : [] };
}
