// A server whose model takes an agent's steps in the syntax of one family, for any client's tool loop.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { createChatModel } from "../../inference/model/model.ts";
import { readSettings } from "../../inference/model/settings.ts";
import { openTokenizer } from "../../inference/tokenizer/tokenizer.ts";
import { openFiles } from "../../sources/open.ts";
import { corpus, root, testIf } from "../support/needs.ts";
import { withSharedServer } from "./serving.ts";

const TINY = join(root, "test/fixtures/models/smollm2");

export const QUESTION = "Which is warmest: Paris, Oslo or Lima?";
/** Each step thinks, and calls the tool `weather` with `{ city }`. The client answers with `result`. */
export const STEPS = [
  { thought: "I start with the first city.", city: "Paris", result: "Paris has 18 degrees" },
  { thought: "That leaves two more.", city: "Oslo", result: "Oslo has 4 degrees" },
  { thought: "One city is left.", city: "Lima", result: "Lima has 25 degrees" },
];
export const ENDING = { thought: "The last is the highest.", answer: "Lima is warmest." };
export const resultFor = (city) => STEPS.find((step) => step.city === city).result;

/** As many do, it keeps reasoning only since the user last spoke, and takes only a leading system message. */
const OWN_TEMPLATE = `{%- set state = namespace(asked=-1) %}
{%- for m in messages %}{% if m.role == "user" %}{% set state.asked = loop.index0 %}{% endif %}{% endfor %}
{%- if tools %}<|turn|>tools{{ "\\n" }}{{ tools | tojson }}<|end|>{% endif %}
{%- for m in messages %}
  {%- if m.role == "system" and not loop.first %}{{ raise_exception("A system message must come first") }}{% endif -%}
  <|turn|>{{ m.role + "\\n" }}
  {%- if m.reasoning_content and loop.index0 > state.asked %}<think>{{ m.reasoning_content }}</think>{% endif %}
  {{- m.content or "" }}
  {%- for call in m.tool_calls or [] %}<call>{{ call.function | tojson }}</call>{% endfor -%}
  <|end|>
{%- endfor %}
{%- if add_generation_prompt %}<|turn|>assistant{{ "\\n" }}{% endif %}
{%- if add_generation_prompt and enable_thinking is false %}<think></think>{% endif %}`;

/** The replies are written by hand, as each model writes them. `ends` are its end tokens, the tokenizer's own first. */
export const OWN_FAMILY = {
  name: "our own template",
  markers: "<think> </think> <call> </call>",
  ends: "<|end|>",
  think: (thought) => ["<think>", `${thought}</think>`],
  call: (city) => `<call>{"name": "weather", "arguments": {"city": "${city}"}}</call><|end|>`,
  answer: (text) => `${text}<|end|>`,
};

const FAMILIES = [
  OWN_FAMILY,
  {
    name: "qwen3-0.6b",
    markers: "<|im_start|> <think> </think> <tool_call> </tool_call> <tool_response> </tool_response>",
    ends: "<|im_end|>",
    think: (thought) => ["<think>\n", `${thought}\n</think>\n\n`],
    call: (city) => `<tool_call>\n{"name": "weather", "arguments": {"city": "${city}"}}\n</tool_call><|im_end|>`,
    answer: (text) => `${text}<|im_end|>`,
  },
  {
    name: "gpt-oss",
    markers: "<|start|> <|end|> <|channel|> <|message|> <|constrain|>",
    ends: "<|return|> <|call|>",
    think: (thought) => ["<|channel|>analysis<|message|>", `${thought}<|end|><|start|>assistant`],
    call: (city) => `<|channel|>commentary to=functions.weather <|constrain|>json<|message|>{"city":"${city}"}<|call|>`,
    answer: (text) => `<|channel|>final<|message|>${text}<|return|>`,
  },
  {
    name: "gemma4-31b",
    markers: '<|turn> <|think|> <|channel> <channel|> <|tool> <tool|> <|tool_call> <tool_call|> <tool_response|> <|"|>',
    ends: "<eos> <turn|> <|tool_response>",
    think: (thought) => ["<|channel>thought\n", `${thought}\n<channel|>`],
    call: (city) => `<|tool_call>call:weather{city:<|"|>${city}<|"|>}<tool_call|><|tool_response>`,
    answer: (text) => `${text}<turn|>`,
  },
  {
    name: "glm-4.6",
    markers:
      "[gMASK] <sop> <|system|> <|assistant|> <think> </think> <tool_call> </tool_call> <arg_key> </arg_key> " +
      "<arg_value> </arg_value> <tool_response> </tool_response>",
    ends: "<|endoftext|> <|user|> <|observation|>",
    think: (thought) => ["\n<think>", `${thought}</think>\n`],
    call: (city) =>
      `<tool_call>weather\n<arg_key>city</arg_key>\n<arg_value>${city}</arg_value>\n</tool_call><|observation|>`,
    answer: (text) => `${text}<|user|>`,
  },
];

