// Whether a template's tool calls survive both ways: OpenAI's history in through `adapt`, and calls out through
// `parseReply`. The requests and the checks share nothing with the probes.

import { isDeepStrictEqual } from "node:util";
import { type AdaptOptions, adapt, type Message, parseReply, type Request, type Template } from "../chat/index.ts";
import { sharedStart } from "../chat/probe/markers.ts";
import { attempt } from "../runtime/attempt.ts";
import { streamFault } from "./streaming.ts";

export interface ToolOutcome {
  /** Why a rendered call doesn't parse back, if it doesn't. */
  reply?: string;
  /** Why a history isn't accepted: with no tools on offer, and with them. */
  history?: string;
  historyWithTools?: string;
}

interface Call {
  name: string;
  arguments: object;
}

const QUESTION = { role: "user", content: "Can I cross to Ouessant tonight?" };
const TYPES = { harbour: "string", code: "string", note: "string", seats: "integer", cabin: "boolean", stops: "array" };
const PROPERTIES = Object.entries(TYPES).map(([key, type]) => [
  key,
  { type, description: `The ${key}`, ...(type === "array" && { items: { type: "string" } }) },
]);
const TOOLS = ["book_ferry", "get_tide"].map((name) => ({
  type: "function",
  function: {
    name,
    description: "Ask the harbour office.",
    parameters: { type: "object", properties: Object.fromEntries(PROPERTIES), required: ["harbour"] },
  },
}));
const ASKING = { messages: [QUESTION], tools: TOOLS, add_generation_prompt: true };
const BOOKING: Call = {
  name: "book_ferry",
  arguments: {
    harbour: "Le Conquet",
    code: "12345",
    note: "  two bikes\n    and a dog",
    seats: 2,
    cabin: true,
    stops: ["Molène"],
  },
};
const TIDE: Call = { name: "get_tide", arguments: { harbour: "Lampaul" } };

function calling(calls: Call[], idOf: (call: Call) => string, encode: (values: object) => unknown): Message {
  const toolCalls = calls.map((call) => ({
    id: idOf(call),
    type: "function",
    function: { name: call.name, arguments: encode(call.arguments) },
  }));
  return { role: "assistant", content: null, tool_calls: toolCalls };
}

const longId = ({ name }: Call): string => `call_Zk3${name.length}Tq8LmN2xW7vB4cY9dHs`;

/** What the model would have had to generate for these calls. */
function renderCalls(template: Template, calls: Call[]): string | undefined {
  for (const offered of [{ tools: TOOLS }, {}]) {
    const text = attempt(() => {
      const request = adapt(template, { messages: [QUESTION, calling(calls, longId, (values) => values)], ...offered });
      const last = request.messages.findLastIndex(({ role }) => role === "user");
      // Calls that `adapt` had to put into several messages are no one reply.
      if (request.messages.length > last + 2) return undefined;
      const prompt = template.apply({
        ...request,
        messages: request.messages.slice(0, -1),
        add_generation_prompt: true,
      });
      const [before, after] = [prompt, template.apply(request)].map(
        (one) => one.split(QUESTION.content).at(-1) as string,
      );
      return after.slice(sharedStart(before, after));
    });
    if (!(text instanceof Error)) return text;
  }
  return undefined;
}

function replyFault(template: Template, calls: Call[], text: string): string | undefined {
  const whole = parseReply(template, text, ASKING);
  const parsed = whole.tool_calls?.map((call) => call.function);
  if (!isDeepStrictEqual(parsed, calls)) return `${JSON.stringify(text)} gives ${JSON.stringify(parsed) ?? "no call"}`;
  return streamFault(template, text, ASKING);
}

function historyFault(template: Template, offered: Partial<Request>, options?: AdaptOptions): string | undefined {
  const round = (call: Call, result: string): Message[] => [
    calling([call], longId, JSON.stringify),
    { role: "tool", tool_call_id: longId(call), content: result },
  ];
  const messages = [
    { role: "developer", content: "Answer briefly." },
    QUESTION,
    ...round(TIDE, "High at 21:40"),
    { role: "assistant", content: "The tide allows it." },
    { role: "user", content: [{ type: "text", text: "Then book it." }] },
    ...round(BOOKING, "Booked as B77"),
  ];
  const prompt = attempt(() =>
    template.apply(adapt(template, { messages, ...offered, add_generation_prompt: true }, options)),
  );
  if (prompt instanceof Error) return prompt.message.split("\n")[0];
  const texts = [
    "Answer briefly.",
    "Lampaul",
    "High at 21:40",
    "The tide allows it.",
    "Then book it.",
    "Le Conquet",
    "B77",
  ];
  const lost = texts.find((text) => !prompt.includes(text));
  if (lost) return `"${lost}" is dropped`;
  return prompt.includes('\\"Lampaul') ? "an argument is encoded twice" : undefined;
}

/** Undefined for a template that prints no calls. */
function checkToolCalls(template: Template): ToolOutcome | undefined {
  const [one, two] = [[BOOKING], [BOOKING, TIDE]].map((calls) => renderCalls(template, calls));
  if (!one?.includes("Le Conquet")) return undefined;
  return {
    reply: replyFault(template, [BOOKING], one) ?? (two && replyFault(template, [BOOKING, TIDE], two)),
    history: historyFault(template, {}),
    historyWithTools: historyFault(template, { tools: TOOLS }),
  };
}

export const TOOL_CHECKS: Record<keyof ToolOutcome, string> = {
  reply: "parse a rendered call back, whole and streamed",
  history: "accept an adapted two-round OpenAI history",
  historyWithTools: "accept it with tools on offer too",
};

/** For each check, the templates that miss it and why. */
export function toolCallMisses(templates: Iterable<[string, Template]>): {
  count: number;
  misses: Record<keyof ToolOutcome, [name: string, reason: string][]>;
} {
  const outcomes = [...templates].flatMap(([name, template]) => {
    const outcome = checkToolCalls(template);
    return outcome ? [{ name, outcome }] : [];
  });
  const missing = (check: keyof ToolOutcome): [string, string][] =>
    outcomes.flatMap(({ name, outcome }) => (outcome[check] ? [[name, outcome[check]]] : []));
  const misses = {
    reply: missing("reply"),
    history: missing("history"),
    historyWithTools: missing("historyWithTools"),
  };
  return { count: outcomes.length, misses };
}

/** What the model writes for a call under `emulateTools`, in a template that prints none. */
function emulatedReplyFault(template: Template): string | undefined {
  const text = [BOOKING, TIDE].map((call) => `<tool_call>\n${JSON.stringify(call)}\n</tool_call>`).join("\n");
  if (renderCalls(template, [BOOKING])?.includes("Le Conquet")) return undefined;
  const read = parseReply(template, text, ASKING).tool_calls?.map((call) => call.function);
  return isDeepStrictEqual(read, [BOOKING, TIDE]) ? undefined : "its calls are not read back";
}

/** The templates that don't take an agent's history with `emulateTools`, or don't read its calls back, and why. */
export function emulationMisses(templates: Iterable<[string, Template]>): [name: string, reason: string][] {
  return [...templates].flatMap(([name, template]) => {
    const fault = historyFault(template, { tools: TOOLS }, { emulateTools: true }) ?? emulatedReplyFault(template);
    return fault ? [[name, fault]] : [];
  });
}
