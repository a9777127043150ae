import { isDeepStrictEqual } from "node:util";
import { duration, median } from "./figures.ts";

export interface Turn {
  milliseconds: number;
  /** What the last call gave. */
  output: unknown;
}

export interface Contender {
  name: string;
  /** A peer may fail or give another output, and is marked for it. For any other contender that ends the run. */
  peer?: boolean;
  /** Makes `calls` calls, numbered from `first`. The number picks the input, and never comes twice. */
  run(first: number, calls: number): Turn | Promise<Turn>;
}

export interface Timing {
  /** For one call; NaN for a peer that fails. */
  milliseconds: number;
  differs: boolean;
}

const TURN_MILLISECONDS = 10;
const CHECKED_CALLS = 2;

export function contender(name: string, call: (number: number) => unknown): Contender {
  return {
    name,
    run(first, calls) {
      let output: unknown;
      let checksum = 0;
      const start = performance.now();
      for (let number = first; number < first + calls; number++) {
        output = call(number);
        // Reading a character makes the engine flatten a string that it has kept in pieces.
        if (typeof output === "string") checksum += output.charCodeAt(output.length >> 1);
      }
      return { milliseconds: performance.now() - start, output, checksum };
    },
  };
}

async function outputsOf({ run }: Contender): Promise<unknown[]> {
  const outputs: unknown[] = [];
  for (let number = 0; number < CHECKED_CALLS; number++) outputs.push((await run(number, 1)).output);
  return outputs;
}

/** Warms a contender up until a turn is long enough to time, and gives the function that takes one. */
async function warmUp({ run }: Contender): Promise<() => Promise<number>> {
  let next = CHECKED_CALLS;
  let calls = 1;
  async function takeTurn(): Promise<number> {
    next += calls;
    return (await run(next - calls, calls)).milliseconds / calls;
  }
  for (let longTurns = 0; longTurns < 2; ) {
    if ((await takeTurn()) * calls < TURN_MILLISECONDS) calls *= 2;
    else longTurns++;
  }
  return takeTurn;
}

/** The time of one call for each contender. They take turns, so a busy spell of the machine slows them all. */
export async function interleave(contenders: Contender[], rounds: number): Promise<number[]> {
  const lanes: { takeTurn: () => Promise<number>; turns: number[] }[] = [];
  for (const each of contenders) lanes.push({ takeTurn: await warmUp(each), turns: [] });
  for (let round = 0; round < rounds; round++) {
    // Each pays for some of the garbage of the one before, so the order changes.
    for (const lane of round % 2 ? lanes.toReversed() : lanes) lane.turns.push(await lane.takeTurn());
  }
  return lanes.map(({ turns }) => median(turns));
}

/** Checks every contender's output against that of the first, then times them. */
export async function race(contenders: Contender[], rounds: number): Promise<Timing[]> {
  const outputs: (unknown[] | undefined)[] = [];
  for (const each of contenders) {
    outputs.push(await (each.peer ? outputsOf(each).catch(() => undefined) : outputsOf(each)));
  }
  const differing = contenders.filter((_, index) => !isDeepStrictEqual(outputs[index], outputs[0]));
  const culprit = differing.find(({ peer }) => !peer);
  if (culprit) throw new Error(`${contenders[0].name} and ${culprit.name} give different outputs`);
  const running = contenders.filter((_, index) => outputs[index]);
  const medians = await interleave(running, rounds);
  return contenders.map((each) => ({
    milliseconds: medians[running.indexOf(each)] ?? Number.NaN,
    differs: differing.includes(each),
  }));
}

export function cellOf({ milliseconds, differs }: Timing): string {
  return Number.isNaN(milliseconds) ? "fails" : duration(milliseconds) + (differs ? " †" : "");
}
