// Runs each test file in a process of its own. uvu exits 0 when a hook throws, `.run()` is forgotten,
// no file matches or `.only` is left in, so a file passes only if it reports every test that it declares.
import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";

interface Tally {
  passed: number;
  failed: number;
  skipped: number;
}

const [folder = "test", ...patterns] = process.argv.slice(2);
const files = readdirSync(folder, { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".test.ts") && (!patterns.length || patterns.some((part) => file.includes(part))))
  .sort()
  .map((file) => join(folder, file));
const tally: Tally = { passed: 0, failed: 0, skipped: 0 };

function problemWith(source: string, output: string, exitCode: number | null): string | undefined {
  const count = (label: string): number => Number(new RegExp(`^ +${label}: +(\\d+)`, "m").exec(output)?.[1] ?? 0);
  tally.passed += count("Passed");
  tally.skipped += count("Skipped");
  if (exitCode !== 0) return `exit code ${exitCode}`;
  if (/\.only\(/.test(source)) return "`.only` is left in";
  if (source.match(/\bsuite[(<]/g)?.length) return "use uvu's `test`: a suite that never runs would go unnoticed";
  if (count("Total") + count("Skipped") === 0) return "no test ran: is `test.run()` missing?";
  if (count("Passed") !== count("Total")) return "not every test ran: did a hook throw?";
  return undefined;
}

async function runFile(file: string): Promise<void> {
  const began = performance.now();
  const child = spawn(process.execPath, ["--import", "tsx", file], { stdio: ["ignore", "pipe", "pipe"] });
  const exit = new Promise<number | null>((resolve) => child.on("close", resolve));
  const output = stripVTControlCharacters((await Promise.all([text(child.stdout), text(child.stderr)])).join(""));
  const problem = problemWith(readFileSync(file, "utf8"), output, await exit);
  if (problem) tally.failed++;
  const seconds = Math.round((performance.now() - began) / 1000);
  console.log(problem ? `FAIL ${file}: ${problem}\n${output}` : `ok   ${file} (${seconds} s)`);
  for (const reason of new Set(output.match(/skipped: .*/g))) console.log(`     ${reason}`);
}

const waiting = [...files];
await Promise.all(
  Array.from({ length: Math.min(availableParallelism(), 4) }, async () => {
    for (let file = waiting.shift(); file; file = waiting.shift()) await runFile(file);
  }),
);
if (!files.length) console.log(`No test file matches in ${folder}`);
console.log(`\n${tally.passed} passed, ${tally.failed} failed, ${tally.skipped} skipped`);
process.exitCode = tally.failed || !files.length ? 1 : 0;
