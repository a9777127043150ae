import type { Command } from "commander";
import { asJson, asLines, describeFix, summaryOf } from "./check-report.ts";
import { readDefinition, type SourceFlags, templateCommand } from "./template-source.ts";

interface CheckFlags extends SourceFlags {
  json?: true;
  fix?: true;
}

export function addCheck(program: Command): void {
  templateCommand(program, "check")
    .description("find mistakes in a template, and tell what it supports")
    .option("--json", "print the findings as JSON")
    .option("--fix", "rewrite Python's spellings in the file, where the output stays the same")
    .action(checkSource);
}

async function checkSource(source: string, flags: CheckFlags): Promise<void> {
  const [{ tokenizerAddsBos }, { check }, { fixFiles }] = await Promise.all([
    import("../authoring/check/bos.ts"),
    import("../authoring/check/check.ts"),
    import("../authoring/check/fix-files.ts"),
  ]);
  const found = await readDefinition(source, flags);
  const definition = flags.fix
    ? await fixFiles(found, (file, fixed) => console.error(describeFix(file, fixed)))
    : found;
  const reports = check(definition, { tokenizerAddsBos: await tokenizerAddsBos(source, flags.revision) });
  const findings = reports.flatMap((report) => report.findings);
  process.stdout.write(flags.json ? asJson(reports) : asLines(reports));
  if (!flags.json) console.error(summaryOf(findings));
  if (findings.some(({ severity }) => severity === "error")) process.exitCode = 1;
}
