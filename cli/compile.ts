import { resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { describeUnsetTokens } from "../sources/bare-template.ts";
import { importExtensions } from "../sources/extensions.ts";
import { readWithUnsetTokens, type SourceFlags, templateCommand } from "./template-source.ts";

interface CompileFlags extends SourceFlags {
  output?: string;
  minify?: boolean;
}

export function addCompile(program: Command): void {
  templateCommand(program, "compile")
    .description("write a template as a self-contained module")
    .option(
      "-o, --output <file>",
      "the .js, .mjs or .cjs file, with its types beside it (default: stdout)",
      parseModulePath,
    )
    .option("--minify", "make the module as small as possible")
    .action(compile);
}

function parseModulePath(path: string): string {
  if (!/\.[cm]?js$/.test(path))
    throw new InvalidArgumentError("The name must end in .js or .mjs, or in .cjs for CommonJS.");
  return path;
}

async function compile(source: string, flags: CompileFlags): Promise<void> {
  const { output, minify } = flags;
  if (output && [source, flags.extensions].some((input) => input && resolve(input) === resolve(output))) {
    throw new Error(`${output} is an input. Choose another name for the output.`);
  }
  const { definition, unset } = await readWithUnsetTokens(source, flags);
  if (unset.length) console.error(`chatc: Warning: ${describeUnsetTokens(source, unset)}`);
  const { bundle } = await import("../compiler/bundle/bundle.ts");
  const extensions = flags.extensions ? await importExtensions(flags.extensions) : undefined;
  if (output) {
    const { moduleFormatAt, writeModuleFiles } = await import("../authoring/module-files.ts");
    await writeModuleFiles(output, await bundle(definition, { minify, extensions, format: moduleFormatAt(output) }));
  } else {
    process.stdout.write((await bundle(definition, { minify, extensions })).code);
  }
}
