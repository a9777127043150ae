// From a tiny model's files to its reply, through each command.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import Anthropic from "@anthropic-ai/sdk";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel } from "../../dist/inference.js";
import { clientOf } from "../server/support.ts";
import { root } from "../support/needs.ts";
import { CLI, chatc, startNode } from "./chatc.ts";

const MODEL = join(root, "test/fixtures/vision/qwen3_5");
const [WIDE, TALL] = ["wide.png", "tall.png"].map((name) => join(MODEL, name));
const FLAGS = ["--temperature", "0", "--max-new-tokens", "12"];
const TEXT = { type: "text", text: "See" };
const messagesWith = (paths, partOf) => [
  { role: "user", content: [...paths.map((path) => partOf(readFileSync(path))), TEXT] },
];

let expected = "";
test.before(async () => {
  const model = await loadModel(MODEL);
  const reply = async (...paths) => {
    const messages = messagesWith(paths, (image) => ({ type: "image", image }));
    return (await model.generate({ messages }, { temperature: 0, maxNewTokens: 12 })).message.content;
  };
  expected = await reply(WIDE, TALL);
  const swapped = await reply(TALL, WIDE);
  await model.dispose();
  assert.is.not(expected, swapped);
});

test("generate and chat give the library's reply to images", async () => {
  const generated = await chatc(["generate", MODEL, "See", "--image", WIDE, "--image", TALL, ...FLAGS]);
  assert.is(generated.stdout, `${expected}\n`, generated.stderr);
  const chatted = await chatc(["chat", MODEL, "--image", WIDE, ...FLAGS], { input: `/image '${TALL}'\nSee\n` });
  assert.equal([chatted.status, chatted.stdout], [0, `${expected}\n`], chatted.stderr);
});

test("a file that is no image is refused by its path", async () => {
  const { status, stderr } = await chatc(["generate", MODEL, "See", "--image", join(MODEL, "config.json")]);
  assert.is(status, 1);
  assert.match(stderr, "config.json is not a PNG, JPEG or WebP image");
});

test("OpenAI's and Anthropic's clients get the library's reply, with a photo's worth of bytes", async () => {
  const server = startNode([CLI, "serve", MODEL, "--port", "0", ...FLAGS]);
  try {
    let url = "";
    for await (const line of createInterface(server.stderr)) {
      url = /^Listening on (.*)/.exec(line)?.[1];
      if (url) break;
    }
    const padded = (bytes) => Buffer.concat([bytes, Buffer.alloc(3e6)]).toString("base64");
    const openAiPart = (bytes) => ({ type: "image_url", image_url: { url: `data:image/png;base64,${padded(bytes)}` } });
    const { completions } = clientOf(url).chat;
    const { choices } = await completions.create({ model: "any", messages: messagesWith([WIDE, TALL], openAiPart) });
    assert.is(choices[0].message.content, expected);
    const block = (bytes) => ({
      type: "image",
      source: { type: "base64", media_type: "image/png", data: bytes.toString("base64") },
    });
    const { messages } = new Anthropic({ baseURL: url, apiKey: "none", maxRetries: 0 });
    const { content } = await messages.create({
      model: "any",
      max_tokens: 12,
      messages: messagesWith([WIDE, TALL], block),
    });
    assert.is(content[0].text, expected);
    const long = { model: "any", messages: [{ role: "user", content: "a".repeat(5e6) }] };
    assert.is((await completions.create(long).catch((error) => error)).status, 413);
  } finally {
    server.stdout.resume();
    server.stderr.resume();
    if (server.kill()) await once(server, "close");
  }
});

test.run();
