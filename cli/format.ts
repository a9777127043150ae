import type { Command } from "commander";
import { readDefinition, type SourceFlags } from "./template-source.ts";

interface FormatFlags extends SourceFlags {
  check?: true;
}

export function addFormat(program: Command): void {
  program
    .command("format")
    .description("lay a template out to be read, with the same output for every request")
    .argument("<files...>", "template files, or model folders with them")
    .option("--check", "write nothing, and exit with 1 if a file would change")
    .option("--extensions <file>", "a module whose exports `filters` and `globals` the template uses")
    .action(formatFiles);
}

async function formatFiles(files: string[], flags: FormatFlags): Promise<void> {
  const [{ format }, { pathToRewrite, rewrite }] = await Promise.all([
    import("../authoring/format/format.ts"),
    import("../authoring/rewrite-file.ts"),
  ]);
  for (const file of files) {
    const definition = await readDefinition(file, flags);
    for (const named of definition.sources) {
      const formatted = format(definition, named);
      const changes = formatted !== named.source;
      if (changes && flags.check) process.exitCode = 1;
      else if (changes) await rewrite(await pathToRewrite(named, "format"), named, formatted, "format");
      console.error(`${named.file}: ${!changes ? "already formatted" : flags.check ? "would change" : "formatted"}`);
    }
  }
}
