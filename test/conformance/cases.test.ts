import { test } from "uvu";
import * as assert from "uvu/assert";
import { OWN_CASES, readCorpus } from "../../conformance/corpus.ts";
import { describeMisses, runSuites } from "../../conformance/run.ts";
import { corpus, corpusTest } from "../support/needs.ts";

async function matchingCases(folder) {
  const { cases, misses } = await runSuites(readCorpus(folder), ["javascript", "closures", "module"]);
  assert.is(misses.length, 0, describeMisses(misses).slice(0, 10).join("\n\n"));
  return cases;
}

test("our own cases match Python on every back end", async () => {
  assert.ok((await matchingCases(OWN_CASES)) > 400);
});

corpusTest("the whole corpus matches Python on every back end", async () => {
  assert.ok((await matchingCases(corpus)) >= 15800 + 142 + 17);
});

test.run();
