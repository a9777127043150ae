// How a template wants to be given tools.
import { attempt } from "../../runtime/attempt.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { type Fields, viewOf } from "../../runtime/values/fields.ts";
import { functionOf } from "../model/tools.ts";
import { listOf } from "../schema/schema.ts";
import { mapFields } from "../schema/words.ts";
import { ask } from "./content.ts";
import type { Prober } from "./prober.ts";
import { KEYS, NAMES, SAMPLE, VALUES } from "./words.ts";

/** Puts tools, given in OpenAI's shape, into a chat. */
export type Carrier = (prober: Prober, tools: readonly object[], messages: readonly Message[]) => Request;

function withSystem(prober: Prober, messages: readonly Message[], fields: Fields = {}): Message[] {
  const [system, ...rest] =
    messages[0]?.role === "system" ? messages : [{ ...ask(prober, ""), role: "system" }, ...messages];
  return [{ ...system, ...fields }, ...rest];
}

const asText = (tools: readonly object[]): string => stringifyJson(tools.map(functionOf), false);

/** Cohere's first templates read `parameter_definitions`, in which each parameter says whether it is required. */
function withDefinitions(tool: object): Fields {
  const own = functionOf(tool);
  const { properties, required } = viewOf(own.parameters);
  const define = (schema: unknown, name: string): Fields => ({
    ...viewOf(schema),
    required: listOf(required).includes(name),
  });
  return { parameter_definitions: mapFields(properties, define), ...own };
}

const CARRIERS: Carrier[] = [
  (_, tools, messages) => ({ messages, tools }),
  (_, tools, messages) => ({ messages, tools: tools.map(functionOf) }),
  (prober, tools, messages) => ({ messages: withSystem(prober, messages), tools }),
  (prober, tools, messages) => ({ messages: withSystem(prober, messages, { tools: asText(tools) }), tools }),
  (_, tools, messages) => ({ messages, tools, functions: asText(tools) }),
  (prober, tools, messages) => ({ messages: withSystem(prober, messages, { tools }), tools }),
  (prober, tools, messages) => ({ messages: withSystem(prober, messages, { functions: asText(tools) }), tools }),
  (_, tools, messages) => ({ messages, tools: tools.map(withDefinitions) }),
];

export function sampleTools(): object[] {
  const properties = Object.fromEntries(KEYS.map((key) => [key, { type: "string", description: "A value" }]));
  const parameters = { type: "object", properties, required: [KEYS[0]] };
  return NAMES.map((name) => ({ type: "function", function: { name, description: "A tool", parameters } }));
}

const holds = (text: string | undefined, words: string[]): boolean => words.every((word) => text?.includes(word));

/** The prompt for one question with these tools, or undefined if the template refuses them. */
export function renderTools(
  prober: Prober,
  tools: readonly object[],
  carrier = prober.learn(toolCarrier),
): string | undefined {
  const request = carrier?.(prober, tools, [ask(prober)]);
  return request && prober.render(request.messages, { ...request, add_generation_prompt: true });
}

/** None for a template that ignores tools. */
export function toolCarrier(prober: Prober): Carrier | undefined {
  return CARRIERS.find((carrier) => holds(renderTools(prober, sampleTools(), carrier), [...NAMES, KEYS[0]]));
}

/** Keys are in order, for templates that sort them. No template knows the last keyword, so only a dump has it. */
const ODD_SCHEMAS = [
  { $defs: { a: { enum: [1] } }, properties: { description: { type: ["string", "null"] }, type: true }, [SAMPLE]: 1 },
  { $ref: "#", description: SAMPLE.repeat(300) },
];

export function dumpsSchemas(prober: Prober): { wrapped: boolean; unwrapped: boolean } {
  const letters = (text = ""): string => text.replace(/\W/g, "").toLowerCase();
  const own = ODD_SCHEMAS.map((parameters, at) => ({ name: NAMES[at], description: VALUES[at], parameters }));
  const words = [...NAMES, ...VALUES, ...ODD_SCHEMAS.map((schema) => letters(JSON.stringify(schema)))];
  const dumps = (tools: object[]): boolean => {
    // A template that walks a schema may never end on these.
    const text = attempt(() => renderTools(prober, tools));
    return typeof text === "string" && holds(letters(text), words);
  };
  return { wrapped: dumps(own.map((one) => ({ type: "function", function: one }))), unwrapped: dumps(own) };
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
