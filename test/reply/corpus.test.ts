import { test } from "uvu";
import * as assert from "uvu/assert";
import { chatTemplates, OWN_CASES, readCorpus } from "../../conformance/corpus.ts";
import { toolCallMisses } from "../../conformance/tool-calls.ts";
import { corpus, corpusTest } from "../support/needs.ts";

test("our own templates' calls parse back, and they accept OpenAI's history", () => {
  const { count, misses } = toolCallMisses(chatTemplates(readCorpus(OWN_CASES)));
  assert.ok(count >= 3);
  assert.equal([misses.reply, misses.history], [[], []]);
});

/** Every template that misses a check. A new miss fails the test, and so does a listed one that is mended. */
const KNOWN_MISSES = {
  reply: ["gemma3-pythonic-vllm", "minimax-m3"],
  history: [],
  historyWithTools: ["command-a-reasoning-08-2025", "falcon3-3b-instruct", "hunyuan-a13b-vllm", "mistral-common-v2"],
};

corpusTest("every template's calls parse back, and it accepts OpenAI's history, but for the known misses", () => {
  const { count, misses } = toolCallMisses(chatTemplates(readCorpus(corpus)));
  assert.ok(count > 200);
  for (const [check, missed] of Object.entries(misses)) {
    assert.equal(
      missed.map(([name]) => name),
      KNOWN_MISSES[check],
      missed.join("\n"),
    );
  }
});

test.run();
