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
  reply: [],
  // The first two print calls only while tools are on offer, and the last drops those of earlier turns.
  history: ["falcon3-3b-instruct", "hunyuan-a13b-vllm", "mistral-common-v2"],
  // All but the last ignore tools, so they need `emulateTools`.
  historyWithTools: [
    "c4ai-command-a-03-2025",
    "deepseek-prover-v2",
    "deepseek-r1",
    "deepseek-r1-0528-qwen3",
    "deepseek-r1-distill-qwen-32b",
    "deepseek-v3",
    "deepseek-v3-axolotl",
    "deepseek-v3-trl-training",
    "deepseek-v3.1",
    "deepseek-v3.1-gguf",
    "deepseek-v3.2-exp",
    "functionary-medium-v2.2",
    "functionary-small-v2.5",
    "llama-cpp-deepseek-r1",
    "mistral-common-v2",
  ],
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
