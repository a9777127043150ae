import { execFile, spawnSync } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadPromptModel } from "../../inference/model/load.ts";
import { root, testIf } from "../support/needs.ts";
import { TINY, withServer } from "./support.ts";

const { CHATC_PYTHON } = process.env;
const FIND_OPENAI = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('openai'))";
const hasOpenAi = CHATC_PYTHON && spawnSync(CHATC_PYTHON, ["-c", FIND_OPENAI]).status === 0;

testIf(hasOpenAi, "Python's openai in CHATC_PYTHON")("the example's labels are the ids that were sampled", async () => {
  const check = async ({ url, log }) => {
    const script = join(root, "examples/rollout/collect.py");
    const row = JSON.parse((await promisify(execFile)(CHATC_PYTHON, [script, `${url}/v1`])).stdout);
    assert.equal(
      log.map((line) => line.kept_status),
      ["first_turn", "kept", "kept"],
    );
    const labels = Array(log[2].prompt_tokens + log[2].completion_tokens).fill(-100);
    for (const { prompt_tokens: start, completion_tokens: count } of log)
      labels.splice(start, count, ...row.input_ids.slice(start, start + count));
    assert.equal(row.labels, labels);
    assert.equal(
      row.logprobs.map((logprob) => logprob < 0),
      labels.map((label) => label >= 0),
    );
  };
  await withServer(await loadPromptModel(TINY, { device: "cpu", threads: 1 }), check, { keptBytes: 1e6 });
});

test.run();
