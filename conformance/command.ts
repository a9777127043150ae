import { Command, Option } from "commander";
import { BACKENDS, type Backend } from "./backends.ts";
import { chatTemplates, isCorpus, OWN_CASES, readCorpus, type Suite } from "./corpus.ts";
import { askedAgain, installLatest } from "./latest.ts";
import { liveSuite } from "./live.ts";
import { wholeNumber } from "./options.ts";
import { describeMisses, runSuites } from "./run.ts";
import { TOOL_CHECKS, toolCallMisses } from "./tool-calls.ts";

interface Flags {
  backend: Backend[];
  latest?: boolean;
  show: number;
  toolCalls: boolean;
}

const REASON_LENGTH = 160;

function reportToolCalls(suites: Suite[]): void {
  const { count, misses } = toolCallMisses(chatTemplates(suites));
  if (!count) return;
  console.log(`\nOf ${count} templates that print tool calls:`);
  for (const [check, label] of Object.entries(TOOL_CHECKS)) {
    const missed = misses[check as keyof typeof misses];
    console.log(`${count - missed.length} (${((100 * (count - missed.length)) / count).toFixed(1)}%) ${label}`);
    for (const [name, reason] of missed) console.log(`  ${name}: ${reason.slice(0, REASON_LENGTH)}`);
  }
}

/** With `python`, a corpus's outcomes are that Python's and not the recorded ones. */
async function suitesOf(source: string, python?: string): Promise<Suite[]> {
  if (!isCorpus(source)) return [await liveSuite(source, python)];
  const recorded = [...readCorpus(source)];
  return python ? askedAgain(recorded, python) : recorded;
}

async function check(source: string, { backend: backends, latest, show, toolCalls }: Flags): Promise<void> {
  const judge = latest ? installLatest() : undefined;
  if (judge) console.log(`Comparing with transformers ${judge.version}`);
  const suites = await suitesOf(source, judge?.python);
  const { cases, misses } = await runSuites(suites, backends);
  if (!cases) throw new Error(`${source} holds no cases`);
  const paragraphs = describeMisses(misses);
  for (const paragraph of paragraphs.slice(0, show)) console.log(`${paragraph}\n`);
  if (paragraphs.length > show) console.log(`${paragraphs.length - show} more; raise --show to see them.\n`);
  for (const backend of backends) {
    const missed = misses.filter((miss) => miss.backend === backend).length;
    console.log(`${backend.padEnd(10)} ${cases - missed} of ${cases} match`);
  }
  if (toolCalls) reportToolCalls(suites);
  if (misses.length) process.exitCode = 1;
}

const backendNames = Object.keys(BACKENDS);

export function conformanceCommand(): Command {
  return new Command("conformance")
    .description("Compares chatc with Python transformers: as recorded in a corpus folder, or live for a model.")
    .argument("[source]", "a corpus folder, model folder, template file or Hub id", OWN_CASES)
    .addOption(new Option("--backend <names...>", "back ends to run").choices(backendNames).default(backendNames))
    .option("--latest", "compare with the newest transformers, installed in an environment of its own")
    .option("--show <count>", "misses to print", wholeNumber, 20)
    .option("--no-tool-calls", "leave out the check of adapt and parseReply")
    .action(check);
}
