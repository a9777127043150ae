#!/usr/bin/env node
import { CommanderError } from "commander";
import { printFailure } from "./print-failure.ts";
import { createProgram } from "./program.ts";

const FAILED = 1;
const BAD_USAGE = 2;

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader such as `head` has all it wants.
  if (error.code === "EPIPE") process.exit(0);
  console.error(`chatc: Cannot write the output: ${error.message}`);
  process.exit(FAILED);
});

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode && BAD_USAGE;
  } else {
    printFailure(error);
    process.exitCode = FAILED;
  }
}
