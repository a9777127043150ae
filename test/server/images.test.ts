// Every route gives a model that sees the job, and so the reply, that the library gives it.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import Anthropic from "@anthropic-ai/sdk";
import { AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import * as ai6 from "ai";
import * as ai7 from "ai-7";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { createChatModel } from "../../inference/model/model.ts";
import { readSettings } from "../../inference/model/settings.ts";
import { openTokenizer } from "../../inference/tokenizer/tokenizer.ts";
import { chatc as aiSdkModel } from "../../integrations/ai-sdk/index.ts";
import { ChatcModel } from "../../integrations/langchain/index.ts";
import { openFiles } from "../../sources/open.ts";
import { root } from "../support/needs.ts";
import { ask, post, withServer } from "./support.ts";

const MODEL = join(root, "test/fixtures/vision/qwen3_5");
const [WIDE, TALL] = ["wide.png", "tall.png"].map((name) => readFileSync(join(MODEL, name)));
const TEMPLATE = readFileSync(join(MODEL, "chat_template.jinja"), "utf8").replace(
  "<|end|>",
  "{% for call in m.tool_calls or [] %}<call>{{ call.function | tojson }}</call>{% endfor %}<|end|>",
);

const base64 = (bytes) => bytes.toString("base64");
const urlOf = (bytes) => `data:image/png;base64,${base64(bytes)}`;
const TEXT = { type: "text", text: "See" };
const openAiPart = (url) => ({ type: "image_url", image_url: { url } });
const anthropicPart = (bytes) => ({
  type: "image",
  source: { type: "base64", media_type: "image/png", data: base64(bytes) },
});

/** A user's image, a call, and a result with another image. */
const chatWith = (first, second) => [
  { role: "user", content: [first, TEXT] },
  { role: "assistant", tool_calls: [{ id: "a", type: "function", function: { name: "shot", arguments: "{}" } }] },
  { role: "tool", tool_call_id: "a", content: [TEXT, second] },
];
const blocksWith = (first, second) => [
  { role: "user", content: [first, TEXT] },
  { role: "assistant", content: [{ type: "tool_use", id: "a", name: "shot", input: {} }] },
  { role: "user", content: [{ type: "tool_result", tool_use_id: "a", content: [TEXT, second] }] },
];
const itemsWith = (first, second) => [
  { role: "user", content: [{ type: "input_image", image_url: first }, TEXT] },
  { type: "function_call", call_id: "a", name: "shot", arguments: "{}" },
  { type: "function_call_output", call_id: "a", output: [TEXT, { type: "input_image", image_url: second }] },
];

const files = await openFiles(MODEL);
const tokenizer = await openTokenizer(files, { template: compile(TEMPLATE) });
const jobs = [];
async function* generate({ prompt, images = [] }) {
  jobs.push({ prompt, images: images.map(({ hash, places }) => ({ hash, places })) });
  for (const token of [...tokenizer.encoder.encode("Yes"), ...tokenizer.endTokens]) yield { token };
}
const placed = { engine: { generate, dispose: async () => {} }, device: "cpu", contextLength: 2000, takesImages: true };
const model = createChatModel(placed, tokenizer, await readSettings(files));
await model.generate({ messages: chatWith({ type: "image", image: WIDE }, { type: "image", image: TALL }) });
const expected = jobs.pop();

async function check(name, reply) {
  const outcome = await reply;
  assert.equal(jobs.splice(0), [expected], `${name}: ${outcome.error?.message}`);
}

test("each dialect of the service takes images from users and in results, and counts their tokens", () =>
  withServer(model, async ({ url, client }) => {
    assert.is(new Set(expected.images.map(({ hash }) => hash)).size, 2);
    const messages = chatWith(openAiPart(urlOf(WIDE)), openAiPart(urlOf(TALL)));
    await check("chat", client.chat.completions.create({ model: "any", messages }));
    await check("responses", client.responses.create({ model: "any", input: itemsWith(urlOf(WIDE), urlOf(TALL)) }));
    const anthropic = new Anthropic({ baseURL: url, apiKey: "none", maxRetries: 0 });
    const body = { model: "any", messages: blocksWith(anthropicPart(WIDE), anthropicPart(TALL)) };
    await check("messages", anthropic.messages.create({ ...body, max_tokens: 9 }));
    assert.is((await anthropic.messages.countTokens(body)).input_tokens, expected.prompt.length);
    assert.equal((await post(`${url}/tokenize`, { messages })).tokens, expected.prompt);
    assert.is((await post(`${url}/apply-template`, { messages })).prompt.split("<|image_pad|>").length, 3);
  }));

test("LangChain's image blocks are read in each shape", async () => {
  for (const block of [
    (bytes) => openAiPart(urlOf(bytes)),
    (bytes) => ({ type: "image_url", image_url: urlOf(bytes) }),
    (bytes) => ({ type: "image", url: urlOf(bytes) }),
    (bytes) => ({ type: "image", mimeType: "image/png", data: base64(bytes) }),
    (bytes) => ({ type: "image", mimeType: "image/png", data: new Uint8Array(bytes) }),
    (bytes) => ({ type: "file", mimeType: "image/png", data: base64(bytes) }),
    (bytes) => ({ type: "image", source_type: "base64", mime_type: "image/png", data: base64(bytes) }),
    anthropicPart,
  ]) {
    const messages = [
      new HumanMessage({ content: [block(WIDE), TEXT] }),
      new AIMessage({ content: "", tool_calls: [{ id: "a", name: "shot", args: {} }] }),
      new ToolMessage({ tool_call_id: "a", content: [TEXT, block(TALL)] }),
    ];
    await check(`${block}`, new ChatcModel({ model }).invoke(messages));
  }
});

test("both versions of the AI SDK give images from users and in results", async () => {
  const [mediaType, data] = ["image/png", base64(TALL)];
  const ids = { toolCallId: "a", toolName: "shot" };
  for (const [ai, first, second] of [
    [ai6, { type: "image", image: WIDE }, { type: "image-data", mediaType, data }],
    [ai6, { type: "image", image: urlOf(WIDE) }, { type: "media", mediaType, data }],
    [ai6, { type: "file", mediaType, data: base64(WIDE) }, { type: "file-data", mediaType, data }],
    [ai7, { type: "file", mediaType: "image", data: WIDE }, { type: "file", mediaType, data: { type: "data", data } }],
    [
      ai7,
      { type: "file", mediaType, data: urlOf(WIDE) },
      { type: "file", mediaType, data: { type: "data", data: TALL } },
    ],
  ]) {
    const messages = [
      { role: "user", content: [first, TEXT] },
      { role: "assistant", content: [{ type: "tool-call", ...ids, input: {} }] },
      { role: "tool", content: [{ type: "tool-result", ...ids, output: { type: "content", value: [TEXT, second] } }] },
    ];
    await check(second.type, ai.generateText({ model: aiSdkModel(model), messages }));
  }
});

test("the service opens no URL and no path, and names the part", async () => {
  let requests = 0;
  const host = createServer((_, response) => response.end(WIDE, () => requests++));
  await once(host.listen(0, "127.0.0.1"), "listening");
  const path = join(MODEL, "wide.png");
  await withServer(model, async ({ url }) => {
    for (const place of [
      `http://127.0.0.1:${host.address().port}/wide.png`,
      path,
      `file://${path}`,
      "data:image/png;base64,AAAA",
    ]) {
      const blocks = blocksWith(anthropicPart(WIDE), { type: "image", source: { type: "url", url: place } });
      for (const [route, body, field] of [
        ["/v1/chat/completions", ask([openAiPart(place)]), "messages[0].content[0]"],
        ["/v1/chat/completions", ask([{ type: "image", path: place }]), "messages[0].content[0]"],
        ["/tokenize", ask([openAiPart(place)]), "messages[0].content[0]"],
        ["/v1/responses", { input: itemsWith(urlOf(WIDE), place) }, "input[2].output[1]"],
        ["/v1/messages", { max_tokens: 9, messages: blocks }, "messages[2].content[0].content[1]"],
      ]) {
        const { status, error } = await post(url + route, body);
        assert.equal([status, error?.message.split(" ")[0]], [400, field], `${route} ${place}`);
      }
    }
  }).finally(() => host.close());
  assert.equal([requests, jobs], [0, []]);
});

test("kept tokens serve only a history with the same image", () =>
  withServer(
    model,
    async ({ url, chat }) => {
      const about = (bytes) => ask([openAiPart(urlOf(bytes)), TEXT]).messages;
      const { choices } = await post(chat, { messages: about(WIDE) });
      const next = (bytes) => post(chat, { messages: [...about(bytes), choices[0].message, ...about(TALL)] });
      assert.is((await next(WIDE)).kept_tokens?.status, "kept");
      // Bytes after a PNG's end make another file of the same size, and so of the same tokens.
      assert.is((await next(Buffer.concat([WIDE, Buffer.of(0)]))).kept_tokens?.status, "unknown_reply");
      const [first, kept, other] = jobs.splice(0);
      assert.equal([kept.images.length, kept.images[0], kept.prompt], [2, first.images[0], other.prompt]);
      assert.equal((await post(`${url}/tokenize`, { messages: about(WIDE) })).tokens, first.prompt);
      assert.is.not(other.images[0].hash, first.images[0].hash);
    },
    { keptBytes: 1e6 },
  ));

test("only images may take a body past the limit on text", () =>
  withServer(
    model,
    async ({ url, chat }) => {
      const large = Buffer.concat([WIDE, Buffer.alloc(1e5)]);
      const statusOf = async (route, body) => (await post(route, body)).status;
      assert.is(await statusOf(chat, { messages: chatWith(openAiPart(urlOf(large)), openAiPart(urlOf(large))) }), 200);
      assert.is(await statusOf(`${url}/v1/responses`, { input: itemsWith(urlOf(large), urlOf(large)) }), 200);
      const messages = blocksWith(anthropicPart(large), anthropicPart(large));
      assert.is(await statusOf(`${url}/v1/messages`, { max_tokens: 9, messages }), 200);
      const asData = { role: "tool", content: [openAiPart(urlOf(large)), { size: 1 }] };
      for (const body of [ask(urlOf(large)), { messages: [asData] }, { ...ask("Hi"), x: Array(1e5).fill(1) }])
        assert.is(await statusOf(chat, body), 413);
      jobs.length = 0;
    },
    { maxBodySize: 1e6, maxTextSize: 5e4 },
  ));

test.run();
