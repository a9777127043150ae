// Both directions for one template: what it prints is in its grammar, and what its grammar allows is a valid call.
import { isDeepStrictEqual } from "node:util";
import Ajv from "ajv";
import { adapt, parseReply, replyGrammar } from "../../chat/index.ts";
import { sharedStart } from "../../chat/probe/markers.ts";
import { sharedEnd } from "../../chat/reply/format/pattern.ts";
import { literalsIn } from "../../chat/reply/format/tree.ts";
import { formatOf } from "../../chat/reply/reply.ts";
import { Random } from "../../conformance/differential/random.ts";
import { compiled } from "./xgrammar.ts";

const described = (properties) =>
  Object.fromEntries(
    Object.entries(properties).map(([key, schema]) => [key, { description: `The ${key}`, ...schema }]),
  );
const closed = (properties, required) => ({
  type: "object",
  properties: described(properties),
  required,
  additionalProperties: false,
});
const SCHEMAS = {
  book_ferry: closed(
    {
      harbour: { type: "string" },
      seats: { type: "integer", minimum: 1, maximum: 40 },
      deck: { type: "string", enum: ["upper", "lower deck"] },
      stops: { type: "array", items: { type: "string" }, maxItems: 3 },
      car: closed({ plate: { type: "string", minLength: 2, maxLength: 8 }, axles: { type: "integer" } }, ["plate"]),
    },
    ["harbour", "seats"],
  ),
  get_tide: closed(
    {
      place: { type: "string" },
      days: { type: "integer" },
      height: { type: "number", minimum: -1000, maximum: 1000 },
      spring: { type: "boolean" },
    },
    [],
  ),
};
const TOOLS = Object.entries(SCHEMAS).map(([name, parameters]) => ({
  type: "function",
  function: { name, description: "Ask the harbour office.", parameters, strict: true },
}));
const QUESTION = { role: "user", content: "Can I cross to Ouessant tonight?" };
const TEXTS = [
  "Le Conquet",
  "Molène 日本",
  "12345",
  "true",
  'the "old" quay',
  "it's late",
  "a, b",
  "x < y & z",
  "two\nlines",
  "C:\\new",
];
const ajv = new Ajv();

function generatedCalls(random) {
  const some = (values, required = []) =>
    Object.fromEntries(Object.entries(values).filter(([key]) => required.includes(key) || random.chance(0.7)));
  const booking = {
    harbour: random.pick(TEXTS),
    seats: random.pick([1, 9, 40]),
    deck: random.pick(["upper", "lower deck"]),
    stops: random.pick([[], [random.pick(TEXTS)], ["Sein", random.pick(TEXTS)]]),
    car: some({ plate: "AB 12", axles: 2 }, ["plate"]),
  };
  return [
    { name: "book_ferry", arguments: some(booking, ["harbour", "seats"]) },
    {
      name: "get_tide",
      arguments: some({
        days: -3,
        place: random.pick(TEXTS),
        height: random.pick([-2.5, 17, 0.125]),
        spring: random.chance(0.5),
      }),
    },
  ];
}

/** What the model would have had to write for these calls, if the template prints them as one reply. */
function printed(template, request, calls) {
  const tool_calls = calls.map((call, place) => ({ id: `call0000${place}`, type: "function", function: call }));
  try {
    const whole = adapt(template, {
      ...request,
      add_generation_prompt: false,
      messages: [QUESTION, { role: "assistant", tool_calls }],
    });
    if (whole.messages.at(-1).tool_calls?.length !== calls.length) return undefined;
    const prompt = template.apply({ ...whole, messages: whole.messages.slice(0, -1), add_generation_prompt: true });
    const [before, after] = [prompt, template.apply(whole)].map((text) => text.split(QUESTION.content).at(-1));
    return after.slice(Math.max(sharedStart(before, after), sharedEnd(after, before)));
  } catch {
    return undefined;
  }
}

/** Null for a template that prints no calls, and else the first fault in each direction. */
export async function roundTrip(template, { calls: count, walks }) {
  const request = { messages: [QUESTION], tools: TOOLS, add_generation_prompt: true };
  if (!printed(template, request, [{ name: "get_tide", arguments: { place: "Lampaul" } }])?.includes("Lampaul"))
    return null;
  const forced = await compiled(replyGrammar(template, request, { toolChoice: "required" }));
  const free = await compiled(replyGrammar(template, request, { toolChoice: "auto" }));
  const callsIn = (text, asked = request) => parseReply(template, text, asked).tool_calls?.map((call) => call.function);
  const faults = {};
  const random = new Random(14, 0);
  for (let round = 0; round < count; round++) {
    const both = generatedCalls(random);
    const calls = [both.slice(0, 1), both.slice(1), both][round % 3];
    const text = printed(template, request, calls);
    if (text === undefined) continue;
    if (!forced.accepts(text) || !free.accepts(text)) faults.printed ??= `${JSON.stringify(text)} is refused`;
    if (!isDeepStrictEqual(callsIn(text), calls))
      faults.printed ??= `${JSON.stringify(text)} gives ${JSON.stringify(callsIn(text))}`;
  }
  const unthinking = { ...request, enable_thinking: false };
  const direct = printed(template, unthinking, generatedCalls(random).slice(1)) ? unthinking : request;
  const walker = await compiled(replyGrammar(template, direct, { toolChoice: "required" }));
  const hints = literalsIn(formatOf(template, direct).calls);
  for (let seed = 0; seed < walks; seed++) {
    const text = await walker.walk(seed, hints);
    if (text === undefined) continue;
    const fits = callsIn(text, direct)?.every((call) =>
      ajv.validate(
        SCHEMAS[call.name],
        JSON.parse(JSON.stringify(call.arguments, (_, value) => (typeof value === "bigint" ? Number(value) : value))),
      ),
    );
    if (!fits || parseReply(template, text, direct).content) faults.allowed ??= `${JSON.stringify(text)} is allowed`;
  }
  return faults;
}
