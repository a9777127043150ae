import { GCProfiler, getHeapStatistics } from "node:v8";
import type { Request, Template } from "../../chat/index.ts";
import { OWN_CASES } from "../../conformance/corpus.ts";
import { chatc, compileBuilt } from "../built.ts";
import { chosen, readWorkloads, variantsOf } from "../corpus.ts";
import { bytes, duration, times } from "../figures.ts";
import { type Chat, TOOL_FORMAT } from "../formats/by-hand.ts";
import type { Measure } from "../measure.ts";
import { type Contender, contender, interleave } from "../race.ts";
import { rendering } from "../rendering.ts";

const ALLOCATION_CALLS = 10;
const DEPTH = 240;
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

const callOf = (round: number): object => ({ name: "look", arguments: { at: `place ${round}` } });

/** One question, which an agent answers in many rounds of a call and its result. */
function agentChat(rounds: number): Request {
  const messages = Array.from({ length: rounds }, (_, round) => [
    {
      role: "assistant",
      content: "",
      tool_calls: [{ id: `call_${round}`, type: "function", function: callOf(round) }],
    },
    { role: "tool", tool_call_id: `call_${round}`, content: `Result ${round}` },
  ]);
  return { messages: [{ role: "user", content: "Look around." }, ...messages.flat()], tools: agent.tools };
}

/** One message with many calls, whose results come in the opposite order. */
function parallelChat(calls: number): Request {
  const [question, ...rest] = agentChat(calls).messages;
  const tool_calls = rest.flatMap((message) => message.tool_calls ?? []);
  const results = rest.filter(({ role }) => role === "tool").reverse();
  return { messages: [question, { role: "assistant", content: "", tool_calls }, ...results], tools: agent.tools };
}

function deepChat(strings: number): Request {
  let nested: unknown[] = Array(strings).fill("a");
  for (let depth = 1; depth < DEPTH; depth++) nested = [nested];
  return { ...agentChat(0), tools: [{ nested }] };
}

function replyWith(calls: number): string {
  return Array.from({ length: calls }, (_, round) => `\n<call>${JSON.stringify(callOf(round))}</call>`).join("");
}

/** Makes a contender of any size. `count` does the work and says how many things it found, at least one for each. */
function counting<T>(inputOf: (size: number) => T, count: (template: Template, input: T) => number | undefined) {
  return (size: number): Contender => {
    const template = compileBuilt(TOOL_FORMAT.source);
    const input = inputOf(size);
    if ((count(template, input) ?? 0) < size) throw new Error("chatc's output is wrong at this size");
    return contender("chatc", () => count(template, input));
  };
}

const spans = (template: Template, request: Request): number => chatc.trace(template, request).spans.length;
const turns = (template: Template, request: Request): number => chatc.trace(template, request).assistant.length;
const adapted = (template: Template, request: Request): number => chatc.adapt(template, request).messages.length;
const calls = (template: Template, reply: string): number | undefined =>
  chatc.parseReply(template, reply).tool_calls?.length;

const DIMENSIONS: [name: string, size: number, make: (size: number) => Contender][] = [
  ["Messages", 1000, (size) => applying({ messages: repeated(agent.messages, size) })],
  [
    "Tools",
    100,
    (size) => applying({ messages: agent.messages.slice(0, 2), tools: repeated(agent.tools ?? [], size) }),
  ],
  ["Copies of the template", 10, compiling],
  ["`trace`: an agent's rounds", 300, counting(agentChat, spans)],
  [`\`trace\`: strings at depth ${DEPTH}`, 10_000, counting(deepChat, spans)],
  ["Masks: an agent's rounds", 100, counting(agentChat, turns)],
  // Both sizes lie past the shapes whose verdict is kept, so that they take the same path.
  ["`adapt`: an agent's rounds", 1000, counting(agentChat, adapted)],
  ["`adapt`: calls in a message", 1000, counting(parallelChat, adapted)],
  ["`parseReply`: calls", 400, counting(replyWith, calls)],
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
      `One call with ${TOOL_FORMAT.name}, whose own work is linear. It is \`apply\` where the row names no other. ` +
      "Where the template grows, compiling it is included.",
    table,
    findings,
  };
};
