// Constraints on a tiny model with random weights, which writes any byte that it is allowed to.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt, compile } from "../../chat/index.ts";
import { loadModel } from "../../dist/inference.js";
import { createChatModel } from "../../inference/model/model.ts";
import { readSettings } from "../../inference/model/settings.ts";
import { openTokenizer } from "../../inference/tokenizer/tokenizer.ts";
import { openFiles } from "../../sources/open.ts";
import { failureOf, folderWith } from "../support/hub.ts";
import { assertIsCall, assertIsJson, FORMAT, messages, NAMED, TOOL } from "./constrained.ts";
import { fixture, recorded, variant } from "./support.ts";

const TURN = 1;
/** Its calls open with <|turn|>, which is a token of the tiny models. */
const SOURCE = `{% for t in tools or [] %}{{ t.function.description }}{{ t.function.name }}{{ t.function.parameters.properties | list }}{% endfor %}
{%- for m in messages %}[{{ m.role }}]{{ m.content }}
{%- for c in m.tool_calls %}<|turn|>{{ c.function.name }}{{ c.function.arguments | tojson }}{% endfor %}<|end|>{% endfor %}
{{- '[assistant]' if add_generation_prompt }}`;
const tools = [TOOL];
const SEEDS = [...Array(12).keys()];

let loading: ReturnType<typeof loadModel> | undefined;
function tiny() {
  loading ??= loadModel(fixture("llama"), { template: `${folderWith({ "t.jinja": SOURCE })}/t.jinja`, threads: 1 });
  return loading;
}
test.after(async () => (await loading)?.dispose());

const idsOf = ({ logprobs }) => logprobs.content.map(({ id }) => id);

test("a forced call fits its schema, and opens with the marker's own token", async () => {
  const model = await tiny();
  const options = { toolChoice: NAMED, topK: 0, logprobs: true, logitBias: { [TURN]: -100 } };
  for (const reply of await Promise.all(
    SEEDS.map((seed) => model.generate({ messages, tools }, { ...options, seed })),
  )) {
    assertIsCall(reply);
    assert.ok(idsOf(reply).includes(TURN));
  }
});

test("a JSON reply fits its schema, and a seed repeats it alone and in a batch", async () => {
  const model = await tiny();
  const ask = (seed) => model.generate({ messages }, { responseFormat: FORMAT, topK: 0, seed });
  const replies = await Promise.all(SEEDS.map(ask));
  for (const reply of replies) assertIsJson(reply);
  assert.equal((await ask(3)).message, replies[3].message);
});

test('under "auto" a free reply stays what it was, and a call that the model opens fits', async () => {
  const model = await tiny();
  const printed = adapt(compile(SOURCE), { messages, tools }).tools;
  const source = SOURCE.replace("{% for t in tools or [] %}", `{% for t in ${JSON.stringify(printed)} %}`);
  const free = await loadModel(fixture("llama"), { template: `${folderWith({ "t.jinja": source })}/t.jinja` });
  for (const choice of [{ temperature: 0 }, { temperature: 2, topK: 0, seed: 1 }]) {
    const options = { ...choice, maxNewTokens: 200, logprobs: true, logitBias: { [TURN]: -100, 2: -100 } };
    const expected = idsOf(await free.generate({ messages }, options));
    assert.equal(idsOf(await model.generate({ messages, tools }, options)), expected);
  }
  await free.dispose();
  assertIsCall(await model.generate({ messages, tools }, { logitBias: { [TURN]: 100 }, parallelToolCalls: false }));
});

test('under "none" the model can\'t open a call', async () => {
  const options = { toolChoice: "none", logitBias: { [TURN]: 100 }, maxNewTokens: 20, logprobs: true };
  const reply = await (await tiny()).generate({ messages, tools }, options);
  assert.equal([reply.message.tool_calls, idsOf(reply).includes(TURN)], [undefined, false]);
});

test("a call's pieces are streamed only to who asks", async () => {
  const model = await tiny();
  async function typesOf(callPieces) {
    const types = new Set();
    for await (const { type } of model.stream({ messages, tools }, { toolChoice: NAMED, callPieces })) types.add(type);
    return [...types];
  }
  assert.equal(await typesOf(false), ["tool_call", "done"]);
  assert.equal(await typesOf(true), ["tool_call_start", "tool_call_arguments", "tool_call", "done"]);
});

test("emulateTools gives a forced call, and takes it back, under a template that ignores tools", async () => {
  const template = compile("{% for m in messages %}[{{ m.role }}]{{ m.content }}<|end|>{% endfor %}[assistant]");
  const model = await loadModel(variant("llama", { "config.json": { max_position_embeddings: 2048 } }), {
    template,
    emulateTools: true,
  });
  const first = await model.generate({ messages, tools }, { toolChoice: NAMED });
  const result = { role: "tool", tool_call_id: first.message.tool_calls[0].id, content: "Rain" };
  const second = await model.generate({ messages: [...messages, first.message, result], tools }, { toolChoice: NAMED });
  await model.dispose();
  assertIsCall(first);
  assertIsCall(second);
  assert.ok(second.usage.cachedTokens >= first.usage.promptTokens - 16);
});

