// Runs each test file in a process of its own. uvu exits 0 when a hook throws, `.run()` is forgotten,
// no file matches or `.only` is left in, so a file passes only if it reports every test that it declares.
import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { bundleOf, bundleTests, withSourcePlaces } from "./bundle-test.ts";

interface Tally {
  passed: number;
  failed: number;
  skipped: number;
}

const BUNDLES = ".test-bundles";
/**
 * These start first and in this order, so that no core idles at the end. Files that share something costly, such as an
 * install or compiled shaders, stand apart, so that one doesn't wait for it or make it again while another is at work.
 */
const SLOW =
  `webgpu runtimes package/install browser/inference guides corpus docs browser smolvlm isolation differential
  histories batching nothing-lost extend cases families command cli/`.split(/\s+/);
const [folder = "test", ...patterns] = process.argv.slice(2);
const files = readdirSync(folder, { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".test.ts") && (!patterns.length || patterns.some((part) => file.includes(part))))
  .sort()
  .map((file) => join(folder, file));
const tally: Tally = { passed: 0, failed: 0, skipped: 0 };
mkdirSync(BUNDLES, { recursive: true });
const bundles = mkdtempSync(join(BUNDLES, "run-"));
/** What is costly to make, such as an install or a converted model, is made once here for all the files of a run. */
const shared = mkdtempSync(join(tmpdir(), "chatc-run-"));
process.on("exit", () => {
  for (const made of [bundles, shared]) rmSync(made, { recursive: true, force: true });
});
const env = { ...process.env, CHATC_TEST_CACHE: shared, NODE_COMPILE_CACHE: join(shared, "code") };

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

async function run(file: string): Promise<{ output: string; problem?: string }> {
  const bundle = bundleOf(file, bundles);
  const child = spawn(process.execPath, [bundle], { env, stdio: ["ignore", "pipe", "pipe"] });
  const exit = new Promise<number | null>((resolve) => child.on("close", resolve));
  const output = stripVTControlCharacters((await Promise.all([text(child.stdout), text(child.stderr)])).join(""));
  return {
    output: await withSourcePlaces(output, file, bundles),
    problem: problemWith(readFileSync(file, "utf8"), output, await exit),
  };
}

async function runFile(file: string): Promise<void> {
  const began = performance.now();
  const { output, problem } = await run(file);
  if (problem) tally.failed++;
  const seconds = Math.round((performance.now() - began) / 1000);
  console.log(problem ? `FAIL ${file}: ${problem}\n${output}` : `ok   ${file} (${seconds} s)`);
  for (const reason of new Set(output.match(/skipped: .*/g))) console.log(`     ${reason}`);
}

await bundleTests(files, bundles);
const waiting = [...new Set([...SLOW.flatMap((part) => files.filter((file) => file.includes(part))), ...files])];
await Promise.all(
  Array.from({ length: Math.min(availableParallelism(), 4) }, async () => {
    for (let file = waiting.shift(); file; file = waiting.shift()) await runFile(file);
  }),
);
if (!files.length) console.log(`No test file matches in ${folder}`);
console.log(`\n${tally.passed} passed, ${tally.failed} failed, ${tally.skipped} skipped`);
process.exitCode = tally.failed || !files.length ? 1 : 0;
