// The process that runs a model.
import { writeSync } from "node:fs";
import { Worker } from "node:worker_threads";
import { WATCHDOG } from "./liveness.ts";
import { serveEngine } from "./serve.ts";

function die(error: Error): void {
  writeSync(process.stderr.fd, error.message);
  process.exit(1);
}

new Worker(WATCHDOG, { eval: true, execArgv: [] });
// On Windows, Ctrl-C reaches every process of the console. It is the parent's to act on.
process.on("SIGINT", () => {});
process.on("message", serveEngine({ send: (notice) => void process.send?.(notice), onFault: die }));
