// Published templates beside a copy that someone repaired, or a later revision: the fault is found in the one alone.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { check } from "../../authoring/check/index.ts";
import { readTemplate } from "../../conformance/corpus.ts";
import { corpus, corpusTest } from "../support/needs.ts";

/** The original, the copy, and each rule that the copy is free of. Words after a rule narrow it to one of its messages. */
const PAIRS = [
  ["gemma-4-31b-it", "gemma4-31b", "unclosed-turn", "missing-header", "empty-field", "drops-content"],
  ["gemma-4-31b-it", "sigjhl-gemma4-jsonschema-robustness-community", "drops-schema", "empty-field", "drops-content"],
  ["smollm3-3b", "smollm3-3b-llamacpp", "unclosed-turn"],
  ["qwen3.5-think", "lekoowo-qwen35-fork-community", "empty-reasoning"],
  ["qwen3.5-think", "qwen3.6", "python-value"],
  ["qwen3.6", "froggeric-qwen-fixed-v21.3-community", "cuts-answer", "empty-reasoning", "crashes"],
  ["qwen3.6-35b-a3b-unsloth", "qwen3.6-contrapuntal-community", "empty-reasoning", "drops-content: arguments"],
  ["qwen3-0.6b-llamacpp", "qwen3-0.6b", "crashes"],
  ["qwen3-0.6b", "qwen3-axolotl", "drops-content"],
  ["qwen3-coder-30b-gguf", "qwen3-coder", "drops-schema"],
  ["gpt-oss-ort", "gpt-oss", "mutation", "crashes"],
  ["gpt-oss", "gpt-oss-ovms", "double-encoding", "empty-field: makes the template fail"],
  ["kimi-k2", "kimi-k2-ikllama", "double-encoding", "drops-content"],
  ["deepseek-v3.2-exp", "deepseek-v3.2", "empty-field", "crashes"],
  ["deepseek-r1-distill-llama-8b", "deepseek-r1-distill-qwen-32b", "drops-content: A call never"],
  ["mistral-nemo-instruct-2407", "mistral-small-3.2-24b-instruct-2506", "rewrites-history", "drops-content: system"],
  ["mistral-common-v13", "mistral-common-v15", "drops-content"],
];

const checked = new Map();

function has(name, fault) {
  if (!checked.has(name)) checked.set(name, check(readTemplate(corpus, name)).findings);
  const [rule, words = ""] = fault.split(": ");
  return checked.get(name).some((finding) => finding.rule === rule && finding.message.includes(words));
}

for (const [original, copy, ...faults] of PAIRS) {
  corpusTest(`what is found in ${original} is gone from ${copy}`, () => {
    for (const fault of faults) assert.equal([has(original, fault), has(copy, fault)], [true, false], fault);
  });
}

test.run();
