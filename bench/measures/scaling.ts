import { GCProfiler, getHeapStatistics } from "node:v8";
import type { Request } from "../../chat/index.ts";
import { OWN_CASES } from "../../conformance/corpus.ts";
import { compileBuilt } from "../built.ts";
import { chosen, readWorkloads, variantsOf } from "../corpus.ts";
import { bytes, duration, times } from "../figures.ts";
import { type Chat, TOOL_FORMAT } from "../formats/by-hand.ts";
import type { Measure } from "../measure.ts";
import { type Contender, contender, interleave } from "../race.ts";
import { rendering } from "../rendering.ts";

const ALLOCATION_CALLS = 10;
const [agent] = chosen(readWorkloads(OWN_CASES), ["agent"])[0].requests;

function repeated<T>(items: readonly T[], count: number): T[] {
  return Array.from({ length: count }, (_, index) => items[index % items.length]);
}

function applying(request: Request): Contender {
  const { apply } = compileBuilt(TOOL_FORMAT.source);
  if (apply(request) !== TOOL_FORMAT.byHand(request as Chat)) throw new Error("chatc's output is wrong at this size");
  return rendering("chatc", apply, variantsOf(request));
}

function compiling(copies: number): Contender {
  const source = TOOL_FORMAT.source.repeat(copies);
  const request = { messages: agent.messages.slice(0, 2) };
  // Numbered apart from the calls, so that no source comes twice in timing and in weighing.
  let compiled = 0;
  return contender("chatc", () => compileBuilt(source + compiled++).apply(request));
}

const DIMENSIONS: [name: string, size: number, make: (size: number) => Contender][] = [
  ["Messages", 1000, (size) => applying({ messages: repeated(agent.messages, size) })],
  [
    "Tools",
    100,
    (size) => applying({ messages: agent.messages.slice(0, 2), tools: repeated(agent.tools ?? [], size) }),
  ],
  ["Copies of the template", 10, compiling],
];

/** Bytes that one call takes from the heap: what is left over, plus what the collector freed meanwhile. */
function allocationOf({ run }: Contender): number {
  const profiler = new GCProfiler();
  profiler.start();
  const before = getHeapStatistics().used_heap_size;
  run(0, ALLOCATION_CALLS);
  let total = getHeapStatistics().used_heap_size - before;
  for (const { beforeGC, afterGC } of profiler.stop().statistics) {
    total += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
  }
  return total / ALLOCATION_CALLS;
}

export const measure: Measure = async ({ rounds }) => {
  const table = [["What grows", "Time", "Growth", "Memory allocated", "Growth"]];
  const findings: string[] = [];
  for (const [name, size, make] of DIMENSIONS) {
    const pair = [make(size), make(size * 10)];
    const time = await interleave(pair, rounds);
    const memory = pair.map(allocationOf);
    const [slower, larger] = [time, memory].map(([small, large]) => times(large / small));
    const label = `${name}, ${size} to ${size * 10}`;
    table.push([label, time.map(duration).join(" to "), slower, memory.map(bytes).join(" to "), larger]);
    findings.push(`${label}: ${slower} the time and ${larger} the memory.`);
  }
  return {
    title: "Ten times the input",
    method:
      `One \`apply\` of ${TOOL_FORMAT.name}, whose own work is linear. Where the template grows, ` +
      "compiling it is included.",
    table,
    findings,
  };
};
