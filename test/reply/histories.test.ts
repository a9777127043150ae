// Histories through every template of the corpus. The checks look only at the prompt.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adaptChat } from "../../chat/adapt/adapt.ts";
import { adapt, compile, type Template, TemplateError } from "../../chat/index.ts";
import { readChat } from "../../chat/model/read.ts";
import { chatTemplates, readCorpus, readTemplate } from "../../conformance/corpus.ts";
import { HISTORIES, historyMiss, TOOLS } from "../../conformance/histories.ts";
import { emulationMisses } from "../../conformance/tool-calls.ts";
import { attempt } from "../../runtime/attempt.ts";
import { corpus, corpusTest } from "../support/needs.ts";

const EMULATE = { emulateTools: true };

/** Guards, embedders, rerankers and transcribers, whose templates don't print a conversation. */
const NO_CHAT = [
  "granite3-guardian-2b-gguf",
  "kimi-audio-vllm",
  "llava-next",
  "nemotron-embed-vl-vllm",
  "qwen3-reranker-vllm",
  "shieldgemma-27b-gguf",
  "vlm2vec-phi3v-vllm",
  "vlm2vec-qwen2vl-vllm",
];
/** It assigns to a message when it meets a result, which fails in Python too. */
const FAILS_ON_RESULTS = "mirothinker-compat";

let compiled: [string, Template][] | undefined;
const templates = () => (compiled ??= [...chatTemplates(readCorpus(corpus))]);

/** A new miss fails the test, and so does a listed one that is mended. */
function assertMisses(misses, known) {
  assert.equal(misses.map(([name]) => name).sort(), known.toSorted(), misses.join("\n"));
}

for (const file of ["replies.jsonl", "losses/chats.jsonl"]) {
  corpusTest(`the histories of ${file} give the prompts that it expects`, () => {
    const lines = readFileSync(join(corpus, file), "utf8").trim().split("\n");
    const cases = lines.map((line) => JSON.parse(line)).filter(({ kind }) => kind === "adapt");
    assert.ok(cases.length >= 9);
    for (const { id, template: name, request, expect } of cases) {
      const template = compile(readTemplate(corpus, name));
      const prompt = attempt(() => template.apply(adapt(template, request)));
      if (expect.mayRefuse && prompt.kind === "request") continue;
      assert.type(prompt, "string", `${id}: ${prompt}`);
      for (const text of expect.contains ?? []) assert.ok(prompt.includes(text), `${id} lacks ${text}`);
      for (const text of expect.absent ?? []) assert.not.ok(prompt.includes(text), `${id} has ${text}`);
      const places = (expect.order ?? []).map((text) => prompt.indexOf(text));
      assert.ok(
        places.every((place, at) => place > (places[at - 1] ?? -1)),
        `${id} is out of order`,
      );
      assert.ok(prompt.endsWith(expect.endsWith ?? ""), `${id} ends otherwise`);
    }
  });
}

corpusTest("with emulateTools every template takes an agent's history, but for the known misses", () => {
  assert.ok(templates().length > 380);
  // InternLM's takes the history, but refuses a chat that ends with a reply, so no reply's format can be learnt.
  assertMisses(emulationMisses(templates()), [...NO_CHAT, FAILS_ON_RESULTS, "internlm-20b-llama"]);
});

corpusTest("every template takes the ordinary histories, but for the known misses", () => {
  const misses = templates().flatMap(([name, template]) => {
    const reasons = Object.entries(HISTORIES).flatMap(([history, messages]) => {
      const miss = historyMiss(template, messages, EMULATE);
      return miss ? `${history}: ${miss}` : [];
    });
    return reasons.length ? [[name, reasons[0]]] : [];
  });
  assertMisses(misses, [...NO_CHAT, FAILS_ON_RESULTS]);
});

const say = (role, content, rest) => ({ role, content, ...rest });
const calls = (...all) =>
  all.map((values, at) => ({ id: `c${at}`, function: { name: "find_ferry", arguments: JSON.stringify(values) } }));
/** Each word must be printed once. `Think` is reasoning, which may be dropped if that is reported. */
const ROWS = [
  { messages: [say("user", "Word1"), say("assistant", "Word2 [link] <b>Word3</b>"), say("user", "Word4")] },
  { messages: [say("user", "Word1"), say("assistant", "<think>\nThink1\n</think>\n\nWord2"), say("user", "Word3")] },
  { messages: [say("system", "Word1")], tools: TOOLS },
  {
    messages: [say("user", "Word1"), say("assistant", null, { tool_calls: calls({ a: "Word2" }, { a: "Word3" }) })],
    tools: TOOLS,
  },
  {
    messages: [
      say("user", [{ type: "text", text: "Word1" }]),
      say("assistant", "Word2", { reasoning_content: "Think1", tool_calls: calls({ a: { b: ["Word3"] } }) }),
      say("tool", '{"c": "Word4"}', { tool_call_id: "c0" }),
      say("assistant", "Word5"),
    ],
    tools: TOOLS,
  },
];

corpusTest("a verified prompt has every word once, the first time and from a known structure", () => {
  let verified = 0;
  for (const [name, template] of templates()) {
    for (const row of [...ROWS, ...ROWS]) {
      const outcome = attempt(() => adaptChat(template, readChat(row), EMULATE));
      if (outcome instanceof TemplateError) continue;
      const { prompt, changes } = outcome;
      const reports = (...kinds) => changes.some(({ kind }) => kinds.includes(kind));
      if (reports("repeated", "heldBackTools")) continue;
      for (const word of JSON.stringify(row).match(reports("droppedReasoning") ? /Word\d/g : /(Word|Think)\d/g))
        assert.is(prompt.split(word).length - 1, 1, `${name}: ${word} in ${prompt}`);
      assert.ok(!row.tools || prompt.includes("Find one."), `${name}: no tools in ${prompt}`);
      verified++;
    }
  }
  assert.ok(verified > 0.9 * 2 * ROWS.length * templates().length, `Only ${verified} rows were taken`);
});

test.run();
