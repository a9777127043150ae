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

corpusTest("nine in ten templates' calls parse back, and 95% accept OpenAI's history", () => {
  const { count, misses } = toolCallMisses(chatTemplates(readCorpus(corpus)));
  assert.ok(count > 200);
  assert.ok(misses.reply.length <= count * 0.1, misses.reply.join("\n"));
  assert.ok(misses.history.length <= count * 0.05, misses.history.join("\n"));
  const refusals = misses.historyWithTools.filter(([, reason]) => !reason.includes("ignores tools"));
  assert.ok(refusals.length <= count * 0.05, refusals.join("\n"));
});

test.run();
