// Plays a rollout on a template. What the model "samples" is the assistant's range in a full rendering, which is derived
// in another way than what `extend` adds, so each checks the other.
import { readFileSync } from "node:fs";
import { adapt, compile, TemplateError, trace } from "../../chat/index.ts";
import { markersIn } from "../../chat/probe/markers.ts";
import { SPECIAL_TOKENS } from "../../conformance/corpus.ts";
import type { PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { createTokenizer } from "../../inference/tokenizer/index.ts";
import { fixture } from "./support.ts";

const now = new Date(2025, 2, 7);
const BYTES = JSON.parse(readFileSync(fixture("byte-level", "tokenizer.json"), "utf8"));

const parameters = {
  type: "object",
  properties: { city: { type: "string", description: "A city" } },
  required: ["city"],
};
export const tools = ["get_weather", "get_time"].map((name) => ({
  type: "function",
  function: { name, description: "Looks it up", parameters },
}));

export const user = (content) => ({ role: "user", content });
export const says = (content, more = {}) => ({ role: "assistant", content, ...more });
export const calls = (...list) =>
  says("", {
    tool_calls: list.map(([id, name, city]) => ({ id, type: "function", function: { name, arguments: { city } } })),
  });
export const result = (tool_call_id, content) => ({ role: "tool", tool_call_id, content });

const OPENING = [{ role: "system", content: "Be brief." }, user("Weather in Oslo?")];
/** Each reply, and the messages that follow it. */
const TURNS = [
  [calls(["call00001", "get_weather", "Oslo"]), result("call00001", "Rain")],
  [calls(["call00002", "get_time", "Oslo"]), result("call00002", "Noon")],
  [says("It rains at noon"), user("And in Rome?")],
  [calls(["call00003", "get_weather", "Rome"]), result("call00003", "Sun")],
  [says("It is sunny there"), { role: "system", content: "Use French." }, user("Thanks")],
];

/** A tokenizer of bytes that has these tokens. */
export function tokenizerWith(template, markers, config = {}) {
  const first = Math.max(...Object.values<number>(BYTES.model.vocab), ...BYTES.added_tokens.map(({ id }) => id)) + 1;
  const flags = { special: true, normalized: false, single_word: false, lstrip: false, rstrip: false };
  const own = BYTES.added_tokens.map(({ content }) => content);
  const added = [...new Set(markers)]
    .filter((content) => !own.includes(content))
    .map((content, index) => ({ ...flags, id: first + index, content }));
  const file = { ...BYTES, added_tokens: [...BYTES.added_tokens, ...added] };
  return createTokenizer(file, { ...SPECIAL_TOKENS, ...config }, { template }) as PromptTokenizer;
}

/** Undefined for a template that can't show the chat. Its markers are tokens, but for those that hold a name. */
export function tokenizerFor(source, emulateTools) {
  try {
    const template = compile(source, { specialTokens: SPECIAL_TOKENS });
    const request = adapt(template, { messages: [...OPENING, ...TURNS.flat()], tools }, { emulateTools });
    const markers = markersIn(template.apply(request)).filter((marker) => !/[=,:]$|[={]|get_|city|call0/.test(marker));
    const isEmulated = (marker) => emulateTools && marker.includes("tool");
    return tokenizerWith(
      template,
      markers.filter((marker) => !isEmulated(marker)),
    );
  } catch (error) {
    if (error instanceof TemplateError) return undefined;
    throw error;
  }
}

/** Ids that no tokenizer would give: one for each character, but for the added tokens. */
export function oddIds(tokenizer, text) {
  const isAdded = (id) => tokenizer.vocabulary.added.some((token) => token.id === id);
  return tokenizer.encodeText(text).flatMap((id) => {
    const piece = tokenizer.decode([id]);
    return isAdded(id) || !/^[ -~]+$/.test(piece) ? id : [...piece].flatMap((one) => tokenizer.encodeText(one));
  });
}

const respaced = (text) => text.replace(/(Oslo|Rome|rains|sunny)/, "  $1");

/** What is wrong with a rollout, if anything, and whether its text is that of a full rendering. */
export function playRollout(tokenizer, emulateTools) {
  const options = { adapt: { emulateTools }, now };
  const { template } = tokenizer;
  let messages: object[] = OPENING;
  let ids = tokenizer.encode({ messages, tools }, options).ids;
  let plain = ids;
  let keepsHistory = true;
  for (const [turn, added] of TURNS.entries()) {
    messages = [...messages, ...added];
    const request = { messages, tools, add_generation_prompt: true };
    const { text, assistant } = trace(template, adapt(template, request, { emulateTools }), { now });
    const [start, end] = assistant.at(-1) as number[];
    const [reply, rest] = [text.slice(start, end), text.slice(end)];
    const whole = oddIds(tokenizer, respaced(reply));
    const lastToken = tokenizer.vocabulary.added.find(({ id }) => id === whole.at(-1))?.content;
    const cut = reply.search(/(?<=at noon|sunny there)/);
    const cases: [string, number[], string][] = [["whole", whole, rest]];
    if (lastToken) cases.push(["no end token", whole.slice(0, -1), lastToken + rest]);
    if (cut >= 0) cases.push(["cut off", oddIds(tokenizer, reply.slice(0, cut - 2)), reply.slice(cut) + rest]);
    const prompt = ids;
    for (const [name, sampled, expected] of cases) {
      const before = [...prompt, ...sampled];
      const after = tokenizer.extend(before, request, options).ids;
      if (before.some((id, index) => id !== after[index])) return { fault: `turn ${turn}, ${name}: the ids changed` };
      const got = tokenizer.decode(after.slice(before.length));
      if (got !== expected) return { fault: `turn ${turn}, ${name}: ${JSON.stringify({ reply, got, expected })}` };
      if (sampled === whole) ids = after;
    }

    keepsHistory &&= tokenizer.decode(plain) === text.slice(0, start);
    if (!keepsHistory) continue;
    plain = tokenizer.extend([...plain, ...oddIds(tokenizer, reply)], request, options).ids;
    if (tokenizer.decode(plain) !== text) return { fault: `turn ${turn}: the text is not that of a full rendering` };
  }
  return { keepsHistory };
}
