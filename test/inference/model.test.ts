import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../compiler/index.ts";
import { loadModel } from "../../inference/index.ts";
import { failureOf, folderWith, withHub } from "../support/hub.ts";
import { FAMILIES, fixture, recorded, variant } from "./support.ts";

const { chat } = recorded("smollm2", "expected.json");
const request = { messages: chat.messages };
const greedy = { maxNewTokens: 24 };
const asking = (content) => ({ messages: [{ role: "user", content }] });
const model = await loadModel(fixture("smollm2"), { device: "cpu" });

async function replyFrom(source, loadOptions = {}, given = request, options = greedy) {
  const loaded = await loadModel(source, { device: "cpu", ...loadOptions });
  return loaded.generate(given, options).finally(() => loaded.dispose());
}

for (const name of [...FAMILIES, "exported", "genai"]) {
  test(`${name} gives Python's greedy reply`, async () => {
    const { prompt, reply, text } = recorded(name === "exported" ? "smollm2" : name, "expected.json").chat;
    assert.equal(await replyFrom(fixture(name)), {
      message: { role: "assistant", content: text },
      finishReason: reply.at(-1) === 2 ? "stop" : "length",
      usage: { promptTokens: prompt.length, completionTokens: reply.length },
    });
  });
}

test("a Hub model is fetched with its external data and no other weights", async () => {
  const files = readdirSync(fixture("genai")).map((name) => [name, readFileSync(fixture("genai", name))]);
  await withHub({ ...Object.fromEntries(files), "model_fp16.onnx": "unused" }, async (hub) => {
    const fetched = new Set();
    const { message } = await replyFrom(hub.id, { onProgress: ({ file }) => fetched.add(file) });
    assert.is(message.content, recorded("genai", "expected.json").chat.text);
    assert.equal([...fetched].filter((file) => file.includes(".onnx")).sort(), ["model.onnx", "model.onnx.data"]);
  });
});

test("a stream gives the text in pieces, then the reply", async () => {
  const options = { maxNewTokens: 60, temperature: 1, seed: 3 };
  const events = [];
  for await (const event of model.stream(request, options)) events.push(event);
  const reply = await model.generate(request, options);
  assert.equal(events.pop(), { type: "done", ...reply });
  assert.ok(events.length > 5 && events.every(({ type, text }) => type === "content" && text));
  assert.is(events.map(({ text }) => text).join(""), reply.message.content);
});

test("a reply stops at any end token of the generation config", async () => {
  const end = chat.reply.find((token) => token !== chat.reply[0]);
  const reply = await replyFrom(variant("smollm2", { "generation_config.json": { eos_token_id: [2, end] } }));
  assert.is(reply.finishReason, "stop");
  assert.is(reply.usage.completionTokens, chat.reply.indexOf(end) + 1);
});

test("a seed repeats its reply, and a stop string cuts it", async () => {
  const options = { maxNewTokens: 60, temperature: 1.5, seed: 7 };
  const { content } = (await model.generate(request, options)).message;
  assert.is.not((await model.generate(request, { ...options, seed: 8 })).message.content, content);
  const stop = content.slice(10, 13);
  const cut = await model.generate(request, { ...options, stop: ["never said", stop] });
  assert.equal([cut.message.content, cut.finishReason], [content.split(stop)[0], "stop"]);
});

test("a final assistant message is continued, unless the request says otherwise", async () => {
  const messages = [...chat.messages, { role: "assistant", content: "xyz" }];
  const continued = await model.generate({ messages }, greedy);
  assert.is(continued.usage.promptTokens, chat.prompt.length + 3);
  assert.match(continued.message.content, /^xyz./s);
  for (const explicit of [{ add_generation_prompt: true }, { continue_final_message: false }]) {
    const { usage, message } = await model.generate({ messages, ...explicit }, greedy);
    assert.ok(usage.promptTokens > continued.usage.promptTokens + 5);
    assert.not.match(message.content, /^xyz/);
  }
  const bare = await model.generate({ ...request, add_generation_prompt: false }, greedy);
  assert.ok(bare.usage.promptTokens < chat.prompt.length);
});

test("another template sees the model's special tokens", async () => {
  const source = "{{ messages[0].content[0] }}{{ eos_token }}";
  for (const template of [compile(source), join(folderWith({ "t.jinja": source }), "t.jinja")]) {
    assert.is((await replyFrom(fixture("smollm2"), { template })).usage.promptTokens, 2);
  }
});

test("the context window ends a reply, and refuses a longer prompt with both numbers", async () => {
  const { finishReason, usage } = await model.generate(asking("x".repeat(490)));
  assert.equal([finishReason, usage.promptTokens + usage.completionTokens], ["length", 512]);
  assert.match(await failureOf(model.generate(asking("x".repeat(1e6)))), /at least \d+ tokens.* 512 tokens/);
  const promptTokens = usage.promptTokens + 110;
  assert.match(
    await failureOf(model.generate(asking("x".repeat(600)))),
    new RegExp(`${promptTokens} tokens.* 512 tokens`),
  );
});

test("calls that overlap and share the cache give what a fresh model gives", async () => {
  const requests = ["hello there, you", "hello there, me", "hello"].map(asking);
  const together = await Promise.all(requests.map((one) => model.generate(one, greedy)));
  for (const [i, one] of requests.entries()) assert.equal(together[i], await replyFrom(fixture("smollm2"), {}, one));
});

test("a signal aborts a running call and a waiting one, and the model carries on", async () => {
  const controller = new AbortController();
  const { signal } = controller;
  const running = model.stream(request, { signal, temperature: 1, seed: 3 })[Symbol.asyncIterator]();
  await running.next();
  const waiting = failureOf(model.generate(request, { signal }));
  controller.abort(new Error("enough"));
  assert.match(await failureOf(running.next()), /enough/);
  assert.match(await waiting, /enough/);
  assert.match(await failureOf(model.generate(request, { signal })), /enough/);
  assert.is((await model.generate(request, greedy)).message.content, chat.text);
});

test("a stream that is never finished doesn't block the next call", async () => {
  await model.stream(request, { temperature: 1, seed: 3, maxNewTokens: 40 })[Symbol.asyncIterator]().next();
  assert.is((await model.generate(request, greedy)).message.content, chat.text);
});

test("bad requests, options and files are explained", async () => {
  for (const bad of [{}, { messages: [] }]) assert.match(await failureOf(model.generate(bad)), /"messages" must be/);
  assert.match(await failureOf(model.generate("hello")), /Expected an object/);
  assert.match(
    await failureOf(loadModel(fixture("llama"), { dtype: "int3" })),
    /one of fp32, fp16, q8, q4, not "int3"/,
  );
  const foreign = process.platform === "win32" ? "coreml" : "dml";
  assert.match(await failureOf(loadModel(fixture("llama"), { device: foreign })), /Can't run .*\n.* needs/s);
  const folder = variant("exported");
  writeFileSync(join(folder, "onnx/model.onnx"), "not a graph");
  assert.match(await failureOf(loadModel(folder)), /Can't run .*model.onnx on cpu/);
  rmSync(join(folder, "tokenizer.json"));
  assert.match(await failureOf(loadModel(folder)), /has no tokenizer.json/);
});

test("dispose rejects the calls in progress and those after it", async () => {
  const running = failureOf(model.generate(request));
  await Promise.all([model.dispose(), model.dispose()]);
  assert.match(await running, /disposed/);
  assert.match(await failureOf(model.generate(request)), /disposed/);
});

test.run();
