// How a template wants to be given tools.
import type { Message, Request } from "../../runtime/chat/request.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import type { Fields } from "../../runtime/values/fields.ts";
import { functionOf } from "../model/tools.ts";
import { ask } from "./content.ts";
import type { Prober } from "./prober.ts";
import { KEYS, NAMES } from "./words.ts";

/** Puts tools, given in OpenAI's shape, into a chat. */
export type Carrier = (prober: Prober, tools: readonly object[], messages: readonly Message[]) => Request;

function withSystem(prober: Prober, messages: readonly Message[], fields: Fields = {}): Message[] {
  const [system, ...rest] =
    messages[0]?.role === "system" ? messages : [{ ...ask(prober, ""), role: "system" }, ...messages];
  return [{ ...system, ...fields }, ...rest];
}

const asText = (tools: readonly object[]): string => stringifyJson(tools.map(functionOf), false);

const CARRIERS: Carrier[] = [
  (_, tools, messages) => ({ messages, tools }),
  (_, tools, messages) => ({ messages, tools: tools.map(functionOf) }),
  (prober, tools, messages) => ({ messages: withSystem(prober, messages), tools }),
  (prober, tools, messages) => ({ messages: withSystem(prober, messages, { tools: asText(tools) }), tools }),
  (_, tools, messages) => ({ messages, tools, functions: asText(tools) }),
];

export function sampleTools(): object[] {
  const properties = Object.fromEntries(KEYS.map((key) => [key, { type: "string", description: "A value" }]));
  const parameters = { type: "object", properties, required: [KEYS[0]] };
  return NAMES.map((name) => ({ type: "function", function: { name, description: "A tool", parameters } }));
}

const holds = (text: string | undefined, words: string[]): boolean => words.every((word) => text?.includes(word));

function shows(prober: Prober, carrier: Carrier, tools: readonly object[], words: string[]): boolean {
  const request = carrier(prober, tools, [ask(prober)]);
  return holds(prober.render(request.messages, { ...request, add_generation_prompt: true }), words);
}

/** None for a template that ignores tools. */
export function toolCarrier(prober: Prober): Carrier | undefined {
  return CARRIERS.find((carrier) => shows(prober, carrier, sampleTools(), [...NAMES, KEYS[0]]));
}

/** OpenAI lets a tool leave out its description and parameters, and a parameter its description. */
export function takesSparseTools(prober: Prober): boolean {
  const parameters = { type: "object", properties: { [KEYS[0]]: { type: "string" } } };
  const tools = [{ name: NAMES[0] }, { name: NAMES[1], parameters }].map((one) => ({
    type: "function",
    function: one,
  }));
  return shows(prober, prober.learn(toolCarrier) ?? CARRIERS[0], tools, NAMES);
}

export const teachesCallTags = (prober: Prober): boolean =>
  prints(prober, ["<tool_call>"], [ask(prober)], { add_generation_prompt: true });

/** A chat as the request would be: with tools on offer if it has any. */
export function chatRequest(prober: Prober, messages: Message[]): Request {
  const carrier = prober.hasTools ? prober.learn(toolCarrier) : undefined;
  return carrier?.(prober, sampleTools(), messages) ?? { messages };
}

export function renderChat(prober: Prober, messages: Message[], rest: Partial<Request> = {}): string | undefined {
  const request = chatRequest(prober, messages);
  return prober.render(request.messages, { ...request, ...rest });
}

/** Whether the template accepts the chat, and prints each of `words`. */
export function prints(prober: Prober, words: string[], messages: Message[], rest?: Partial<Request>): boolean {
  return holds(renderChat(prober, messages, rest), words);
}
