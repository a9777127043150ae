import type { Command } from "commander";
import { asJson, asLines, describeFix, summaryOf } from "./check-report.ts";
import { readDefinition, type SourceFlags, templateCommand } from "./template-source.ts";

interface CheckFlags extends SourceFlags {
  json?: true;
  fix?: true;
  portability?: true;
  tokenizer?: string;
  requests?: string;
  ignore?: string[];
}

export function addCheck(program: Command): void {
  templateCommand(program, "check")
    .description("find mistakes in a template, and tell what it supports")
    .option("--tokenizer <source>", "a model or tokenizer.json for the rules on tokens (default: the source's own)")
    .option("--requests <file>", "also try your own chats, and report the branches that none reaches")
    .option("--ignore <rules>", "turn these rules off, between commas (repeatable)", (text, earlier: string[] = []) => [
      ...earlier,
      ...text.split(",").map((name) => name.trim()),
    ])
    .option("--portability", "list each use of Python's methods and spellings that other engines may lack")
    .option("--json", "print the findings as JSON")
    .option("--fix", "rewrite Python's spellings in the file, where the output stays the same")
    .action(checkSource);
}

async function checkSource(source: string, flags: CheckFlags): Promise<void> {
  const [{ modelFor }, { check }, { fixFiles }] = await Promise.all([
    import("../authoring/check/model.ts"),
    import("../authoring/check/check.ts"),
    import("../authoring/check/fix-files.ts"),
  ]);
  const found = await readDefinition(source, flags);
  const definition = flags.fix
    ? await fixFiles(found, (file, fixed) => console.error(describeFix(file, fixed)))
    : found;
  const model = await modelFor(source, flags, (note) => console.error(`chatc: ${note}`));
  const requests = flags.requests
    ? await (await import("../dataset/read-requests.ts")).readRequests(flags.requests)
    : undefined;
  const specialTokens = {
    ...definition.specialTokens,
    ...model.tokenizer?.settings.specialTokens,
    ...flags.specialTokens,
  };
  const reports = check({ ...definition, specialTokens }, { ...model, requests, ignore: flags.ignore });
  const findings = reports.flatMap((report) => report.findings);
  process.stdout.write(flags.json ? asJson(reports) : asLines(reports, flags.portability));
  if (!flags.json) console.error(summaryOf(findings, flags.portability));
  if (findings.some(({ severity }) => severity === "error")) process.exitCode = 1;
}
