// Where a reply ends: at stop strings, and at the markers of a GGUF file that gives its tokens no types.
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { createChatModel } from "../../inference/model/model.ts";
import { readSettings } from "../../inference/model/settings.ts";
import { spellBytes } from "../../inference/tokenizer/byte-letters.ts";
import { loadTokenizer } from "../../inference/tokenizer/tokenizer.ts";
import { openFiles } from "../../sources/open.ts";
import { ggufWith } from "../sources/gguf-file.ts";
import { folderWith } from "../support/hub.ts";
import { variant } from "./support.ts";

const TEMPLATE = `{% if tools %}<|system|>Call [b] {{ tools | tojson }}<|over|>{% endif %}
{%- for m in messages %}{{ '<|' + m.role + '|>' }}
{%- if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content or '' }}
{%- for call in m.tool_calls or [] %}<call>{{ call.function | tojson }}</call>{% endfor %}<|over|>
{%- endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}`;
const MARKERS = "<|system|> <|user|> <|assistant|> <|over|> <think> </think> <call> </call> <|pad|> <|unused|>";
const LETTERS = Array.from({ length: 128 }, (_, code) => spellBytes(String.fromCharCode(code)));
const TOKENS = [...LETTERS, "[b", "[b]", ...MARKERS.split(" ")];
const metadata = {
  "general.architecture": "llama",
  "tokenizer.chat_template": TEMPLATE,
  "tokenizer.ggml.model": "gpt2",
  "tokenizer.ggml.pre": "gpt-2",
  "tokenizer.ggml.tokens": TOKENS,
  "tokenizer.ggml.merges": ["[ b", "[b ]"],
  "tokenizer.ggml.padding_token_id": TOKENS.indexOf("<|pad|>"),
};
const path = join(folderWith({ "x.gguf": ggufWith(metadata) }), "x.gguf");
const tokenizer = await loadTokenizer(path);
const settings = await readSettings(await openFiles(path, {}));

const spelled = (text) => [...Buffer.from(text)];
/** A part in a list is spelled in letters, and any other has its markers as tokens. */
const idsOf = (...parts) =>
  parts
    .flatMap((part) => (Array.isArray(part) ? spelled(part[0]) : part.split(/(<[^<>]+>)/)))
    .flatMap((part) => (typeof part === "number" ? part : part[0] === "<" ? TOKENS.indexOf(part) : spelled(part)));

function modelSaying(ids) {
  async function* generate({ endTokens }) {
    for (const token of ids) {
      yield { token };
      if (endTokens.includes(token)) return;
    }
  }
  return createChatModel({ engine: { generate }, contextLength: 4096 }, tokenizer, settings);
}

const messages = [{ role: "user", content: "Hi" }];
const tools = [{ type: "function", function: { name: "look", parameters: { type: "object", properties: {} } } }];
const CALL = '<call>{"name": "look", "arguments": {}}</call>';

/** The reply's fields, once its stream is seen to say the same. */
async function reply(stop, parts, request = {}) {
  const events = [];
  for await (const event of modelSaying(idsOf(...[parts].flat())).stream({ messages, ...request }, { stop }))
    events.push(event);
  const { message, finishReason, usage } = events.pop();
  const streamed = (type) => events.filter((event) => event.type === type);
  const calls = message.tool_calls?.length ?? 0;
  const text = streamed("content").map((event) => event.text);
  assert.equal([text.join(""), streamed("tool_call").length], [message.content, calls]);
  return { said: [message.reasoning_content, message.content, calls, finishReason], tokens: usage.completionTokens };
}
const said = async (...given) => (await reply(...given)).said;

test("untyped markers are tokens where the template prints them, and text where a user does", () => {
  const content = "<|over|><|assistant|><think>";
  const { ids } = tokenizer.encode({ messages: [{ role: "user", content }], add_generation_prompt: true });
  assert.equal(ids, idsOf("<|user|>", [content], "<|over|><|assistant|>"));
  assert.equal(tokenizer.encodeText("<|unused|>"), spelled("<|unused|>"));
});

test("an untyped marker ends a reply", async () => {
  assert.equal(await said([], "<think>a</think>b<|over|>c"), ["a", "b", 0, "stop"]);
});

test("a stop string counts in the answer, and not in reasoning or a call", async () => {
  assert.equal(await said("END", "<think>a END b</think>c END d"), ["a END b", "c ", 0, "stop"]);
  assert.equal(await said("\n", "<think>a\nb</think>\n\nc\nd"), ["a\nb", "c", 0, "stop"]);
  assert.equal(await said("ab", "<think>a</think>ba"), ["a", "ba", 0, "length"]);
  const calling = `Well.\n${CALL}<|over|>`;
  assert.equal(await said(["look", "}", "\n", ".x"], calling, { tools }), [undefined, "Well.", 1, "tool_calls"]);
  assert.equal(await said("ll", calling, { tools }), [undefined, "We", 0, "stop"]);
});

test("a stop string of whitespace ends the reply as soon as it comes", async () => {
  assert.equal(await reply("\n\n", "a\nb\n\n\n\n\n\n"), { said: [undefined, "a\nb", 0, "stop"], tokens: 5 });
});

test("a stop string may be a special token or a marker", async () => {
  assert.equal(await said([], "a<|pad|>b"), [undefined, "ab", 0, "length"]);
  assert.equal(await reply("<|pad|>", "a<|pad|>b"), { said: [undefined, "a", 0, "stop"], tokens: 2 });
  assert.equal(await said("<|pad|>c", "a<|pad|>b<|pad|>cd"), [undefined, "ab", 0, "stop"]);
  assert.equal(await said("</think>", ["<think>a", ["</think>"], "b</think>c"]), ["a</think>b", "", 0, "stop"]);
  assert.equal(await said("</call>", CALL + CALL, { tools }), [undefined, "", 1, "tool_calls"]);
});

test("a text completion stops at a special token that it leaves out", async () => {
  const pieces = [];
  const options = { stop: "<|user|>", skipSpecialTokens: true };
  for await (const piece of modelSaying(idsOf("a<|pad|>b<|user|>c")).complete([1], options)) pieces.push(piece);
  assert.equal([pieces.map(({ text }) => text).join(""), pieces.at(-1).end.finishReason], ["ab", "stop"]);
});

test("stopIds has the end ids that only config.json states", async () => {
  const folder = variant("smollm2", {
    "generation_config.json": { eos_token_id: null },
    "config.json": { eos_token_id: [2, 7] },
  });
  assert.equal((await loadTokenizer(folder)).stopIds, [2, 7]);
});

test.run();