/** The tiny model's files, with a token for each of the family's markers. */
async function filesFor({ markers, ends }) {
  const files = await openFiles(TINY);
  const tokenizer = JSON.parse(readFileSync(join(TINY, "tokenizer.json"), "utf8"));
  const added = tokenizer.added_tokens;
  const idOf = (marker) => added.find(({ content }) => content === marker)?.id;
  let size = Object.keys(tokenizer.model.vocab).length;
  for (const content of `${markers} ${ends}`.split(" "))
    if (!idOf(content)) added.push({ ...added[0], id: size++, content, special: content.includes("|") });
  const endIds = ends.split(" ").map(idOf);
  const changed = {
    "tokenizer.json": tokenizer,
    "tokenizer_config.json": { eos_token: ends.split(" ")[0] },
    "generation_config.json": { eos_token_id: endIds },
    "config.json": { model_type: "llama", vocab_size: size, eos_token_id: endIds },
  };
  const read = async (name) => (changed[name] ? Buffer.from(JSON.stringify(changed[name])) : files.read(name));
  return { label: files.label, list: () => files.list(), read };
}

/** By family. A tokenizer keeps what it has found out about its template, which takes a while. */
const opened = new Map();

async function openFamily(family) {
  const path = join(corpus, `templates/${family.name}.jinja`);
  const template = compile(family === OWN_FAMILY ? OWN_TEMPLATE : readFileSync(path, "utf8"));
  const files = await filesFor(family);
  return { tokenizer: await openTokenizer(files, { template }), settings: await readSettings(files) };
}

/** The first step whose result the prompt lacks, or else the answer. */
function nextReply({ think, call, answer }, prompt) {
  const step = STEPS.find(({ result }) => !prompt.includes(result));
  const [opener, thought] = think((step ?? ENDING).thought);
  return (prompt.endsWith(opener) ? "" : opener) + thought + (step ? call(step.city) : answer(ENDING.answer));
}

/**
 * Runs `body` with `{ url, prompts, jobs }`. A `script` makes a reply of a prompt, with its end token. What a prompt
 * shares with the one before is reported as cached.
 */
export async function withAgentServer(family, body, script = (prompt) => nextReply(family, prompt)) {
  if (!opened.has(family)) opened.set(family, openFamily(family));
  const { tokenizer, settings } = await opened.get(family);
  const [prompts, jobs] = [[], []];
  async function* generate(job) {
    const differs = job.prompt.findIndex((id, index) => id !== jobs.at(-1)?.prompt[index]);
    jobs.push(job);
    prompts.push(tokenizer.decode(job.prompt));
    const tokens = tokenizer.encoder.encode(script(prompts.at(-1))).slice(0, job.limit);
    yield { cachedTokens: differs < 0 ? job.prompt.length - 1 : differs };
    for (const token of tokens) yield { token };
  }
  const placement = { engine: { generate, dispose: async () => {} }, device: "cpu", contextLength: 20_000 };
  const model = createChatModel(placement, tokenizer, settings);
  await withSharedServer(model, { maxBodySize: 1e6 }, ({ url }) => body({ url, prompts, jobs }));
}

/** The last prompt has the question, and then each step's reasoning, call and result, in order. */
function assertWholeHistory(prompts) {
  assert.is(prompts.length, STEPS.length + 1);
  let rest = prompts.at(-1);
  for (const text of [QUESTION, ...STEPS.flatMap(({ thought, city, result }) => [thought, city, result])]) {
    assert.ok(rest.includes(text), `"${text}" is missing or out of place in:\n${prompts.at(-1)}`);
    rest = rest.slice(rest.indexOf(text) + text.length);
  }
}

/**
 * A test for each family. `runLoop({ url, prompts })` asks `QUESTION` with thinking on, answers each call with
 * `resultFor(city)`, sends the reasoning back, and checks what its client got against `STEPS` and `ENDING`.
 */
export function testAgentLoop(title, runLoop) {
  for (const family of FAMILIES) {
    const add = family === OWN_FAMILY ? test : testIf(existsSync(corpus), "the corpus in ../shared/corpus");
    add(`${title}, under ${family.name}`, () =>
      withAgentServer(family, async (server) => {
        await runLoop(server);
        assertWholeHistory(server.prompts);
      }),
    );
  }
}
