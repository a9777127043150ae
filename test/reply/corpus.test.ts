// Calls through every template of the corpus: into a prompt, out of a reply, and under a grammar.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { chatTemplates, OWN_CASES, readCorpus } from "../../conformance/corpus.ts";
import { emulationMisses, toolCallMisses } from "../../conformance/tool-calls.ts";
import { roundTrip } from "../grammar/round-trip.ts";
import { corpusTest } from "../support/needs.ts";
import { assertMisses, everyChatTemplate, FAILS_ON_RESULTS, NO_CHAT } from "./corpus-templates.ts";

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
  const { count, misses } = toolCallMisses(everyChatTemplate());
  assert.ok(count > 200);
  for (const [check, missed] of Object.entries(misses)) {
    assert.equal(
      missed.map(([name]) => name),
      KNOWN_MISSES[check],
      missed.join("\n"),
    );
  }
});

corpusTest("with emulateTools every template takes an agent's history, but for the known misses", () => {
  assert.ok(everyChatTemplate().length > 380);
  // InternLM's takes the history, but refuses a chat that ends with a reply, so no reply's format can be learnt.
  assertMisses(emulationMisses(everyChatTemplate()), [...NO_CHAT, FAILS_ON_RESULTS, "internlm-20b-llama"]);
});

const GRAMMAR_MISSES = {
  printed: [
    // They print a system turn after the last message, whatever it is.
    "c4ai-command-r-v01-hfjs",
    "command-r-v01-tool-use",
    // It prints nothing between two arguments.
    "gemma3-pythonic-vllm",
  ],
  allowed: [],
};

corpusTest(
  "what a template prints is in its grammar, and what that allows is a valid call, but for the known misses",
  async () => {
    const [misses, reasons] = [{ printed: [], allowed: [] }, []];
    let count = 0;
    for (const [name, template] of everyChatTemplate()) {
      const faults = await roundTrip(template, { calls: 9, walks: 2 });
      if (faults) count++;
      for (const [direction, reason] of Object.entries(faults ?? {})) {
        misses[direction].push(name);
        reasons.push(`${name}: ${reason}`);
      }
    }
    assert.ok(count > 190);
    assert.equal(misses, GRAMMAR_MISSES, reasons.join("\n"));
  },
);

test.run();
