import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { loadModel, ModelError } from "../../dist/inference.js";
import { failureOf, folderWith, withHub } from "../support/hub.ts";
import { loadInProcess } from "./in-process.ts";
import { FAMILIES, fixture, recorded, variant } from "./support.ts";

const { chat } = recorded("smollm2", "expected.json");
const request = { messages: chat.messages };
const greedy = { maxNewTokens: 24 };
const asking = (content) => ({ messages: [{ role: "user", content }] });
const codeOf = (promise) => promise.then(assert.unreachable, (error) => error instanceof ModelError && error.code);
const model = await loadModel(fixture("smollm2"), { device: "cpu", threads: 1 });

async function replyFrom(source, loadOptions = {}, given = request, options = greedy) {
  const loaded = await loadInProcess(source, loadOptions);
  return loaded.generate(given, options).finally(() => loaded.dispose());
}

for (const name of [...FAMILIES, "exported", "genai"]) {
  test(`${name} gives Python's greedy reply`, async () => {
    const { prompt, reply, text } = recorded(name === "exported" ? "smollm2" : name, "expected.json").chat;
    const { usage, ...rest } = await replyFrom(fixture(name));
    assert.equal([usage.promptTokens, usage.completionTokens, usage.cachedTokens], [prompt.length, reply.length, 0]);
    assert.equal(rest, {
      message: { role: "assistant", content: text },
      finishReason: reply.at(-1) === 2 ? "stop" : "length",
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
  await model.generate(request, options);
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
  const source = "{{ messages[0].content }}{{ eos_token }}";
  for (const template of [compile(source), join(folderWith({ "t.jinja": source }), "t.jinja")]) {
    assert.is(
      (await replyFrom(fixture("smollm2"), { template })).usage.promptTokens,
      model.tokenizer.encodeText("hello there").length + 1,
    );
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
  for (const [i, one] of requests.entries()) {
    const alone = await replyFrom(fixture("smollm2"), {}, one);
    const { promptTokens, completionTokens } = alone.usage;
    assert.equal(together[i], { ...alone, usage: { ...together[i].usage, promptTokens, completionTokens } });
    assert.ok(together[i].usage.cachedTokens > 0);
  }
});

for (const name of ["smollm2", "exported"]) {
  test(`${name}: each of three chats in turn finds its own history in the cache`, async () => {
    const loaded = await loadInProcess(fixture(name));
    const options = { maxNewTokens: 1 };
    const chats = ["a", "b", "c"].map((letter) => asking(letter.repeat(150)));
    const firsts = [];
    for (const one of chats) firsts.push(await loaded.generate(one, options));
    for (const [i, { messages }] of chats.entries()) {
      const more = [{ role: "assistant", content: "Yes" }, ...asking("And?").messages];
      const { usage } = await loaded.generate({ messages: [...messages, ...more] }, options);
      assert.is(usage.cachedTokens, firsts[i].usage.promptTokens);
    }
    await loaded.dispose();
  });
}

test("logprobs spell the reply, streamed and not, and the greedy token leads its alternatives", async () => {
  const options = { ...greedy, topLogprobs: 3 };
  const { message, logprobs } = await model.generate(request, options);
  assert.is(new TextDecoder().decode(Uint8Array.from(logprobs.content.flatMap(({ bytes }) => bytes))), message.content);
  for (const { top_logprobs: top, ...chosen } of logprobs.content) assert.equal([top.length, top[0]], [3, chosen]);
  const streamed = [];
  for await (const event of model.stream(request, options)) {
    if (event.type !== "done") streamed.push(...event.logprobs.content.map(({ id }) => id));
  }
  assert.equal(
    streamed,
    logprobs.content.map(({ id }) => id),
  );
  assert.not.ok("logprobs" in (await model.generate(request, greedy)));
});

test("a bias forces or bans a token, and one for an id that the model lacks is refused", async () => {
  const idsWith = async (logitBias) =>
    (await model.generate(request, { maxNewTokens: 3, logitBias, logprobs: true })).logprobs.content.map(
      ({ id }) => id,
    );
  assert.equal(await idsWith({ 100: 100 }), [100, 100, 100]);
  assert.not.ok((await idsWith({ [chat.reply[0]]: -100 })).includes(chat.reply[0]));
  assert.match(await failureOf(idsWith({ 264: 1 })), /logitBias has the id 264, but the model's ids end at 263/);
});

test("contextLength narrows the window, and can't widen it", async () => {
  const narrow = await loadModel(fixture("smollm2"), { device: "cpu", contextLength: 60 });
  assert.equal([narrow.contextLength, model.contextLength, narrow.dtype], [60, 512, "fp32"]);
  const { usage } = await narrow.generate(asking("x".repeat(30)), { logitBias: { 2: -100 } });
  assert.is(usage.promptTokens + usage.completionTokens, 60);
  assert.is(await codeOf(narrow.generate(asking("x".repeat(60)))), "context-length");
  await narrow.dispose();
  assert.match(await failureOf(loadModel(fixture("smollm2"), { contextLength: 513 })), /is 513.* only 512/);
});

test("a reply needs no room in the cache's budget", async () => {
  const { message } = await replyFrom(fixture("smollm2"), { cacheMegabytes: 1e-6 });
  assert.is(message.content, chat.text);
});

test("a program can tell failures apart by their code", async () => {
  const loading = (changes, options) => codeOf(loadModel(variant("llama", { "config.json": changes }), options));
  assert.is(await loading({ model_type: "other" }), "unsupported");
  assert.is(await loading({ num_hidden_layers: 3 }), "corrupt");
  assert.is(await loading({}, { device: process.platform === "win32" ? "coreml" : "dml" }), "device");
  assert.is(await codeOf(loadModel(folderWith({ "config.json": "{}" }))), "not-found");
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
    /one of fp32, fp16, q8, q4, q4f16, not "int3"/,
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
