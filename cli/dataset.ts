import { rmSync } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { DatasetOptions } from "../dataset/options.ts";
import { describeUnsetTokens } from "../sources/bare-template.ts";
import { describeSummary } from "./dataset-summary.ts";
import { parseCount, parseTime, variableOption } from "./flags.ts";
import { readWithUnsetTokens, type SourceFlags, templateCommand } from "./template-source.ts";
import { autoTokenizerOption, controlTokensOption } from "./token-flags.ts";

type DatasetFlags = SourceFlags & Partial<DatasetOptions>;

/**
 * Rows die young. When a long one outlives a collection, V8 would allocate all later messages among the old objects,
 * where they keep their texts alive. And the workers leave no core free to help with a collection.
 */
const V8_FLAGS = ["--no-allocation-site-pretenuring", "--no-parallel-scavenge"];

export function addDataset(program: Command): void {
  templateCommand(program, "dataset")
    .description("put training data through a template, and write text or token ids")
    .argument(
      "[inputs...]",
      "JSON Lines, JSON, CSV, Parquet or Arrow files, or folders of them (default: standard input)",
    )
    .option(
      "-o, --output <file>",
      "the file to write: JSON Lines, .jsonl.gz or .parquet (default: standard output)",
      parseOutputPath,
    )
    .option(
      "--column <name>",
      "the column that holds the chat (default: messages, conversations or conversation; with --from, text)",
    )
    .option(
      "--map <pairs>",
      "read a chat from other columns: question=user,answer=assistant (repeatable)",
      collectPairs,
    )
    .option("--as-is", "render as Python does: adapt nothing, and count what the template loses")
    .addOption(
      new Option("--emulate-tools", "write tools, calls and results as text if the template can't").conflicts("asIs"),
    )
    .option("--from <format>", "read rows of rendered text in this format: a name such as chatml, or a JSON table")
    .option("--keep <names>", "copy these columns to the output, separated by commas (repeatable)", collectNames)
    .option("--skip-bad <file>", "set bad rows aside in this file, and go on", parseBadRowsPath)
    .option("--add-generation-prompt", "end each row with the start of the assistant's turn")
    .addOption(
      new Option(
        "--turns <which>",
        "train on all the assistant's turns, the last, or each in a row of its own (default: all)",
      ).choices(["all", "last", "each"]),
    )
    .option("--show <count>", "print this many rows, with what is trained marked; without -o, do no more", parseCount)
    .addOption(variableOption())
    .option("--now <time>", "the time that strftime_now sees, such as 2025-01-31T09:30", parseTime)
    .option("--tokenize", "write input_ids in place of text")
    .addOption(tokenOption("--mask", "also write assistant_masks"))
    .addOption(
      new Option("--labels", "also write labels, with -100 outside the mask; implies --mask").implies({
        tokenize: true,
        mask: true,
      }),
    )
    .addOption(controlTokensOption("escape in ids, and refuse text. escape and reject imply --tokenize"))
    .addOption(tokenOption("--max-length <count>", "cut each row to this many tokens").argParser(parseCount))
    .option("--drop-long", "drop the rows past --max-length, in place of cutting them")
    .addOption(tokenOption("--tokenizer <source>", "a model whose tokenizer to use (default: the source's own)"))
    .addOption(autoTokenizerOption().implies({ tokenize: true }))
    .option("--threads <count>", "worker threads (default: one for each core, up to 4)", parseCount)
    .action(async (source: string, inputs: string[], flags: DatasetFlags, command: Command) => {
      // Text can't be escaped, and rejects unasked, so either mode asks for ids.
      if (flags.controlTokens && flags.controlTokens !== "parse") flags.tokenize = true;
      const written = flags.tokenize
        ? ["input_ids", flags.mask && "assistant_masks", flags.labels && "labels"]
        : ["text"];
      const clash = flags.keep?.find((name) => written.includes(name));
      if (clash) command.error(`error: --keep can't take "${clash}", as the output has a column of that name`);
      if (flags.dropLong && !flags.maxLength) command.error("error: --drop-long needs --max-length");
      if (flags.addGenerationPrompt && (flags.turns ?? "all") !== "all")
        command.error(
          `error: --turns ${flags.turns} ends each row with an answer, so not with --add-generation-prompt`,
        );
      if (flags.skipBad === "-") command.error("error: --skip-bad takes a file, not standard output");
      await runDataset(source, inputs.length ? inputs : ["-"], flags);
    });
}

async function runDataset(source: string, inputs: string[], flags: DatasetFlags): Promise<void> {
  const [{ setFlagsFromString }, { convertDataset }, { RowProgress }, shower] = await Promise.all([
    import("node:v8"),
    import("../dataset/run.ts"),
    import("./dataset-progress.ts"),
    flags.show ? import("./dataset-show.ts") : undefined,
  ]);
  for (const flag of V8_FLAGS) setFlagsFromString(flag);
  const { definition, unset } = await readWithUnsetTokens(source, flags);
  const progress = new RowProgress();
  const options = { output: "-", ...flags, inputs };
  const summary = await convertDataset(source, definition, {
    ...options,
    onReady() {
      // A missing tokenizer is reported first, since the model that has one has the tokens too.
      if (unset.length) throw new Error(describeUnsetTokens(source, unset));
      if (inputs.includes("-") && process.stdin.isTTY) console.error("Type a row of JSON on each line, then Ctrl-D.");
    },
    onNote: (note) => progress.log(note),
    onTemporaryFile: removeOnExit,
    onProgress: (rows, share) => progress.update(rows, share),
    onBadRow: (report) => progress.log(report.split("\n")[0]),
    onShow: shower?.printRow,
  }).finally(() => progress.stop());
  console.error(describeSummary(summary, options));
}

/** Neither a signal nor `process.exit`, which a closed pipe leads to, runs `finally` blocks. */
function removeOnExit(path: string): void {
  const remove = (): void => rmSync(path, { force: true });
  process.once("exit", remove);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.once(signal, () => {
      remove();
      // Once the last handler has run, the signal ends the process as usual.
      if (!process.listenerCount(signal)) process.kill(process.pid, signal);
    });
  }
}

function tokenOption(flag: string, description: string): Option {
  return new Option(flag, `${description}; implies --tokenize`).implies({ tokenize: true });
}

function collectPairs(text: string, earlier: DatasetOptions["map"] = []): DatasetOptions["map"] {
  const pairs = collectNames(text).map((pair): [string, string] => {
    const [column, target, ...others] = pair.split("=").map((name) => name.trim());
    if (column && target && !others.length) return [column, target];
    throw new InvalidArgumentError("Write each as COLUMN=ROLE, such as question=user,answer=assistant.");
  });
  return [...earlier, ...pairs];
}

function collectNames(text: string, earlier: string[] = []): string[] {
  return [...new Set([...earlier, ...text.split(",").map((name) => name.trim())])].filter(Boolean);
}

function parseOutputPath(path: string): string {
  if (path && !/\.((arrow|csv|zst)(\.gz)?|parquet\.gz)$/i.test(path)) return path;
  throw new InvalidArgumentError("Give it a name such as out.jsonl, out.jsonl.gz or out.parquet.");
}

/** A bad row need not even be JSON, so no table can hold it. */
function parseBadRowsPath(path: string): string {
  if (path && !/\.(parquet|arrow|csv|zst)(\.gz)?$/i.test(path)) return path;
  throw new InvalidArgumentError("It is written as JSON Lines: give it a name such as bad.jsonl or bad.jsonl.gz.");
}
