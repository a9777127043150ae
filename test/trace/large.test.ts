// Time and memory under `trace`. Time is counted in steps, and memory is bounded by the heap of a process.
import { execFileSync } from "node:child_process";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, trace } from "../../chat/index.ts";
import { readTemplate, SPECIAL_TOKENS } from "../../conformance/corpus.ts";
import { RUNAWAYS } from "../../conformance/runaways.ts";
import { ask, post, withServer } from "../server/support.ts";
import { errorOf } from "../support/backends.ts";
import { corpus, corpusTest } from "../support/needs.ts";

const DEPTH = 240;
const user = (content) => ({ role: "user", content });
const small = { messages: [user("Hi")] };
const deepJson = (count) => "[".repeat(DEPTH) + Array(count).fill('"a"').join() + "]".repeat(DEPTH);

/** What `body` returns in a process whose heap has this size. It sees the built package, and `input`. */
function inHeapOf(megabytes, input, body) {
  const script = `
    import { readFileSync } from "node:fs";
    import { compile, trace } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url))};
    const input = JSON.parse(readFileSync(0, "utf8"));
    console.log(JSON.stringify((() => { ${body} })()));`;
  const args = [`--max-old-space-size=${megabytes}`, "--input-type=module", "--eval", script];
  return JSON.parse(execFileSync(process.execPath, args, { input: JSON.stringify(input), encoding: "utf8" }));
}

test("a runaway that hoards values or origins stops within its memory", () => {
  const hoarder = RUNAWAYS["hoarded generators"];
  const sources = [hoarder, hoarder.replace("[j]|select", "(j ~ messages[0].content ~ j)|upper")];
  const body = `return input.sources.map((source) => {
    try { trace(compile(source), input.small); } catch (error) { return error.kind; }
  });`;
  assert.equal(inHeapOf(400, { sources, small }, body), ["limit", "limit"]);
});

test("a runaway gets no further than under apply", () => {
  let rounds = 0;
  const source = "{% for i in range(100000) %}{{ count() }}{% set s = ('a' * 800000).startswith('b') %}{% endfor %}";
  const template = compile(source, { globals: { count: () => ++rounds } });
  errorOf(() => template.apply(small));
  const applied = rounds;
  assert.is(errorOf(() => trace(template, small)).kind, "limit");
  assert.is(rounds, applied * 2);
});

test("the default limits grow with the request, and one that is set does not", () => {
  // Each reading of `s` takes a million steps, and next to no time.
  const source = "{% set s = 'a' * 8000000 %}{% for i in range(150) %}{{ s.startswith('b') or '' }}{% endfor %}.";
  const large = { messages: [user("a".repeat(5e6))] };
  assert.is(trace(compile(source), large).text, ".");
  assert.match(errorOf(() => trace(compile(source), small)).message, "limits.work");
  assert.match(errorOf(() => trace(compile(source, { limits: { work: 3e7 } }), large)).message, "limit of 30000000");
});

test("so does the room for origins", () => {
  const template = compile("{% for c in messages[0].content %}{{ c }}{% endfor %}");
  assert.equal(trace(template, { messages: [user("a".repeat(8e5))] }).spans, [
    { start: 0, end: 8e5, path: ["messages", 0, "content"] },
  ]);
});

test("900,000 strings at depth 240 are traced in less memory than their paths would take", () => {
  const body = `const { spans } = trace(compile("{{ data|tojson }}"), input); return [spans.length, spans.at(-1)];`;
  const [count, { path }] = inHeapOf(768, { ...small, data: JSON.parse(deepJson(9e5)) }, body);
  assert.equal([count, path], [9e5, ["data", ...Array(DEPTH - 1).fill(0), 9e5 - 1]]);
});

test("a deep span is read, copied and changed like any other", () => {
  const [span] = trace(compile("{{ data|tojson }}"), { ...small, data: JSON.parse(deepJson(1)) }).spans;
  const plain = { start: DEPTH + 1, end: DEPTH + 2, path: ["data", ...Array(DEPTH).fill(0)] };
  for (const copy of [span, { ...span }, structuredClone(span)]) assert.equal(copy, plain);
  span.path = ["other"];
  assert.equal({ ...span }, { ...plain, path: ["other"] });
});

test("the service answers such a request", () =>
  withServer(
    () => "",
    async ({ url }) => {
      const plain = await post(`${url}/tokenize`, ask("Hi"));
      const messages = [{ ...user("Hi"), data: JSON.parse(deepJson(9e5)) }];
      assert.equal(await post(`${url}/tokenize`, { messages }), { ...plain, status: 200 });
    },
    { maxBodySize: 4e6 },
  ));

function agentChat(rounds) {
  const round = (_, index) => [
    { role: "assistant", content: "", tool_calls: [{ function: { name: "look", arguments: { at: `p${index}` } } }] },
    { role: "tool", content: `R${index}` },
  ];
  return [user("Q"), ...Array.from({ length: rounds }, round).flat()];
}

/** The masked texts, and how many messages were rendered to find them. */
function masksOf(source, messages) {
  let rendered = 0;
  const count = (length) => {
    rendered += length;
  };
  const options = { specialTokens: SPECIAL_TOKENS, globals: { count } };
  const { text, assistant } = trace(compile(`{% set _ = count(messages|length) %}${source}`, options), { messages });
  return { texts: assistant.map(([start, end]) => text.slice(start, end)), rendered };
}

function assertLinearMasks(source, textOf) {
  const [short, long] = [100, 1000].map((rounds) => masksOf(source, agentChat(rounds)));
  assert.equal(long.texts, Array.from({ length: 1000 }, textOf));
  assert.ok(long.rendered < 11 * short.rendered, `${short.rendered}, then ${long.rendered}`);
}

const chatml = (body, filter = "") =>
  `{% for m in messages ${filter} %}<|b|>{{ m.role }}\n${body}<|e|>\n{% endfor %}{{ '<|b|>assistant\n' if add_generation_prompt }}`;

test("masks for ten times an agent's rounds take ten times the work", () => {
  const source = chatml("{{ m.content }}{{ m.tool_calls[0].function.arguments.at if m.tool_calls }}");
  assertLinearMasks(source, (_, index) => `p${index}<|e|>`);
});

corpusTest("they do with Llama 3.1's template", () => {
  const textOf = (_, index) => `{"name": "look", "parameters": {"at": "p${index}"}}<|eot_id|>`;
  assertLinearMasks(readTemplate(corpus, "llama-3.1-8b-instruct"), textOf);
});

test("a turn is found after many rounds of which the template prints only headers", () => {
  const messages = [...agentChat(40), { role: "assistant", content: "A" }];
  assert.equal(masksOf(chatml("{{ m.content }}", "if m.role != 'tool'"), messages).texts, ["A<|e|>"]);
});

test.run();
