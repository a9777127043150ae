import { tokenizerAddsBos } from "../../authoring/check/bos.ts";
import { check } from "../../authoring/check/check.ts";
import { fixFiles } from "../../authoring/check/fix-files.ts";
import type { CheckFlags } from "../check.ts";
import { asJson, asLines, summaryOf } from "../check-report.ts";
import { readDefinition } from "../template-source.ts";

export async function runCheck(source: string, flags: CheckFlags): Promise<void> {
  const found = await readDefinition(source, flags);
  const definition = flags.fix ? await fixFiles(found) : found;
  const reports = check(definition, { tokenizerAddsBos: await tokenizerAddsBos(source, flags.revision) });
  const findings = reports.flatMap((report) => report.findings);
  process.stdout.write(flags.json ? asJson(reports) : asLines(reports));
  if (!flags.json) console.error(summaryOf(findings));
  if (findings.some(({ severity }) => severity === "error")) process.exitCode = 1;
}
