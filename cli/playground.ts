import type { Command } from "commander";
import { parsePort } from "./flags.ts";
import { readDefinition, type SourceFlags } from "./template-source.ts";

interface PlaygroundFlags extends SourceFlags {
  port: number;
  write?: string;
}

export function addPlayground(program: Command): void {
  program
    .command("playground")
    .description("serve a page for editing a template, and seeing its prompt, tokens and replies")
    .argument("[source]", "the template or model to start from")
    .option("--revision <revision>", "a branch, tag or commit on the Hub")
    .option("--port <number>", "the port on 127.0.0.1, or 0 for any", parsePort, 8420)
    .option("--write <folder>", "write the page as static files, and serve nothing")
    .action(playground);
}

async function playground(source: string | undefined, flags: PlaygroundFlags, command: Command): Promise<void> {
  if (flags.write && source) command.error("error: --write takes no source. To share a template, copy the page's link");
  if (flags.write) return (await import("../playground/site.ts")).writeSite(flags.write);
  const [{ servePlayground }, { openTokenizerFiles }] = await Promise.all([
    import("../playground/serve.ts"),
    import("../sources/open.ts"),
  ]);
  const shown = source && {
    source,
    definition: await readDefinition(source, flags),
    files: await openTokenizerFiles(source, flags).catch(() => undefined),
  };
  const { url } = await servePlayground(flags.port, shown || undefined);
  console.log(`The playground is at ${url}`);
}
