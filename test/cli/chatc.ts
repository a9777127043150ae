import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import "../support/cache.ts";
import { root } from "../support/needs.ts";

export const CLI = join(root, "dist/cli.js");

interface RunOptions {
  cwd?: string;
  input?: string | Uint8Array;
  env?: Record<string, string>;
}

/** Starts Node. The Hub is off limits unless `env` points at a stand-in. */
export function startNode(args: string[], { cwd, input, env }: RunOptions = {}): ChildProcessWithoutNullStreams {
  const child = spawn(process.execPath, args, {
    cwd,
    env: { ...process.env, HF_HUB_OFFLINE: "1", ...env },
  });
  // A command that fails early never reads its input.
  child.stdin.on("error", () => {}).end(input);
  return child;
}

export async function runNode(args: string[], options?: RunOptions) {
  const child = startNode(args, options);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { status, stdout, stderr };
}

/** Runs the built command. */
export const chatc = (args: string[], options?: RunOptions) => runNode([CLI, ...args], options);

export const printed = (stdout: string) => ({ status: 0, stdout, stderr: "" });