test("a string's length is exact, though the model would end it at once, or never", async () => {
  const model = await tiny();
  const quote = recorded("llama", "tokenizer.json").model.vocab['"'];
  async function lengthOf(counts, bias, seed) {
    const responseFormat = { type: "json_schema", json_schema: { schema: { type: "string", ...counts } } };
    const options = { responseFormat, logitBias: { [quote]: bias }, topK: 0, seed };
    return [...JSON.parse((await model.generate({ messages }, options)).message.content)].length;
  }
  const lengths = [1, 2, 3].flatMap((seed) => [
    lengthOf({ maxLength: 20 }, -100, seed),
    lengthOf({ minLength: 7, maxLength: 2000 }, 100, seed),
  ]);
  assert.equal(await Promise.all(lengths), [20, 7, 20, 7, 20, 7]);
});

test("a request's own fields are honoured, and options win", async () => {
  const model = await tiny();
  assertIsCall(await model.generate({ messages, tools, tool_choice: "required", parallel_tool_calls: false }));
  assertIsJson(await model.generate({ messages, response_format: FORMAT }));
  assertIsJson(
    await model.generate({ messages, tools, tool_choice: NAMED }, { toolChoice: "none", responseFormat: FORMAT }),
  );
  const lengthOf = async (fields, options) =>
    (await model.generate({ messages, ...fields }, options)).usage.completionTokens;
  assert.is(await lengthOf({ max_tokens: 3 }), 3);
  assert.is(await lengthOf({ max_tokens: 3, max_completion_tokens: 2 }), 2);
  assert.is(await lengthOf({ max_tokens: 3 }, { maxNewTokens: 4, stop: "" }), 4);
});

test("what can't be asked is refused by name", async () => {
  const model = await tiny();
  const cases = [
    [{ max_tokens: 0 }, {}, /max_tokens must be a whole number, 1 or more, not 0/],
    [{ tool_choice: "some" }, {}, /tool_choice must be "none", "auto", "required" or/],
    [{}, { responseFormat: { type: "json_schema" } }, /responseFormat must be/],
    [{}, { toolChoice: "required" }, /has no tools/],
    [{ tools }, { toolChoice: { type: "function", function: { name: "other" } } }, /"other"/],
  ];
  for (const [fields, options, pattern] of cases) {
    assert.match(await failureOf(model.generate({ messages, ...fields }, options)), pattern);
  }
});

test("the ids by which a model's output is padded are never picked", async () => {
  const { model: own } = recorded("llama", "tokenizer.json");
  const vocab = Object.fromEntries(Object.entries(own.vocab).filter(([, id]) => id < 259));
  const model = await loadModel(variant("llama", { "tokenizer.json": { model: { ...own, vocab, merges: [] } } }));
  const reply = await model.generate({ messages }, { responseFormat: FORMAT, logitBias: { 263: 100 }, logprobs: true });
  await model.dispose();
  assertIsJson(reply);
  assert.not.ok(idsOf(reply).includes(263));
});

/** The prompt and the job that an engine gets. */
async function sentFor(source, fields, options) {
  const files = await openFiles(fixture("llama"));
  const tokenizer = await openTokenizer(files, { template: compile(source) });
  const jobs = [];
  async function* generate(job) {
    jobs.push(job);
    yield { token: 2 };
  }
  const model = createChatModel({ engine: { generate }, contextLength: 999 }, tokenizer, await readSettings(files));
  await model.generate({ messages, ...fields }, options);
  return { prompt: tokenizer.decode(jobs[0].prompt), job: jobs[0] };
}

test("a template that reads a field sees it from the request or the options, unless that makes it fail", async () => {
  const json = { type: "json_object" };
  const reading = `{{ response_format.type or response_format if response_format }}{{ max_tokens }}|${SOURCE}`;
  const startOf = async (...given) => (await sentFor(...given)).prompt.split("|")[0];
  assert.is(await startOf(reading, { response_format: json, max_tokens: 7 }), "json_object7");
  assert.is(await startOf(reading, { response_format: json }, { responseFormat: FORMAT }), "json_schema");
  assert.is(await startOf(reading, {}, { responseFormat: { type: "text" } }), "");
  assert.is(await startOf(`{{ tool_choice }}|${SOURCE}`, { tools }, { toolChoice: "required" }), "required");

  const failing = await sentFor(`{{ "a" + (response_format or "") }}|${SOURCE}`, {}, { responseFormat: json });
  assert.ok(failing.prompt.startsWith("a|") && failing.job.constraint);
  const own = await sentFor(reading, { response_format: "verse" });
  assert.ok(own.prompt.startsWith("verse|") && !own.job.constraint);
});

test.run();
