// Runs a command in the test's own process, which takes a few milliseconds where a new process takes hundreds.
import { Readable } from "node:stream";
import { Command, CommanderError } from "commander";
import { printFailure } from "../../cli/print-failure.ts";
import "./cache.ts";

interface RunOptions {
  cwd?: string;
  input?: string | Uint8Array;
  env?: Record<string, string>;
}

/** A run has the process's streams and folder to itself, so runs take turns. */
let lastRun: Promise<unknown> = Promise.resolve();

/** Keeps what is written to a stream. The function that it returns ends that, and gives the text. */
function capture(stream) {
  const { write } = stream;
  const chunks = [];
  stream.write = (chunk, ...rest) => {
    chunks.push(Buffer.from(chunk));
    rest.find((one) => typeof one === "function")?.();
    return true;
  };
  return () => {
    stream.write = write;
    return Buffer.concat(chunks).toString();
  };
}

async function runAlone(main, args: string[], { cwd = ".", input = "", env }: RunOptions = {}) {
  const before = { cwd: process.cwd(), argv: process.argv, env: process.env };
  const stdin = Object.getOwnPropertyDescriptor(process, "stdin");
  process.chdir(cwd);
  process.argv = [process.execPath, "main", ...args];
  process.env = { ...process.env, HF_HUB_OFFLINE: "1", ...env };
  Object.defineProperty(process, "stdin", { value: Readable.from(Buffer.from(input)), configurable: true });
  const captures = [process.stdout, process.stderr].map(capture);
  const [outcome] = await Promise.allSettled([main()]);
  const [stdout, stderr] = captures.map((end) => end());
  const status = process.exitCode ?? 0;
  Object.assign(process, { argv: before.argv, env: before.env, exitCode: undefined });
  Object.defineProperty(process, "stdin", stdin);
  process.chdir(before.cwd);
  if (outcome.status === "rejected") throw outcome.reason;
  return { status, stdout, stderr };
}

/** Runs `main` as if it were a process with these arguments. The Hub is off limits unless `env` points at a stand-in. */
export const inProcess = (main: () => Promise<void>) => (args: string[], options?: RunOptions) => {
  const run = lastRun.then(() => runAlone(main, args, options));
  lastRun = run.catch(() => {});
  return run;
};

/** Like `chatc` of test/cli, with only these commands, since each brings its packages into the test's start. */
export const chatcWith = (...addCommands: ((program: Command) => void)[]) =>
  inProcess(async () => {
    const program = new Command("chatc").exitOverride();
    for (const addCommand of addCommands) addCommand(program);
    await program.parseAsync().catch((error) => {
      if (!(error instanceof CommanderError)) printFailure(error);
      process.exitCode = error instanceof CommanderError ? error.exitCode && 2 : 1;
    });
  });
