// The process that runs a model.
import { writeSync } from "node:fs";
import { Worker } from "node:worker_threads";
import { serveEngine } from "./serve.ts";

/** Standard input closes when the parent ends, however it does. The main thread may be in native code for minutes. */
const WATCHDOG = `new (require("node:net").Socket)({ fd: 0, writable: false })
  .on("error", () => {}).on("close", () => process.kill(process.pid, "SIGKILL")).resume()`;

function die(error: Error): void {
  writeSync(process.stderr.fd, error.message);
  process.exit(1);
}

new Worker(WATCHDOG, { eval: true, execArgv: [] });
// On Windows, Ctrl-C reaches every process of the console. It is the parent's to act on.
process.on("SIGINT", () => {});
process.on("message", serveEngine({ send: (notice) => void process.send?.(notice), onFault: die }));
