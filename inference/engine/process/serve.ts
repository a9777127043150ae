// The engine's side of the protocol, in a process or a worker. ONNX Runtime is loaded here and nowhere else.
import { answer } from "../../../workers/calls.ts";
import { failureOf } from "../../../workers/failure.ts";
import type { TokenTable } from "../../sampling/grammar/constraint.ts";
import type { Job } from "../job.ts";
import { EngineLoop, type LoopListener } from "../loop.ts";
import type { Setup } from "../setup.ts";
import { openImageEncoder } from "../vision/encoder.ts";
import type { Command, EngineMethods, Notice } from "./protocol.ts";
import { inBatches } from "./report-batches.ts";

interface Surroundings extends Omit<LoopListener, "onStep"> {
  send(notice: Notice): void;
  /** Runs `open` with the weights at hand. */
  withWeights?<T>(setup: Setup, open: () => Promise<T>): Promise<T>;
}

/** Gives the function that takes each command. */
export function serveEngine({
  send,
  withWeights = (_, open) => open(),
  ...listener
}: Surroundings): (command: Command) => void {
  let loop: EngineLoop | undefined;
  let tokens: TokenTable | undefined;
  const withTokens = (job: Job): Job => ({ ...job, constraint: job.constraint && { ...job.constraint, tokens } });

  async function open(setup: Setup, trial: number[] | undefined): Promise<number> {
    const [{ openRunner }, { compareWithCpu, warmUp }] = await Promise.all([
      import("../runners/open.ts"),
      import("../trial.ts"),
    ]);
    const runner = await openRunner({ ...setup, onConverted: (loaded, total) => send({ loaded, total }) });
    await (trial ? compareWithCpu(runner, setup, trial) : warmUp(runner));
    const onStep = inBatches((reports) =>
      send(reports.map(([id, event]) => [id, event instanceof Error ? failureOf(event) : event])),
    );
    loop = new EngineLoop(runner, { onStep, ...listener }, openImageEncoder(setup));
    return setup.cache === "paged" ? runner.blockCount * runner.blockSize : Number.POSITIVE_INFINITY;
  }

  const methods: EngineMethods = {
    probe: async (provider) => (await import("../trial.ts")).probeProvider(provider),
    open: ({ setup, trial }) => withWeights(setup, () => open(setup, trial)),
  };
  return (command) => {
    if ("start" in command) loop?.start(command.start, withTokens(command.job));
    else if ("tokens" in command) tokens = command.tokens;
    else if ("cancel" in command) loop?.cancel(command.cancel);
    else answer(methods, command).then(send);
  };
}
