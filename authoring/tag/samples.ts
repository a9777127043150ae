// The chats from which the tags' places are learnt, and the others on which they are checked.
import { adapt } from "../../chat/adapt/adapt.ts";
import { type Trace, trace } from "../../chat/trace/trace.ts";
import type { Range } from "../../chat/trace/tracer.ts";
import { renderingOrRefusal, unlessRefused } from "../../runtime/attempt.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import type { RenderOptions, Template } from "../../runtime/chat/template.ts";
import { TemplateError } from "../../runtime/errors.ts";

export const CLOCK: RenderOptions = { now: new Date(2025, 0, 1) };

export interface Sample {
  /** What messages call it. */
  name: string;
  request: Request;
  outcome: string | TemplateError;
  /** Undefined if the template refuses the chat, or no mask can be derived for it. */
  mask?: Range[];
  /** Whether some turn is empty or misprinted, so that the chat is of no use for training. */
  isMangled?: boolean;
}

/** A turn may be made of several blocks, so ranges that meet count as one. */
export function joined(ranges: Range[]): Range[] {
  const result: Range[] = [];
  for (const [start, end] of ranges) {
    const last = result.at(-1);
    if (last?.[1] === start) last[1] = end;
    else if (start < end) result.push([start, end]);
  }
  return result;
}

/** Whether the template leaves out a call or a result, or prints a list of parts as Python's `repr`. */
function isMangled({ messages }: Request, { spans }: Trace): boolean {
  return messages.some(({ role, content, tool_calls }, index) => {
    const own = spans.filter(({ path }) => path[0] === "messages" && path[1] === index).map(({ path }) => path);
    if (tool_calls) return !own.some((path) => path[2] === "tool_calls");
    if (Array.isArray(content) && own.some((path) => path.at(-1) === "type")) return true;
    return role !== "system" && !own.some((path) => path[2] === "content");
  });
}

type Chats = Record<string, Message[]>;

function turnsAbout(topic: string, values: Record<string, unknown>) {
  const names = [`get_${topic}`, `rate_${topic}`];
  const types = Object.entries(values).map(([key, value]) => [
    key,
    { type: typeof value, description: `The ${key} to use` },
  ]);
  const parameters = { type: "object", properties: Object.fromEntries(types), required: Object.keys(values) };
  const user: Message = { role: "user", content: `Tell me of the ${topic}.` };
  const reply: Message = { role: "assistant", content: `The ${topic} is fine.` };
  const thought = `They ask about ${topic}.`;
  const call = (count: number, rest: object = {}, args: unknown = values): Message => ({
    role: "assistant",
    content: "",
    tool_calls: names
      .slice(0, count)
      .map((name, at) => ({ id: `call0000${at}`, type: "function", function: { name, arguments: args } })),
    ...rest,
  });
  const [result, second] = names.map(
    (name, at): Message => ({
      role: "tool",
      name,
      tool_call_id: `call0000${at}`,
      content: `Reading ${at} of ${topic}`,
    }),
  );
  return {
    tools: names.map((name) => ({ type: "function", function: { name, description: "Looks it up.", parameters } })),
    system: { role: "system", content: `You know the ${topic}.` },
    user,
    reply,
    reasoned: { ...reply, reasoning_content: thought },
    inline: { ...reply, content: `<think>\n${thought}\n</think>\n\n${reply.content}` },
    thought,
    call,
    textCall: call(1, {}, JSON.stringify(values)),
    result,
    second,
  };
}

const inParts = ({ role, content }: Message): Message => ({ role, content: [{ type: "text", text: content }] });

function samplesOf(template: Template, plain: Chats, withTools: Chats, tools: Request["tools"]): Sample[] {
  const samples = new Map<string, Sample>();
  function add(name: string, request: Request | undefined): void {
    const key = JSON.stringify(request);
    if (!request || samples.has(key)) return;
    const traced = renderingOrRefusal(() => trace(template, request, CLOCK));
    if (traced instanceof TemplateError) samples.set(key, { name, request, outcome: traced });
    else {
      const mask = unlessRefused(() => joined(traced.assistant));
      samples.set(key, { name, request, outcome: traced.text, mask, isMangled: isMangled(request, traced) });
    }
  }
  for (const [name, messages] of Object.entries({ ...plain, ...withTools })) {
    const request: Request = {
      messages,
      ...(name in withTools && { tools }),
      add_generation_prompt: messages.at(-1)?.role !== "assistant" && !name.includes("no generation prompt"),
      ...(name.includes("thinking") && { enable_thinking: name.includes("thinking on") }),
    };
    add(name, request);
    // The template may want its reasoning, calls or content in a form of its own.
    add(
      name,
      unlessRefused(() => adapt(template, request)),
    );
  }
  return [...samples.values()];
}

