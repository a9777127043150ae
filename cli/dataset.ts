import { type Command, InvalidArgumentError, Option } from "commander";
import type { DatasetFlags } from "../dataset/protocol.ts";
import { parseCount, parseTime } from "./flags.ts";
import { templateCommand } from "./template-source.ts";
import { controlTokensOption } from "./token-flags.ts";

export function addDataset(program: Command): void {
  templateCommand(program, "dataset")
    .description("put training data through a template, and write a JSON line for each row")
    .argument("[input]", "a JSON Lines, JSON or Parquet file (default: standard input)")
    .option("-o, --output <file>", "the JSON Lines file to write (default: standard output)", parseOutputPath)
    .option(
      "--column <name>",
      "the column that holds the chat (default: messages, conversations or conversation; with --from, text)",
    )
    .option("--from <format>", "read rows of rendered text in this format: a name such as chatml, or a JSON table")
    .option("--keep <names>", "copy these columns to the output, separated by commas (repeatable)", collectNames)
    .option("--skip-bad <file>", "set bad rows aside in this file, and go on", parseOutputPath)
    .option("--add-generation-prompt", "end each row with the start of the assistant's turn")
    .option("--now <time>", "the time that strftime_now sees, such as 2025-01-31T09:30", parseTime)
    .option("--tokenize", "write input_ids in place of text")
    .addOption(tokenOption("--mask", "also write assistant_masks"))
    .addOption(controlTokensOption("parse").implies({ tokenize: true }))
    .addOption(tokenOption("--max-length <count>", "cut each row to this many tokens").argParser(parseCount))
    .addOption(tokenOption("--tokenizer <source>", "a model whose tokenizer to use (default: the source's own)"))
    .option("--threads <count>", "worker threads (default: one for each core, up to 4)", parseCount)
    .action(async (source: string, input: string | undefined, flags: DatasetFlags, command: Command) => {
      const written = flags.tokenize ? ["input_ids", flags.mask && "assistant_masks"] : ["text"];
      const clash = flags.keep?.find((name) => written.includes(name));
      if (clash) command.error(`error: --keep can't take "${clash}", as the output has a column of that name`);
      if (flags.skipBad === "-") command.error("error: --skip-bad takes a file, not standard output");
      const { runDataset } = await import("../dataset/run.ts");
      await runDataset(source, input ?? "-", flags);
    });
}

function tokenOption(flag: string, description: string): Option {
  return new Option(flag, `${description}; implies --tokenize`).implies({ tokenize: true });
}

function collectNames(text: string, earlier: string[] = []): string[] {
  return [...new Set([...earlier, ...text.split(",").map((name) => name.trim())])].filter(Boolean);
}

function parseOutputPath(path: string): string {
  if (path && !/\.(parquet|arrow|csv|gz|zst)$/i.test(path)) return path;
  throw new InvalidArgumentError("It is written as JSON Lines: give it a name such as out.jsonl.");
}
