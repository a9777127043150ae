import { Command } from "commander";
import { BACKENDS } from "../backends.ts";
import { positiveNumber, runCommand, wholeNumber } from "../options.ts";
import { describeGroup, type SearchOptions, search } from "./search.ts";

async function run(options: SearchOptions): Promise<void> {
  const { javascript, closures } = BACKENDS;
  const { rendered, known, differences, groups } = await search(options, { javascript, closures });
  for (const group of groups) console.log(describeGroup(group));
  const share = ((100 * rendered) / options.cases).toFixed(1);
  console.log(`\n${options.cases} cases from seed ${options.seed}; Python rendered ${share}% and failed on the rest`);
  for (const [name, cases] of known) console.log(`${cases.length} known: ${name}`);
  const shrunk = Math.min(differences, options.shrink);
  console.log(differences ? `${differences} differ; ${shrunk} shrunk into ${groups.length} groups` : "0 differ");
  if (differences) process.exitCode = 1;
}

await runCommand(
  new Command("differential")
    .description(
      "Compares chatc with live Python, and with itself unoptimized, on generated templates and data, and shrinks each difference.",
    )
    .option("--seed <number>", "which cases to generate", wholeNumber, 1)
    .option("--cases <count>", "how many", positiveNumber, 10000)
    .option("--shrink <count>", "differences to shrink and show; the rest are counted", wholeNumber, 300)
    .action(run),
);
