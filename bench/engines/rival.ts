import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import type { Order, Spoken, Start } from "./protocol.ts";

export const PYTHON: string = process.env.CHATC_PYTHON ?? "python3";

export const LLAMA_LEFT_OUT =
  "node-llama-cpp is left out. `npm install --prefix FOLDER node-llama-cpp`, and set CHATC_BENCH_LLAMA=FOLDER.";

const PROGRAMS = {
  chatc: "chatc.ts",
  "node-llama-cpp": "llama-cpp.ts",
  "transformers.js": "transformers-js.ts",
  transformers: "transformers_engine.py",
};

export type EngineName = keyof typeof PROGRAMS;

/** An engine in its process. */
export interface Rival {
  name: EngineName;
  /** Its device and precision, in its own words. */
  description: string;
  ask(order: Order): Promise<Spoken[]>;
  /** The most memory that its processes have held, in bytes. Only Linux tells. */
  peakMemory(): number | undefined;
  stop(): Promise<void>;
}

function peakOf(pid: number): number {
  const own = Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024;
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
  return children.reduce((sum, child) => sum + peakOf(Number(child)), own);
}

/** A loader of TypeScript would add its own memory to both sides of a ratio, so those programs are compiled first. */
function commandOf(name: EngineName, folder: string): string[] {
  const url = new URL(PROGRAMS[name], import.meta.url);
  const file = fileURLToPath(url);
  if (name === "transformers") return [PYTHON, file];
  // It imports packages, which a file in another folder wouldn't find.
  if (name === "transformers.js") return [process.execPath, "--import", "tsx", file];
  const outfile = join(folder, "engine.mjs");
  const define = { "import.meta.url": JSON.stringify(url.href) };
  buildSync({ entryPoints: [file], outfile, bundle: true, platform: "node", format: "esm", define });
  return [process.execPath, outfile];
}

export async function startRival(name: EngineName, start: Start): Promise<Rival> {
  const folder = mkdtempSync(join(tmpdir(), "chatc-rival-"));
  const [program, ...argv] = commandOf(name, folder);
  const child = spawn(program, [...argv, JSON.stringify(start)], { stdio: ["pipe", "pipe", "inherit"] });
  const closed = once(child, "close").finally(() => rmSync(folder, { recursive: true }));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();

  async function nextLine<T>(): Promise<T> {
    const line = await Promise.race([lines.next(), closed.then(() => lines.next())]);
    if (line.done) throw new Error(`${name} has ended`);
    return JSON.parse(line.value);
  }

  return {
    name,
    description: await nextLine<string>(),
    ask(order) {
      child.stdin.write(`${JSON.stringify(order)}\n`);
      return nextLine();
    },
    peakMemory: () => (existsSync(`/proc/${child.pid}`) ? peakOf(child.pid as number) : undefined),
    async stop() {
      if (child.stdin.writable) child.stdin.end();
      await closed;
    },
  };
}
