// `npm run gpu:stand-in`: loads each family on the real CUDA provider, with no card, and reports where the work goes.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { buildSync } from "esbuild";
import { positiveNumber, runCommand } from "../../conformance/options.ts";
import { SIZES, writeRandomModel } from "../models/random-model.ts";
import { sectionOf } from "../page.ts";
import { buildCard, emptyCard } from "./card.ts";
import type { Case, Observed } from "./observe.ts";

interface Flags {
  folder: string;
  gigabytes: number;
}

const MOST_HOST_SHARE = 1.3;
const LARGE = "random-0.6b";
const WAYS: Record<string, Omit<Case, "source">> = {
  paged: { cache: "paged" },
  returned: { cache: "returned" },
  "returned, fp32": { cache: "returned", dtype: "fp32" },
};

const inProject = (...parts: string[]): string => join(fileURLToPath(new URL("../..", import.meta.url)), ...parts);
const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6).toLocaleString("en")} MB`;
const hostShare = ({ hostBytes, weightBytes }: Observed): number => hostBytes / weightBytes;

function faultsOf(name: string, observed: Observed): string[] {
  const { onCpu, counts } = observed;
  return [
    onCpu.some((operator) => /Attention|Conv/.test(operator)) && "attention runs on the CPU",
    counts.invalidLaunches > 0 && `${counts.invalidLaunches} launches are invalid`,
    // Beside a tiny model, the process itself is nearly all of the memory.
    name === LARGE &&
      hostShare(observed) > MOST_HOST_SHARE &&
      `loading takes over ${MOST_HOST_SHARE}× the weights' size in host memory`,
  ].filter((fault) => fault !== false);
}

function cellsOf(name: string, observed: Observed): string[] {
  const { onCpu, step, counts, hostBytes } = observed;
  return [
    onCpu.length ? `${onCpu.length}: ${[...new Set(onCpu)].sort().join(", ")}` : "0",
    ...[step.toDevice, step.toHost, step.copiesToHost].map((count) => count.toLocaleString("en")),
    megabytes(counts.taken),
    megabytes(hostBytes) + (name === LARGE ? `, ${hostShare(observed).toFixed(2)}× the weights` : ""),
  ];
}

function run(chosen: string[], { folder, gigabytes }: Flags): void {
  const families = readdirSync(inProject("scripts/tiny_models")).flatMap((name) => name.match(/.*(?=\.py$)/) ?? []);
  const card = buildCard(folder);
  const scratch = mkdtempSync(join(tmpdir(), "chatc-stand-in-"));
  process.env.CHATC_CACHE = join(scratch, "cache");
  const table = [["Model", "Runner", "Nodes on the CPU", "Bytes in", "Bytes out", "Copies out", "Card", "Host"]];
  const findings: string[] = [];
  try {
    // It is bundled as the engine is, since a TypeScript loader would count in its memory.
    const observer = join(scratch, "observe.mjs");
    symlinkSync(inProject("node_modules"), join(scratch, "node_modules"));
    const entryPoints = [inProject("bench/stand-in/observe.ts")];
    buildSync({ entryPoints, outfile: observer, bundle: true, packages: "external", platform: "node", format: "esm" });
    for (const model of chosen.length ? chosen : [...families, LARGE]) {
      const name = basename(model);
      let source = families.includes(model) ? inProject("test/fixtures/models", model) : model;
      if (model === LARGE) {
        source = join(scratch, LARGE);
        writeRandomModel(source, SIZES["0.6b"]);
      }
      for (const [way, settings] of Object.entries(WAYS).slice(0, families.includes(model) ? undefined : 1)) {
        const own = mkdtempSync(join(scratch, "case-"));
        const env = emptyCard(card, join(own, "counts"), Math.round(gigabytes * 1e9));
        const flags = [observer, JSON.stringify({ source, ...settings }), own];
        const { status, signal, stdout, stderr } = spawnSync(process.execPath, flags, { env, encoding: "utf8" });
        const observed: Observed | undefined = status === 0 ? JSON.parse(stdout) : undefined;
        if (observed) table.push([name, way, ...cellsOf(name, observed)]);
        const faults = observed ? faultsOf(name, observed) : [signal ?? stderr.match(/^\w*Error.*/m)?.[0] ?? stderr];
        findings.push(...faults.map((fault) => `FAIL ${name}, ${way}: ${fault}`));
      }
    }
  } finally {
    rmSync(scratch, { recursive: true });
  }
  const method = `On a card of ${gigabytes} GB. Bytes and copies are those of a step that decodes one token after 300.`;
  console.log(sectionOf({ title: "CUDA over a stand-in", method, table, findings }));
  if (findings.length) process.exitCode = 1;
}

await runCommand(
  new Command("gpu:stand-in")
    .description(
      "Loads models on the real CUDA provider with no card. It needs Linux x64, pip, unzip and a C compiler.",
    )
    .argument("[models...]", `families, ${LARGE} or paths; by default the first two`)
    .option("--folder <folder>", "where the provider is kept", join(homedir(), ".cache/chatc-stand-in"))
    .option("--gigabytes <count>", "the card's memory", positiveNumber, 24)
    .action(run),
);