export function learningSamples(template: Template): Sample[] {
  const turns = turnsAbout("weather", { city: "Oslo", days: 3 });
  const { tools, system, user, reply, reasoned, inline, thought, call, textCall, result, second } = turns;
  const padded = (message: Message): Message => ({ ...message, content: ` ${message.content} \n` });
  const plain = {
    "a question": [user],
    "one reply": [user, reply],
    "several turns": [system, user, reply, user, reply],
    "a second question": [user, reply, user],
    "a second question and no generation prompt": [system, user, reply, user],
    "spaces around the texts": [user, reply, user, reply].map(padded),
    "an empty reply": [user, { ...reply, content: "" }, user, reply],
    reasoning: [user, reasoned, user, reasoned],
    "reasoning and thinking on": [user, reasoned, user, reply, user, reasoned],
    "thinking off": [user, reply, user, reply],
    "reasoning and thinking off": [user, reasoned, user, reasoned],
    "thinking on": [user, reply, user, reply],
    "reasoning in the content": [user, inline, user, inline],
    "lists of parts": [user, reply, user, reply].map(inParts),
  };
  const withTools = {
    "tools but no call": [system, user, reply, user, reply],
    "a call": [user, call(1)],
    "a call and its result": [user, call(1), result],
    "a call with no content": [user, call(1, { content: null }), result, reply],
    "arguments as text": [user, textCall, result, reply],
    "two calls": [system, user, call(2, { content: "Let me look." }), result, second, reply, user],
    "reasoning before a call": [user, call(1, { reasoning_content: thought }), result, reasoned],
    "a long exchange": [user, call(2), result, second, call(1), result, reply, user, call(1), result, reply, user],
    "a call and thinking off": [user, call(1), result, reply, user, call(1)],
    "a last call with text": [user, call(2, { content: "I will look.", reasoning_content: thought })],
    "a last turn of two calls": [user, reply, user, call(2)],
  };
  return samplesOf(template, plain, withTools, tools);
}

const MIXED_CHATS = 14;

/** Chats of every kind of turn in a seeded order. Each seed gives other chats. */
export function mixedSamples(template: Template, seed: number): Sample[] {
  const turns = turnsAbout(`river${seed}`, { name: "Nile", depth: seed });
  const { tools, system, user, reply, reasoned, inline, thought, call, result, second } = turns;
  let state = 12345 + seed * 7919;
  function pick<T>(...choices: T[]): T {
    state = (state * 48271) % 2147483647;
    return choices[state % choices.length];
  }
  const [plain, withTools]: Chats[] = [{}, {}];
  for (let index = 0; index < MIXED_CHATS; index++) {
    const hasTools = index % 3 > 0;
    const messages: Message[] = pick([], [system]);
    for (let questions = pick(1, 2, 2); questions > 0; questions--) {
      messages.push(user);
      for (let rounds = hasTools ? pick(0, 1, 1, 2) : 0; rounds > 0; rounds--) {
        const count = pick(1, 1, 2);
        const rest = { content: pick("", "", "Checking."), ...pick({}, { reasoning_content: thought }) };
        messages.push(call(count, rest), ...[result, second].slice(0, count));
      }
      messages.push(pick(reply, reply, reasoned, inline));
    }
    if (pick(false, false, true) && messages.length > 3) messages.pop();
    const setting = pick("", "", " and thinking on", " and thinking off");
    (hasTools ? withTools : plain)[`mixed turns${setting} (sample ${seed * MIXED_CHATS + index + 1})`] = messages;
  }
  return samplesOf(template, plain, withTools, tools);
}

export function checkingSamples(template: Template): Sample[] {
  const turns = turnsAbout("tide", { exact: true, port: "Tromsø" });
  const { tools, system, user, reply, reasoned, inline, thought, call, textCall, result, second } = turns;
  const image = { role: "user", content: [{ type: "image" }, { type: "text", text: "What is this?" }] };
  const plain = {
    "a system prompt": [system, user],
    "four replies": [user, reply, user, { ...reply, content: "Two\n\nlines" }, user, reply, user, reply],
    "reasoning before a question": [system, user, reasoned, user, inline, user],
    "a system prompt and reasoning": [system, user, reasoned],
    "parts before a question": [system, user, reply, user].map(inParts),
    "an image": [image, reply, user],
  };
  const withTools = {
    "tools and a question": [user],
    "two rounds of calls": [system, user, call(1), result, call(2), result, second, reply, user, reply],
    "a call with text, and no generation prompt": [user, call(1, { content: "One moment." }), result],
    "a last call with reasoning": [user, reasoned, user, call(1, { reasoning_content: thought })],
    "a later call with arguments as text": [user, reply, user, textCall, result],
  };
  const odd = [null, 7, { text: "a" }].flatMap((content) => [
    [{ ...user, content }, reply],
    [user, { ...reply, content }],
  ]);
  const broken = [...odd, [reply, user], [user, user], [user, { role: "other", content: "a" }]].map(
    (messages): Sample => {
      const request = { messages };
      return { name: "unusual messages", request, outcome: renderingOrRefusal(() => template.apply(request, CLOCK)) };
    },
  );
  return [...samplesOf(template, plain, withTools, tools), ...broken];
}
