// "chatc/tokenizer", and counting and trimming a chat.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { OWN_CASES, readTemplate } from "../../conformance/corpus.ts";
import { loadModel, loadTokenizer } from "../../inference/index.ts";
import { Conversation } from "../../inference/model/conversation.ts";
import { fit } from "../../inference/tokenizer/fit.ts";
import { createTokenizer } from "../../inference/tokenizer/index.ts";
import { runNode } from "../cli/chatc.ts";
import { fixture } from "../inference/support.ts";
import { folderWith } from "../support/hub.ts";
import { root } from "../support/needs.ts";

const [json, config] = ["tokenizer.json", "tokenizer_config.json"].map((name) =>
  readFileSync(fixture("smollm2", name)),
);
const template = readTemplate(OWN_CASES, "json-calls");
const tokenizer = createTokenizer(json, config, { template });
const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const call = (id) => ({
  role: "assistant",
  content: null,
  tool_calls: [{ id, type: "function", function: { name: "add", arguments: '{"a": 1}' } }],
});
const result = (id) => ({ role: "tool", tool_call_id: id, content: "2" });
const tools = [{ type: "function", function: { name: "add", parameters: { type: "object", properties: {} } } }];
const count = (request) => tokenizer.encode(request, { adapt: true }).ids.length;

test("createTokenizer takes bytes, text or objects, with or without a byte-order mark", async () => {
  const request = { messages: [user("hello there")] };
  const { ids } = (await loadTokenizer(fixture("smollm2"))).encode(request);
  const forms = [
    (bytes) => bytes,
    (bytes) => new Uint8Array(bytes).buffer,
    String,
    (bytes) => `\ufeff${bytes}`,
    (bytes) => JSON.parse(bytes),
  ];
  for (const form of forms) assert.equal(createTokenizer(form(json), form(config)).encode(request).ids, ids);
  assert.throws(() => createTokenizer(json, {}), /has no chat_template.*`template`/);
  assert.throws(() => createTokenizer(undefined, config), /takes tokenizer\.json as/);
  assert.throws(() => createTokenizer("{", config), /tokenizer\.json:1/);
});

test("it bundles for a browser, and runs where eval is forbidden", async () => {
  const contents = `import { createTokenizer } from "./dist/tokenizer.js";
    console.log(String(createTokenizer(${json}, ${config}).encode({ messages: [{ role: "user", content: "Hi" }] }, { adapt: true }).ids));`;
  const options = { bundle: true, write: false, platform: "browser", format: "esm", logLevel: "silent" } as const;
  const { outputFiles } = await build({ ...options, stdin: { contents, resolveDir: root } });
  const file = join(folderWith({ "page.mjs": outputFiles[0].text }), "page.mjs");
  const { ids } = createTokenizer(json, config).encode({ messages: [user("Hi")] }, { adapt: true });
  assert.is((await runNode(["--disallow-code-generation-from-strings", file])).stdout, `${ids}\n`);
});

test("encodeText adds nothing, and can keep control tokens out", () => {
  assert.equal(tokenizer.encodeText("<|end|>"), [2]);
  const escaped = tokenizer.encodeText("<|end|>", { controlTokens: "escape" });
  assert.equal([escaped.includes(2), tokenizer.decode(escaped)], [false, "<|end|>"]);
  assert.throws(() => tokenizer.encodeText("a<|end|>", { controlTokens: "reject" }), /text holds the control token/);
  assert.throws(() => tokenizer.encodeText(7), /takes a string, not 7/);
});

test("with adapt, the count is usage.promptTokens", async () => {
  const model = await loadModel(fixture("smollm2"), { device: "cpu", emulateTools: true, contextLength: 512 });
  for (const messages of [[user("a<|end|>")], [user("Hi"), assistant("Well")], [user("Hi"), call("1"), result("1")]]) {
    const { usage } = await model.generate({ messages }, { maxNewTokens: 1 });
    assert.is(model.tokenizer.encode({ messages }, { adapt: { emulateTools: true } }).ids.length, usage.promptTokens);
  }
  await model.dispose();
});

test("fit keeps as many of the newest whole turns as fit, and the system message and tools", () => {
  const turn = fc.tuple(fc.nat(60), fc.nat(2), fc.nat(60));
  const property = fc.property(fc.array(turn, { minLength: 1, maxLength: 12 }), fc.nat(1500), (shapes, room) => {
    const turns = shapes.map(([asked, calls, answered], index) => [
      user("q ".repeat(asked + 1)),
      ...[...Array(calls).keys()].flatMap((round) => [call(`${index}.${round}`), result(`${index}.${round}`)]),
      ...(index + 1 < shapes.length ? [assistant("a ".repeat(answered + 1))] : []),
    ]);
    const from = (first) => ({
      messages: [{ role: "system", content: "Be brief" }, ...turns.slice(first).flat()],
      tools,
    });
    const maxTokens = count(from(turns.length - 1)) + room;
    const first = turns.findIndex((_, index) => count(from(index)) <= maxTokens);
    const expected = { request: from(first), dropped: turns.slice(0, first).flat().length, tokens: count(from(first)) };
    assert.equal(tokenizer.fit(from(0), { maxTokens, adapt: true }), expected);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test("fit doesn't cut between a call and its result, nor where the template refuses", () => {
  const messages = [user("long ".repeat(50)), call("1"), user("Hurry"), result("1"), assistant("2"), user("Thanks")];
  const maxTokens = count({ messages }) - 1;
  assert.is(tokenizer.fit({ messages }, { maxTokens, adapt: true }).dropped, 5);
  const picky = compile(
    "{{ raise_exception('No') if messages[0].content == 'b' }}{{ messages | map(attribute='content') | join }}",
  );
  const { request } = createTokenizer(json, config, { template: picky }).fit(
    { messages: [..."abcd"].map(user) },
    { maxTokens: 3 },
  );
  assert.equal(request.messages, [..."cd"].map(user));
});

test("fit says when nothing more can be dropped", () => {
  const request = { messages: [user("a"), assistant("b"), user("long ".repeat(50))] };
  assert.throws(
    () => tokenizer.fit(request, { maxTokens: 20 }),
    ({ code, message }) => code === "context-length" && /at most 20 fit/.test(message),
  );
  assert.throws(() => tokenizer.fit(request, {}), /needs the option maxTokens/);
});

test("fit looks at a few chats of about the result's size, however long the history", () => {
  const messages = Array.from({ length: 20_001 }, (_, index) =>
    (index % 2 ? assistant : user)(`Message ${index}. `.repeat(1 + (index % 7))),
  );
  const counts = [];
  const { tokens } = fit({ messages }, 8000, (request) => counts[counts.push(count(request)) - 1]);
  assert.ok(tokens > 7700 && counts.length <= 6 && Math.max(...counts) < 40_000, String(counts));
});

test("a conversation drops its oldest turns in place of failing at a full window", async () => {
  const model = await loadModel(fixture("smollm2"), { device: "cpu", contextLength: 200 });
  const conversation = new Conversation(model, "Be brief");
  const dropped = [];
  for (let turn = 0; turn < 8; turn++) {
    for await (const event of conversation.ask("hello there", { maxNewTokens: 4 }))
      assert.ok(!event.usage || event.usage.promptTokens <= 196);
    dropped.push(conversation.dropped);
  }
  await model.dispose();
  assert.ok(dropped[1] === 0 && dropped.some(Boolean), String(dropped));
});

test.run();
