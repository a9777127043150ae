import type { Command } from "commander";
import { type SourceFlags, templateCommand } from "./template-source.ts";

export interface CheckFlags extends SourceFlags {
  json?: true;
  fix?: true;
}

export function addCheck(program: Command): void {
  templateCommand(program, "check")
    .description("find mistakes in a template, and tell what it supports")
    .option("--json", "print the findings as JSON")
    .option("--fix", "rewrite Python's spellings in the file, where the output stays the same")
    .action(async (source: string, flags: CheckFlags) => (await import("./check/run.ts")).runCheck(source, flags));
}
