// Histories and tools through every template of the corpus. The checks look only at the prompt.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adaptChat } from "../../chat/adapt/adapt.ts";
import { adapt, compile, TemplateError } from "../../chat/index.ts";
import { readChat } from "../../chat/model/read.ts";
import { OWN_CASES, readTemplate } from "../../conformance/corpus.ts";
import { HISTORIES, historyMiss, TOOLS } from "../../conformance/histories.ts";
import { attempt } from "../../runtime/attempt.ts";
import { corpus, corpusTest } from "../support/needs.ts";
import { missingFrom, ODD_SCHEMAS, SCHEMAS, toolWith } from "../support/schemas.ts";
import { assertMisses, everyChatTemplate, everyTemplate, FAILS_ON_RESULTS, NO_CHAT } from "./corpus-templates.ts";
import { tryAgentHistories } from "./nothing-lost.ts";
import { reminderFaults } from "./reminders.ts";

const EMULATE = { emulateTools: true };

/** The templates that refuse one of an agent's histories although tools are emulated. All but one print no conversation. */
const REFUSING = [
  "granite3-guardian-2b-gguf",
  "llava-next",
  "mirothinker-compat",
  "nemotron-embed-vl-vllm",
  "vlm2vec-phi3v-vllm",
  "vlm2vec-qwen2vl-vllm",
];

test("our own templates show all of an agent's history in order, or refuse it by a field's name", () => {
  const { faults, taken } = tryAgentHistories(OWN_CASES);
  assert.equal(faults, []);
  assert.ok(taken > 0);
});

corpusTest("so does every template of the corpus, whatever it was asked before", () => {
  const { faults, refusing } = tryAgentHistories(corpus);
  assert.equal(faults, []);
  assert.equal(refusing, REFUSING);
});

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

corpusTest("every template takes the ordinary histories, but for the known misses", () => {
  const misses = everyChatTemplate().flatMap(([name, template]) => {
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
  for (const [name, template] of everyChatTemplate()) {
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
  assert.ok(verified > 0.9 * 2 * ROWS.length * everyChatTemplate().length, `Only ${verified} rows were taken`);
});

corpusTest("with the corpus's templates, reminders stay in place and each prompt reuses 90% of the last", () => {
  const faults = everyTemplate().flatMap(([name, template]) =>
    reminderFaults(template).map((one) => `${name}: ${one}`),
  );
  assert.equal(faults, []);
});

corpusTest("every template that prints tools shows all of every schema", () => {
  const offering = (schema) => ({
    messages: [say("user", "Hello")],
    tools: [toolWith(schema)],
    add_generation_prompt: true,
  });
  const plain = offering({ properties: { port: { type: "string", description: "Any words." } } });
  const printing = everyTemplate().filter(([, template]) => !(attempt(() => adapt(template, plain)) instanceof Error));
  const misses = [];
  for (const [name, template] of printing) {
    for (const [kind, schema] of Object.entries({ ...SCHEMAS, ...ODD_SCHEMAS })) {
      const prompt = attempt(() => template.apply(adapt(template, offering(schema))));
      const missing = typeof prompt === "string" ? missingFrom(prompt, schema) : [prompt.message];
      if (missing.length) misses.push(`${name}, ${kind}: ${missing}`);
    }
  }
  assert.equal(misses, []);
  assert.ok(printing.length >= 214, `${printing.length} templates print tools`);
});

test.run();
