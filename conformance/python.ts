import { spawn, spawnSync } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { stringifyJson } from "../runtime/json/dump.ts";
import type { Input, Outcome } from "./outcome.ts";

export const PYTHON: string = process.env.CHATC_PYTHON || "python3";
export const REFERENCE_SCRIPT: string = fileURLToPath(new URL("reference.py", import.meta.url));
export const PYTHON_NEEDED = "Python with the packages in conformance/requirements.txt (CHATC_PYTHON names it)";

export function hasReference(python: string = PYTHON): boolean {
  const probe = "from importlib.util import find_spec as f; assert f('transformers') and f('jinja2')";
  return spawnSync(python, ["-c", probe]).status === 0;
}

/** A script that answers each line of JSON with one. Questions may overlap; they are answered in order. */
export interface PythonProcess {
  ask(json: string): Promise<unknown>;
  close(): void;
}

export function startPython(args: string[], python: string = PYTHON): PythonProcess {
  if (!hasReference(python)) throw new Error(`This needs ${PYTHON_NEEDED}`);
  const child = spawn(python, args, { stdio: ["pipe", "pipe", "inherit"] });
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  // A broken pipe also ends the answers, and is reported there.
  child.stdin.on("error", () => {});
  return {
    async ask(json) {
      child.stdin.write(`${json}\n`);
      const answer = await answers.next();
      if (answer.done) throw new Error("Python stopped before it answered");
      return JSON.parse(answer.value);
    },
    close: () => void child.kill(),
  };
}

export interface Reference {
  /** `unfolded` turns off Jinja's constant folding, for a question with variables. */
  ask(question: Input & { template?: string; unfolded?: boolean }): Promise<Outcome>;
  close(): void;
}

/** With a `source`, Python loads that model by itself and uses it for questions that have no template. */
export function startReference(source?: string, python?: string): Reference {
  const { ask, close } = startPython([REFERENCE_SCRIPT, "serve", ...(source ? ["--", source] : [])], python);
  return { ask: (question) => ask(stringifyJson(question)) as Promise<Outcome>, close };
}
