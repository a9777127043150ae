import type { Command } from "commander";
import { printFailure } from "./print-failure.ts";
import { readDefinition, type SourceFlags, withRunFlags } from "./template-source.ts";

interface TagFlags extends SourceFlags {
  check?: true;
}

export function addTag(program: Command): void {
  const command = program
    .command("tag")
    .description("add {% generation %} tags around the assistant's turns, with the same output for every request")
    .argument("<files...>", "template files, or model folders with them")
    .option("--check", "write nothing, and exit with 1 if a file has no tags");
  withRunFlags(command).action(tagFiles);
}

async function tagFiles(files: string[], flags: TagFlags): Promise<void> {
  const [{ tag }, { pathToRewrite, rewrite }] = await Promise.all([
    import("../authoring/tag/tag.ts"),
    import("../authoring/rewrite-file.ts"),
  ]);
  const fail = (error: unknown): void => {
    printFailure(error);
    process.exitCode = 1;
  };
  for (const file of files) {
    const definition = await readDefinition(file, flags);
    for (const named of definition.sources) {
      try {
        const tagged = tag(definition, named);
        const changes = tagged !== named.source;
        if (changes && flags.check) process.exitCode = 1;
        else if (changes) await rewrite(await pathToRewrite(named, "tag"), named, tagged, "tag");
        console.error(`${named.file}: ${!changes ? "already tagged" : flags.check ? "would change" : "tagged"}`);
      } catch (error) {
        fail(error);
      }
    }
  }
}
