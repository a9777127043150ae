// In generation, a marker that is a token counts only as that token.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { formatOf } from "../../chat/reply/reply.ts";
import { markerTokens } from "../../inference/tokenizer/reply-markers.ts";
import { ReplyReader, readingOf } from "../../inference/tokenizer/reply-reader.ts";
import { Vocabulary } from "../../inference/tokenizer/vocabulary.ts";
import { recorded } from "../inference/support.ts";
import { request, STYLES } from "./templates.ts";

const definition = recorded("smollm2", "tokenizer.json");
const EXTRA = {
  "<call>": false,
  "</call>": true,
  "<think>": false,
  "</think>": false,
  name: false,
  "\n\n": false,
  "<b>": false,
};
const added = Object.entries(EXTRA).map(([content, special], place) => ({ id: 9000 + place, content, special }));
const vocabulary = new Vocabulary({ ...definition, added_tokens: [...definition.added_tokens, ...added] });
const tokenizer = { template: STYLES.body, vocabulary };
const BODY = '{"name": "look", "arguments": {"count": 1}}';

/** A part in a list is a token of its own, and any other is spelled in ordinary tokens. */
function read(parts, options = {}, endToken = undefined) {
  const ordinary = (text) => vocabulary.steps.split(text, false).flatMap((word) => vocabulary.words.encodeWord(word));
  const reader = new ReplyReader(readingOf(tokenizer, request, options));
  const ids = parts.flatMap((part) => (Array.isArray(part) ? vocabulary.idOf(part[0]) : ordinary(part)));
  const pieces = [...ids.flatMap((id) => reader.push(id)), ...reader.end(vocabulary.idOf(endToken))];
  const { content, tool_calls = [], reasoning_content } = reader.message;
  return { content, reasoning_content, calls: tool_calls.map((call) => call.function.arguments), pieces };
}

test("the markers are the added tokens that the format holds, but for words and whitespace", () => {
  const markers = [...markerTokens(tokenizer, formatOf(STYLES.body, request)).values()];
  assert.equal(markers, ["<|end|>", "<call>", "</call>", "<think>", "</think>"]);
});

test("a marker's token makes a call, and its echo in ordinary tokens stays text", () => {
  assert.equal(read([["<call>"], BODY, ["</call>"]]).calls, [{ count: 1 }]);
  assert.equal(read(["Sure.", ["<call>"], BODY], {}, "<|end|>").calls, [{ count: 1 }]);
  for (const echo of [
    `<call>${BODY}</call>`,
    `It says <call>${BODY}</call>`,
    `\x01<call>\x02${BODY}\x01</call>\x02`,
    "<think>a</think>b<|end|>",
  ]) {
    const { content, calls } = read([echo], {}, "<|end|>");
    assert.equal([content, calls], [echo, []]);
  }
  assert.is(read([["<think>"], "a</think>b", ["</think>"], "c"]).reasoning_content, "a</think>b");
});

test("a marker that is mere text keeps its spelling, unless it is special and outside a value", () => {
  assert.is(read(["a", ["<call>"], "b", ["</call>"], "c"]).content, "a<call>bc");
  const parts = [
    ["<call>"],
    '{"name": "look", "arguments": {"text": "',
    ["</call>"],
    ["<think>"],
    '\x01"}}',
    ["</call>"],
  ];
  const { calls, pieces } = read(parts, { callPieces: true });
  const json = pieces.map(({ text = "" }) => text).join("");
  assert.equal([calls, JSON.parse(json)], [[{ text: "</call><think>\x01" }], calls[0]]);
});

test("stop strings see the plain text", () => {
  const parts = ["a", ["<call>"], BODY, ["</call>"], "b"];
  assert.is(read(parts, { stop: ["a<call>{"] }).content, "");
  assert.is(read(parts, { stop: ["<call>"] }).content, "a");
  assert.equal(read(parts, { stop: ["<call>x", "</call>c"] }).calls, [{ count: 1 }]);
});

test("a reader that is told to read no calls leaves them in the text", () => {
  const { content, calls } = read([["<call>"], BODY], { calls: false });
  assert.equal([content, calls], [`<call>${BODY}`, []]);
});

test.run();
