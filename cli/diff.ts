import type { Command } from "commander";
import { printFailure } from "./print-failure.ts";
import { readDefinition, type SourceFlags, withRunFlags } from "./template-source.ts";

interface DiffFlags extends SourceFlags {
  requests?: string;
  json?: true;
}

/** As with `diff`, 1 means a difference, so trouble is 2. */
const TROUBLE = 2;

export function addDiff(program: Command): void {
  withRunFlags(program.command("diff"))
    .description("show how two templates behave differently, and exit with 1 if they do")
    .argument("<a>", "a template file, a config, a .gguf file, a model folder, a Hub id or a format")
    .argument("<b>", "another")
    .option("--name <name>", "compare this one of their named templates")
    .option("--requests <file>", "also compare them on your own chats")
    .option("--json", "print the differences as JSON")
    .action((a: string, b: string, flags: DiffFlags) =>
      compare([a, b], flags).catch((error: unknown) => {
        printFailure(error);
        process.exitCode = TROUBLE;
      }),
    );
}

async function compare(sources: string[], flags: DiffFlags): Promise<void> {
  const [{ diff }, { describeDifference }] = await Promise.all([
    import("../authoring/diff/diff.ts"),
    import("./diff-report.ts"),
  ]);
  const [a, b] = await Promise.all(sources.map((source) => readDefinition(source, flags)));
  const requests = flags.requests
    ? await (await import("../dataset/read-requests.ts")).readRequests(flags.requests)
    : [];
  const difference = diff(a, b, requests);
  process.stdout.write(describeDifference(difference, sources, flags.json));
  if (difference.differing) process.exitCode = 1;
}
