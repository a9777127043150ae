// Histories that clients send every day and strict templates refuse, and whether `adapt` gets each through whole.
import { type AdaptOptions, adapt, type Message, type Template, TemplateError } from "../chat/index.ts";

const say = (role: string, content: string): Message => ({ role, content });
const [SYSTEM, ASK, AGAIN] = [say("system", "Be brief."), say("user", "Any boats?"), say("user", "To Mull, then.")];
const GREETING = say("assistant", "Welcome aboard.");

function calling(...values: string[]): Message {
  const calls = values.map((text, at) => ({
    id: `call_${at}`,
    type: "function",
    function: { name: "find_ferry", arguments: text },
  }));
  return { role: "assistant", content: null, tool_calls: calls };
}

const CALL = calling('{"port": "Oban"}');
const RESULT = { ...say("tool", "Sails at noon."), tool_call_id: "call_0" };
const PARAMETERS = { type: "object", properties: { port: { type: "string", description: "From" } }, required: [] };
export const TOOLS = [
  { type: "function", function: { name: "find_ferry", description: "Find one.", parameters: PARAMETERS } },
];

export const HISTORIES: Record<string, Message[]> = {
  "the assistant speaks first": [GREETING, ASK],
  "the assistant speaks first, after a system message": [SYSTEM, GREETING, ASK],
  "only a system message": [SYSTEM],
  "no user turn": [SYSTEM, CALL, RESULT],
  "a user follows a result": [ASK, CALL, RESULT, AGAIN],
  "a system message follows a result": [ASK, CALL, RESULT, SYSTEM],
  "broken arguments": [ASK, calling('{"port": "Oban'), RESULT],
  "a result without its call": [ASK, GREETING, RESULT, AGAIN],
  "a history cut after a call": [SYSTEM, RESULT, GREETING, ASK],
  "a result that comes late": [ASK, CALL, AGAIN, RESULT],
  "an unanswered call": [ASK, CALL, AGAIN],
  "one of two calls unanswered": [ASK, calling('{"port": "Oban"}', '{"port": "Uig"}'), RESULT, GREETING, AGAIN],
  "text and a call in two messages": [ASK, GREETING, CALL, RESULT],
  "text beside an answered call": [ASK, { ...CALL, content: "Let me look." }, RESULT, GREETING, AGAIN],
  "empty turns": [say("system", ""), say("user", ""), GREETING, ASK, say("assistant", ""), AGAIN],
  "an empty result": [ASK, CALL, { ...RESULT, content: "" }],
};

/** Why the template doesn't take these messages whole, if it doesn't. */
export function historyMiss(template: Template, messages: Message[], options?: AdaptOptions): string | undefined {
  const tools = messages.some(({ role, tool_calls }) => tool_calls || role === "tool") ? TOOLS : undefined;
  const texts = messages.flatMap(({ content, tool_calls }) => content ?? JSON.stringify(tool_calls).match(/Oban|Uig/g));
  try {
    const prompt = template.apply(adapt(template, { messages, tools, add_generation_prompt: true }, options));
    const lost = texts.find((text) => !prompt.includes(text));
    return lost && `"${lost}" is dropped`;
  } catch (error) {
    if (error instanceof TemplateError) return error.message.split("\n")[0];
    throw error;
  }
}
