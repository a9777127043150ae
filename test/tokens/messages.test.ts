// What a tokenizer says of a chat's ids: each token's message, where a reply stops, and what a reply holds.
import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { parseReply, TemplateError } from "../../chat/index.ts";
import { markersIn } from "../../chat/probe/markers.ts";
import { readTemplate, SPECIAL_TOKENS, templateNames } from "../../conformance/corpus.ts";
import { createTokenizer } from "../../inference/tokenizer/index.ts";
import { corpus, corpusTest } from "../support/needs.ts";
import { fixture, KINDS } from "./support.ts";
import { PLAIN, TAGGED } from "./tagged.ts";

const BYTES = KINDS.map((kind) => JSON.parse(readFileSync(fixture(kind, "tokenizer.json"), "utf8"))).find(
  ({ decoder, normalizer, pre_tokenizer }) =>
    decoder?.type === "ByteLevel" && !normalizer && !pre_tokenizer.add_prefix_space,
);

/** A tokenizer in which each marker that the template spells is a token. */
function tokenizerFor(template, config = {}) {
  const spelled = markersIn(template).filter((text) => /^(<.*>|\[\/?[A-Z_]+\])$/.test(text) && !/['"{}]/.test(text));
  const added_tokens = [...new Set(["<s>", "</s>", ...spelled])].map((content, index) => ({
    ...{ id: 5000 + index, content, special: /^<(\||\/?s>)/.test(content) },
    ...{ single_word: false, lstrip: false, rstrip: false, normalized: false },
  }));
  return createTokenizer(
    { ...BYTES, added_tokens, post_processor: null },
    { ...SPECIAL_TOKENS, ...config },
    { template },
  );
}
const now = new Date(2025, 2, 7);
const made = new Map();
const fromCorpus = (name) => made.get(name) ?? made.set(name, tokenizerFor(readTemplate(corpus, name))).get(name);
/** The whole corpus takes a minute. */
const someTemplates = () => templateNames(corpus).filter((_, index) => index % 10 === 0);

/** Each stretch of tokens with one index, as [index, text]. */
function stretches(tokenizer, request, options = {}) {
  const { ids, messageIndices } = tokenizer.encode(request, { ...options, messageIndices: true });
  assert.equal(ids, tokenizer.encode(request, options).ids);
  assert.is(messageIndices.length, ids.length);
  const starts = [...ids.keys()].filter((at) => messageIndices[at] !== messageIndices[at - 1]);
  return starts.map((start, at) => [messageIndices[start], tokenizer.decode(ids.slice(start, starts[at + 1]))]);
}

const say = (role, content, more = {}) => ({ role, content, ...more });
const properties = { city: { type: "string", description: "Where" } };
const tools = [
  {
    type: "function",
    function: { name: "weather", description: "Looks", parameters: { type: "object", properties, required: ["city"] } },
  },
];
const tool_calls = [
  { id: "abcdefghi", type: "function", function: { name: "weather", arguments: '{"city": "Oslo"}' } },
];
const ROUND = [
  say("user", "Cold?"),
  say("assistant", null, { tool_calls }),
  say("tool", "Frost", { tool_call_id: "abcdefghi" }),
];
const TALK = [
  say("user", "Alpha"),
  say("assistant", "Bravo"),
  say("user", "Charlie"),
  say("assistant", "Delta"),
  say("user", "Echo"),
];

test("a header and an end token go with their message, and the tools and the generation prompt with none", () => {
  const [listing, ...rest] = stretches(
    tokenizerFor(TAGGED),
    { messages: [...ROUND, say("assistant", ""), say("user", "Well?")], tools },
    { adapt: true },
  );
  assert.equal([listing[0], listing[1].endsWith("</tool_call><|im_end|>\n")], [-1, true]);
  assert.equal(rest, [
    [0, "<|im_start|>user\nCold?<|im_end|>\n"],
    [1, '<|im_start|>assistant\n<tool_call>{"name": "weather", "arguments": {"city": "Oslo"}}</tool_call><|im_end|>\n'],
    [2, "<|im_start|>user\n<tool_response>Frost</tool_response><|im_end|>\n"],
    [3, "<|im_start|>assistant\n<|im_end|>\n"],
    [4, "<|im_start|>user\nWell?<|im_end|>\n"],
    [-1, "<|im_start|>assistant\n"],
  ]);
});

test("messages that adapt merges keep the caller's indices", () => {
  const messages = [say("system", "Rules"), say("user", "One"), say("user", "Two"), say("assistant", "Three")];
  const parts = stretches(tokenizerFor(PLAIN), { messages }, { adapt: true, mask: true });
  const indexOf = (word) => parts.find(([, text]) => text.includes(word))[0];
  assert.equal(["Rules", "One", "Two", "Three"].map(indexOf), [0, 1, 2, 3]);
});

test("the indices are cut and padded with the ids and the mask", () => {
  const requests = [2, 4].map((length) => ({ messages: TALK.slice(0, length) }));
  const options = { mask: true, messageIndices: true };
  for (const side of ["left", "right"]) {
    const tokenizer = tokenizerFor(PLAIN, { truncation_side: side, padding_side: side });
    const [short, long] = requests.map((request) => tokenizer.encode(request, options).messageIndices);
    const maxLength = short.length + 3;
    const batch = tokenizer.encodeBatch(requests, { ...options, maxLength });
    const expected =
      side === "left"
        ? [[-1, -1, -1, ...short], long.slice(-maxLength)]
        : [[...short, -1, -1, -1], long.slice(0, maxLength)];
    assert.equal(batch.messageIndices, expected);
    assert.ok(batch.mask[1].every((bit, at) => !bit || batch.messageIndices[1][at] % 2 === 1));
  }
});

corpusTest(
  "BOS and a default system text belong to no message, and an assistant keeps the token that it stops at",
  () => {
    const request = { messages: TALK.slice(0, 3), add_generation_prompt: true };
    const llama = stretches(fromCorpus("llama-3.1-8b-instruct"), request);
    assert.match(llama[0][1], /^<s><\|start_header_id\|>system.*<\|eot_id\|>$/s);
    assert.equal(
      llama.map(([index]) => index),
      [-1, 0, 1, 2, -1],
    );
    assert.is(llama[1][1], "<|start_header_id|>user<|end_header_id|>\n\nAlpha<|eot_id|>");
    assert.match(stretches(fromCorpus("glm-4.7-flash"), request)[2][1], /^<\|assistant\|>.*Bravo<\|user\|>$/s);
    const harmony = stretches(fromCorpus("gpt-oss"), { messages: ROUND, tools }, { adapt: true });
    assert.match(harmony.at(-3)[1], /^<\|start\|>assistant to=.*<\|call\|>$/);
    assert.match(harmony.at(-2)[1], /^<\|start\|>functions.weather.*Frost"<\|end\|>$/);
  },
);

corpusTest("across the corpus, a message's text has its index, and the mask lies in the assistant's messages", () => {
  const chats = [
    [{ messages: [say("system", "Rules"), ...TALK] }, ["Rules", "Alpha", "Bravo", "Charlie", "Delta", "Echo"]],
    [{ messages: [...ROUND, say("assistant", "Icy")], tools }, ["Cold?", "Oslo", "Frost", "Icy"]],
  ] as const;
  const wrong = [];
  let checked = 0;
  for (const name of someTemplates()) {
    for (const [request, words] of chats) {
      let [tokenizer, plain] = [undefined, undefined];
      try {
        tokenizer = fromCorpus(name);
        plain = tokenizer.encode(request, { now, adapt: true, mask: true });
      } catch (error) {
        if (error instanceof TemplateError) continue;
        throw error;
      }
      checked++;
      const { ids, mask, messageIndices } = tokenizer.encode(request, {
        now,
        adapt: true,
        mask: true,
        messageIndices: true,
      });
      assert.equal({ ids, mask }, plain, name);
      const textOf = (index) => tokenizer.decode(ids.filter((_, at) => messageIndices[at] === index));
      if (!words.every((word, index) => textOf(index).includes(word))) wrong.push(`${name}: text`);
      if (mask.some((bit, at) => bit && request.messages[messageIndices[at]]?.role !== "assistant"))
        wrong.push(`${name}: mask`);
    }
  }
  assert.equal(wrong, []);
  assert.ok(checked > 30, `${checked}`);
});

corpusTest("stopIds has the tokens that end a call, and none that a reply goes on after", () => {
  const stops = {
    "gpt-oss": ["<|return|>", "<|call|>"],
    "glm-4.7-flash": ["<|user|>", "<|observation|>"],
    "llama-3.1-8b-instruct": ["<|eot_id|>", "<|eom_id|>"],
    "gemma-4-31b-it": ["<turn|>", "<|tool_response>"],
    "qwen3-0.6b-llamacpp": ["<|im_end|>"],
  };
  for (const [name, tokens] of Object.entries(stops)) {
    const tokenizer = fromCorpus(name);
    assert.equal(
      tokenizer.stopIds.map((id) => tokenizer.decode([id])),
      ["</s>", ...tokens],
      name,
    );
  }
});

corpusTest("a printed call, up to its first stop id, is parsed from its ids as from its text", () => {
  const wrong = [];
  let checked = 0;
  for (const name of someTemplates()) {
    try {
      const tokenizer = fromCorpus(name);
      const { ids, mask } = tokenizer.encode({ messages: ROUND, tools }, { adapt: true, mask: true });
      const turn = ids.filter((_, at) => mask[at]);
      const request = { messages: ROUND.slice(0, 1), tools };
      if (!parseReply(tokenizer.template, tokenizer.decode(turn), request).tool_calls) continue;
      const reply = turn.slice(0, turn.findIndex((id) => tokenizer.stopIds.includes(id)) + 1 || undefined);
      checked++;
      const calls = tokenizer.parse(reply, request).tool_calls?.map((call) => call.function);
      if (JSON.stringify(calls) !== '[{"name":"weather","arguments":{"city":"Oslo"}}]') wrong.push(name);
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
    }
  }
  assert.equal(wrong, []);
  assert.ok(checked > 10, `${checked}`);
});

test("parse takes a marker only as its token, and any list of ids, with or without its end and padding", () => {
  const tokenizer = tokenizerFor(TAGGED);
  const request = { messages: ROUND, tools };
  const call = '<tool_call>{"name": "weather", "arguments": {"city": "Oslo"}}</tool_call>';
  const ids = tokenizer.encodeText(`<think>Hm</think>Wait${call}`);
  const message = tokenizer.parse(ids, request);
  assert.equal([message.reasoning_content, message.content], ["Hm", "Wait"]);
  assert.equal(message.tool_calls[0].function, { name: "weather", arguments: { city: "Oslo" } });
  const ended = [...ids, ...tokenizer.encodeText("<|im_end|>\n</s></s>")];
  for (const list of [ended, Int32Array.from(ended), BigInt64Array.from(ended, BigInt)])
    assert.equal(tokenizer.parse(list, request), message);
  const spelled = [...call].flatMap((character) => tokenizer.encodeText(character));
  assert.equal(tokenizer.parse(spelled, request), { role: "assistant", content: call });
  assert.throws(() => tokenizer.parse([...ended, ...ids], request), /more than padding follows/);
  assert.throws(() => tokenizer.parse("text" as never, request), /parse takes a list of token ids/);
  assert.throws(() => tokenizer.parse(ids, undefined), /parse takes the request/);
});

test.run();
