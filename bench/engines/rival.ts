import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Order, Spoken, Start } from "./protocol.ts";

export const PYTHON: string = process.env.CHATC_PYTHON ?? "python3";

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

export async function startRival(name: EngineName, start: Start): Promise<Rival> {
  const file = fileURLToPath(new URL(PROGRAMS[name], import.meta.url));
  const [program, ...flags] = file.endsWith(".py") ? [PYTHON] : [process.execPath, "--import", "tsx"];
  const child = spawn(program, [...flags, file, JSON.stringify(start)], { stdio: ["pipe", "pipe", "inherit"] });
  const closed = once(child, "close");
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
