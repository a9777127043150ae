// The newest transformers, which shows whether the judge has moved since our outcomes were recorded.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Suite } from "./corpus.ts";
import { PYTHON, startReference } from "./python.ts";

const ENVIRONMENT = fileURLToPath(new URL("../node_modules/.cache/latest-transformers", import.meta.url));

/** Makes or upgrades an environment of its own, and gives that environment's Python and version of transformers. */
export function installLatest(): { python: string; version: string } {
  const python = join(ENVIRONMENT, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
  const upgrade = ["install", "--quiet", "--upgrade", "--upgrade-strategy", "eager", "transformers", "Jinja2"];
  execFileSync(PYTHON, ["-m", "venv", ENVIRONMENT], { stdio: "inherit" });
  execFileSync(python, ["-m", "pip", ...upgrade], { stdio: "inherit" });
  const printVersion = "from importlib.metadata import version; print(version('transformers'))";
  return { python, version: execFileSync(python, ["-c", printVersion], { encoding: "utf8" }).trim() };
}

/** The suites with the outcomes that this Python gives, in place of the recorded ones. */
export async function askedAgain(suites: Suite[], python: string): Promise<Suite[]> {
  const reference = startReference(undefined, python);
  const asked: Suite[] = [];
  try {
    for (const { definition, cases } of suites) {
      const template = definition.sources[0].source;
      const answers = cases.map(async (one) => ({ ...one, expected: await reference.ask({ ...one.input, template }) }));
      asked.push({ definition, cases: await Promise.all(answers) });
    }
  } finally {
    reference.close();
  }
  return asked;
}
