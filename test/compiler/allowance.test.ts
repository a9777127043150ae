// The default limits grow with the size of the request.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt, compile, trace } from "../../chat/index.ts";
import { readTemplate, SPECIAL_TOKENS, templateNames } from "../../conformance/corpus.ts";
import { attempt } from "../../runtime/attempt.ts";
import { allowanceFor } from "../../runtime/chat/allowance.ts";
import { DEFAULT_LIMITS } from "../../runtime/limits.ts";
import { aheadOfTime, errorOf, inMemory } from "../support/backends.ts";
import { corpus, corpusTest } from "../support/needs.ts";

const chatOf = (count, content = "Hi") => ({
  messages: Array.from({ length: count }, (_, index) => ({ role: index % 2 ? "assistant" : "user", content })),
});

/** Each reading of `s` takes a million steps, and next to no time. */
const reading = (millions) =>
  `{% set s = 'a' * 8000000 %}{% for i in range(${millions}) %}{{ s.startswith('b') or '' }}{% endfor %}.`;

test("characters and messages earn steps, on every back end", async () => {
  for (const template of [...inMemory(reading(60)), await aheadOfTime(reading(60))]) {
    assert.is(template.apply(chatOf(1, "a".repeat(1e6))), ".");
    assert.is(template.apply(chatOf(4000)), ".");
    assert.is(template.render(new Map([["x", [new Map([["y", "a".repeat(1e6)]])]]])), ".");
    assert.match(errorOf(() => template.apply(chatOf(10))).message, /limit of 301\d{5} set by limits\.work/);
  }
});

test("a large request is still bounded", () => {
  assert.match(errorOf(() => compile(reading(500)).apply(chatOf(1, "a".repeat(1e6)))).message, "limits.work");
  assert.match(errorOf(() => compile(reading(500)).apply(chatOf(100000))).message, "limits.work");
});

test("a list may be as long as the request", () => {
  const source = "{{ messages[0].content|list|length }}";
  const request = chatOf(1, "a".repeat(3e6));
  assert.is(compile(source).apply(request), "3000000");
  assert.is(compile(source, { limits: { work: 1 / 0 } }).apply(request), "3000000");
  assert.match(errorOf(() => compile(source, { limits: { listLength: 2e6 } }).apply(request)).message, "listLength");
  assert.match(errorOf(() => compile("{{ [1] * 6000000 }}").apply(request)).message, "listLength");
});

test("an explicit limit is absolute, even one that equals the default", () => {
  const template = compile(reading(60), { limits: { work: DEFAULT_LIMITS.work } });
  assert.match(errorOf(() => template.apply(chatOf(1, "a".repeat(1e6)))).message, "limit of 30000000 set by");
});

test("a request is sized only when it runs out, and may be cyclic", () => {
  let reads = 0;
  const request = Object.defineProperty(chatOf(1, "a".repeat(1e6)), "x", { enumerable: true, get: () => ++reads });
  request.self = request;
  compile(reading(20)).apply(request);
  assert.is(reads, 0);
  compile(reading(50)).apply(request);
  assert.is(reads, 1);
});

test("a render inside another has its own allowance", () => {
  const inner = compile(reading(40));
  const globals = { fails: () => errorOf(() => inner.render({})).kind };
  assert.is(compile(`{{ fails() }}${reading(50)}`, { globals }).apply(chatOf(1, "a".repeat(1e6))), "limit.");
});

/** For each message they loop over all the earlier or later ones, and set a flag once they have found what they seek. */
const SEARCHING = [
  "aldehir-gemma4-open-webui-community",
  "diffusion-gemma",
  "gemma-4-31b-it",
  "gemma4-12b-it",
  "gemma4-31b",
  "gemma4-e2b",
  "gemma4-e2b-it",
  "gemma4-vllm",
  "sigjhl-gemma4-jsonschema-robustness-community",
];
/** They take only lists of parts. Given a string, they try each character as a part, and print none of it. */
const PARTS_ONLY = [
  "llama-guard-3-11b-vision",
  "llava-next",
  "nemotron-embed-vl-vllm",
  "vlm2vec-phi3v-vllm",
  "vlm2vec-qwen2vl-vllm",
];

const load = (name, limits) => compile(readTemplate(corpus, name), { specialTokens: SPECIAL_TOKENS, limits });

/** Counts steps, since rendering each template at full size would take minutes. */
function stepsOf(template, request) {
  const budget = { work: 1e9 };
  attempt(() => template.apply(request, { budget }));
  return 1e9 - budget.work;
}

corpusTest("10,000 messages and a message of 10 MB fit every real template but those named", () => {
  const line = "one line of text\n";
  const [manyAllowed, largeAllowed] = [chatOf(10001), chatOf(1, line.repeat(600000))].map(allowanceFor);
  const misses = { many: [], large: [] };
  for (const name of templateNames(corpus)) {
    const template = attempt(() => load(name));
    if (template instanceof Error) continue;
    // The parabola through 1, 101 and 201 messages, at 10,001.
    const [a, b, c] = [1, 101, 201].map((count) => stepsOf(template, chatOf(count + 2)));
    if (a + 100 * (b - a) + 4950 * (c - 2 * b + a) > manyAllowed.work) misses.many.push(name);
    const [short, long] = [200, 400].map((count) => stepsOf(template, chatOf(1, line.repeat(count))));
    if (short + 3000 * (long - short) > largeAllowed.work) misses.large.push(name);
  }
  assert.equal(misses, { many: [], large: PARTS_ONLY });
});

corpusTest("they do at full size, on the templates that come nearest", () => {
  assert.match(load("mistral-common-v3-image").apply(chatOf(10001)), "Hi");
  assert.ok(load("llama3.2-json-vllm").apply(chatOf(1, "a".repeat(1e7))).length > 1e7);
});

/** Turns of a question, a call, its result and an answer. */
const agentRun = (count) => ({
  messages: Array.from({ length: count / 4 }, (_, turn) => [
    { role: "user", content: `Question ${turn}` },
    { role: "assistant", tool_calls: [{ id: `c${turn}`, type: "function", function: { name: "f", arguments: {} } }] },
    { role: "tool", tool_call_id: `c${turn}`, content: `Result ${turn}` },
    { role: "assistant", content: `Answer ${turn}` },
  ]).flat(),
});

corpusTest("Gemma 4 takes an agent's run of 4,000 messages, on both back ends", () => {
  const request = agentRun(4000);
  for (const name of SEARCHING) {
    const [first, second] = inMemory(readTemplate(corpus, name)).map((template) => template.apply(request));
    assert.match(first, /Result 999.*Answer 999/s, name);
    assert.ok(first === second, name);
  }
});

corpusTest("it does through adapt, trace and masks too", () => {
  const [template, request] = [load("gemma4-31b"), agentRun(4000)];
  const { text, spans, assistant } = trace(template, adapt(template, request));
  assert.ok(text === template.apply(request));
  assert.equal(spans.at(-1)?.path, ["messages", 3999, "content"]);
  assert.is(assistant.length, 2000);
  assert.match(text.slice(...assistant[1999]), /^Answer 999/);
});

test.run();
