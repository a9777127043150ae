// The process that runs a model. ONNX Runtime is loaded here and nowhere else.
import { writeSync } from "node:fs";
import { Worker } from "node:worker_threads";
import { answer } from "../../workers/calls.ts";
import { failureOf } from "../../workers/failure.ts";
import type { Job, TokenTable } from "../job.ts";
import { EngineLoop } from "../loop.ts";
import type { Command, EngineMethods, Notice } from "./protocol.ts";
import { inBatches } from "./report-batches.ts";

/** Standard input closes when the parent ends, however it does. The main thread may be in native code for minutes. */
const WATCHDOG = `new (require("node:net").Socket)({ fd: 0, writable: false })
  .on("error", () => {}).on("close", () => process.kill(process.pid, "SIGKILL")).resume()`;

let loop: EngineLoop | undefined;
let tokens: TokenTable | undefined;

const withTokens = (job: Job): Job => ({ ...job, constraint: job.constraint && { ...job.constraint, tokens } });
const send = (notice: Notice): void => void process.send?.(notice);

function die(error: Error): void {
  writeSync(process.stderr.fd, error.message);
  process.exit(1);
}

const methods: EngineMethods = {
  probe: async (provider) => (await import("../trial.ts")).probeProvider(provider),

  async open({ setup, trial }) {
    const [{ openRunner }, { compareWithCpu, warmUp }] = await Promise.all([
      import("../runners/open.ts"),
      import("../trial.ts"),
    ]);
    const runner = await openRunner({ ...setup, onConverted: (loaded, total) => send({ loaded, total }) });
    await (trial ? compareWithCpu(runner, setup, trial) : warmUp(runner));
    loop = new EngineLoop(runner, {
      onStep: inBatches((reports) =>
        send(reports.map(([id, event]) => [id, event instanceof Error ? failureOf(event) : event])),
      ),
      onFault: die,
    });
    return setup.cache === "paged" ? runner.blockCount * runner.blockSize : Number.POSITIVE_INFINITY;
  },
};

new Worker(WATCHDOG, { eval: true, execArgv: [] });
// On Windows, Ctrl-C reaches every process of the console. It is the parent's to act on.
process.on("SIGINT", () => {});
process.on("message", (command: Command) => {
  if ("start" in command) loop?.start(command.start, withTokens(command.job));
  else if ("tokens" in command) tokens = command.tokens;
  else if ("cancel" in command) loop?.cancel(command.cancel);
  else answer(methods, command).then(send);
});
