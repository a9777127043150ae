// The probes of one call share a budget of work.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "../../authoring/check/check.ts";
import { adapt, compile, parseReply } from "../../chat/index.ts";
import { definitionOf } from "../../conformance/corpus.ts";
import { aheadOfTime, errorOf } from "../support/backends.ts";

const CHAT =
  "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% for c in m.tool_calls %}<call>{{ c.function|tojson }}</call>{% endfor %}<|end|>{% endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}";
/** Each reading of `s` takes 100,000 steps, and next to no time. */
const taking = (steps) =>
  `{% set s = 'a' * 800000 %}{% for i in range(${steps / 1e5 - 1}) %}{{ s.startswith('b') or '' }}{% endfor %}`;
const request = { messages: [{ role: "user", content: "Hi" }] };
const REPLY = '<call>{"name": "add", "arguments": {"a": 1}}</call>';
const TOO_SLOW = /together, the sample chats are over the limit of 30000000 set by limits\.work/;

const findingsOf = (source, rest) => check({ ...definitionOf("t.jinja", source), ...rest })[0].findings;

test("a template that takes most of the limit for any chat is refused by its second probe", () => {
  const slow = '{% for k in range(9) %}{% set x = range(100000)|map("string")|map("upper")|list %}{% endfor %}';
  let renders = 0;
  const findings = findingsOf(`{{ count() }}${slow}${CHAT}`, { globals: { count: () => ++renders } });
  assert.is(renders, 2);
  assert.match(findings.find(({ rule }) => rule === "limit").message, TOO_SLOW);
});

test("adapt and parseReply say so, from a compiled module too, and apply still works", async () => {
  const source = taking(2e7) + CHAT;
  for (const template of [compile(source), await aheadOfTime(source)]) {
    for (const call of [() => adapt(template, request), () => parseReply(template, REPLY)]) {
      const { kind, message, line } = errorOf(call);
      assert.equal([kind, line], ["limit", 1]);
      assert.match(message, TOO_SLOW);
    }
    assert.is(template.apply(request), "<|user|>Hi<|end|>");
  }
});

test("check counts the chats that it only traces", () => {
  const source = `{% if messages[0].role == 'ipython' or messages[0].role == 'other' %}${taking(2e7)}{% endif %}{% set x %}\n  {{ 1 }}{% endset %}{{ x }}${CHAT}`;
  assert.match(findingsOf(source).find(({ rule }) => rule === "limit").message, TOO_SLOW);
});

test("a higher limits.work lifts the budget, and a lower one bounds only each probe", () => {
  for (const [steps, work] of [
    [2e7, 1e10],
    [2e7, 1 / 0],
    [1e5, 2e5],
  ]) {
    assert.is(parseReply(compile(taking(steps) + CHAT, { limits: { work } }), REPLY).tool_calls.length, 1);
  }
  const { message } = errorOf(() => parseReply(compile(taking(3e5) + CHAT, { limits: { work: 2e5 } }), REPLY));
  assert.match(message, "Over the limit of 200000 set by limits.work");
});

test("earlier calls use up nothing, whether they fail or not", () => {
  const template = compile(`{% if slow %}${taking(2e7)}{% endif %}${taking(2e5)}${CHAT}`);
  for (let round = 0; round < 4; round++) {
    assert.is(parseReply(template, REPLY, { ...request, round }).tool_calls.length, 1);
    assert.is(errorOf(() => adapt(template, { ...request, round, slow: true })).kind, "limit");
  }
});

test("a large variable, which every probe prints, fits", () => {
  const template = compile(`{{ notes|trim|replace('b', 'c') }}${CHAT}`);
  assert.is(parseReply(template, REPLY, { ...request, notes: "a".repeat(3e6) }).tool_calls.length, 1);
});

test.run();
