// chatc as users get it. The TypeScript loader adds a call to every closure, so the sources are not what is timed.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import type { Template } from "../chat/index.ts";
import { importModule } from "../conformance/backends.ts";
import { definitionOf, SPECIAL_TOKENS } from "../conformance/corpus.ts";

const pathOf = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

export const CLI: string = pathOf("dist/cli.js");
export const INFERENCE: string = new URL("../dist/inference.js", import.meta.url).href;
export const chatc: typeof import("../chat/index.ts") = await import(new URL("../dist/index.js", import.meta.url).href);

export function compileBuilt(source: string): Template {
  return chatc.compile(source, { specialTokens: SPECIAL_TOKENS });
}

/** One ES module's text, from code that may import the project's files and packages. */
export async function bundled(contents: string, minify = false): Promise<string> {
  const stdin = { contents, resolveDir: pathOf("") };
  const { outputFiles } = await build({ stdin, minify, bundle: true, format: "esm", write: false });
  return outputFiles[0].text;
}

/** The public interface builds closures only where eval is forbidden, and the peers run in this process too. */
export async function loadClosureCompiler(): Promise<(source: string) => Template> {
  const code = await bundled('export { compileDefinition } from "./compiler/compile.ts";');
  const { compileDefinition } = await importModule<typeof import("../compiler/compile.ts")>(code);
  return (source) => compileDefinition(definitionOf("template", source, SPECIAL_TOKENS), "closures");
}

export async function inTemporaryFolder<Result>(work: (folder: string) => Result | Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), "chatc-bench-"));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** What a new Node process prints. */
export function runNode(args: string[], input?: string, variables: Record<string, string> = {}): string {
  // Extra certificates slow every start alike, which would flatter a ratio.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...variables };
  const options = { input, env, encoding: "utf8", maxBuffer: 1 / 0 } as const;
  const { status, stdout, stderr } = spawnSync(process.execPath, args, options);
  if (status !== 0) throw new Error(`node ${args.join(" ")} failed: ${stderr}`);
  return stdout;
}
