// The default model knows none of these syntaxes, so only the grammar can make its replies right.
import { existsSync } from "node:fs";
import { test } from "uvu";
import { compile } from "../../chat/index.ts";
import { OWN_CASES, readTemplate } from "../../conformance/corpus.ts";
import { NODE_ENGINES } from "../../inference/engine/node-engines.ts";
import { placeModel } from "../../inference/engine/placement.ts";
import { findWeights } from "../../inference/engine/weight-files.ts";
import { createChatModel } from "../../inference/model/model.ts";
import { readSettings } from "../../inference/model/settings.ts";
import { openTokenizer } from "../../inference/tokenizer/tokenizer.ts";
import { openFiles } from "../../sources/open.ts";
import { assertIsCall, assertIsJson, FORMAT, messages, NAMED, TOOL } from "../inference/constrained.ts";
import { DEFAULT_MODEL, modelTest } from "../support/model.ts";
import { corpus } from "../support/needs.ts";

const FAMILIES = [
  ...["qwen3-0.6b", "minimax-m2", "apertus-8b-instruct", "mistral-common-v13", "deepseekv31-vllm"],
  ...["glm-4.6", "gemma-4-31b-it", "kimi-k2", "lfm2.5", "gpt-oss"],
];
const [folder, names] = existsSync(corpus) ? [corpus, FAMILIES] : [OWN_CASES, ["json-calls", "tagged-parameters"]];
const SEEDS = Number(process.env.CHATC_SEEDS ?? 1);
const NO_THINKING = { enable_thinking: false, thinking: false };
const WINDOW = 2048;

modelTest(
  "at temperature 1, each family's template gives a forced call and a JSON reply that ajv accepts",
  async () => {
    const files = await openFiles(DEFAULT_MODEL);
    const settings = await readSettings(files);
    // Two of its layers write even less of any syntax, and cost far less. The vocabulary stays the real one.
    const weights = findWeights(files, settings.config.with({ num_hidden_layers: 2 }), "q8");
    // The templates share one engine, which loads once and batches their replies.
    const placed = await placeModel(
      {
        weights,
        device: "cpu",
        headSize: settings.headSize,
        contextLength: WINDOW,
        threads: 1,
      },
      NODE_ENGINES,
    );

    async function check(name, family) {
      const tokenizer = await openTokenizer(files, { template: compile(readTemplate(folder, name)) });
      const model = createChatModel(placed, tokenizer, settings);
      const request = { messages, ...NO_THINKING };
      const checks = Array.from({ length: SEEDS }, async (_, round) => {
        const seed = family + round;
        const options = { temperature: 1, topK: 0, seed, maxNewTokens: 300 };
        const forcing = seed % 2 ? { toolChoice: NAMED } : { toolChoice: "required", parallelToolCalls: false };
        assertIsCall(
          await model.generate({ ...request, tools: [TOOL] }, { ...options, ...forcing }),
          `${name} ${seed}`,
        );
        assertIsJson(await model.generate(request, { ...options, responseFormat: FORMAT }), `${name} ${seed}`);
      });
      await Promise.all(checks);
    }

    try {
      const failures = (await Promise.allSettled(names.map(check))).flatMap(({ reason }) => reason?.message ?? []);
      if (failures.length) throw new Error(failures.join("\n"));
    } finally {
      await placed.engine.dispose();
    }
  },
);

test.run();
