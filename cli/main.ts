#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import metadata from "../package.json" with { type: "json" };
import { addCache } from "./cache.ts";
import { addChat } from "./chat.ts";
import { addCheck } from "./check.ts";
import { addCompile } from "./compile.ts";
import { addDataset } from "./dataset.ts";
import { addDiff } from "./diff.ts";
import { addFormat } from "./format.ts";
import { addGenerate } from "./generate.ts";
import { addPlayground } from "./playground.ts";
import { printFailure } from "./print-failure.ts";
import { addRender } from "./render.ts";
import { addSave } from "./save.ts";
import { addServe } from "./serve.ts";
import { addTag } from "./tag.ts";

const FAILED = 1;
const BAD_USAGE = 2;

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader such as `head` has all it wants.
  if (error.code === "EPIPE") process.exit(0);
  console.error(`chatc: Cannot write the output: ${error.message}`);
  process.exit(FAILED);
});

const program = new Command("chatc")
  .description("Compile and render chat templates exactly as Python transformers does, and generate replies.")
  .version(metadata.version)
  .showHelpAfterError("(add --help for usage)")
  .exitOverride();
for (const addCommand of [
  addCompile,
  addRender,
  addSave,
  addCheck,
  addDiff,
  addFormat,
  addTag,
  addDataset,
  addGenerate,
  addChat,
  addServe,
  addPlayground,
  addCache,
])
  addCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode && BAD_USAGE;
  } else {
    printFailure(error);
    process.exitCode = FAILED;
  }
}
