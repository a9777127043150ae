import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { compile } from "../../chat/index.ts";
import { loadTokenizer } from "../../inference/index.ts";
import { root } from "../support/needs.ts";

/** scripts/record_tokenizers.py writes these. */
export const fixture = (...parts) => join(root, "test/fixtures/tokenizers", ...parts);
export const KINDS = readdirSync(fixture());
export const recorded = (kind) => JSON.parse(readFileSync(fixture(kind, "recorded.json"), "utf8"));

export const CONTROLS = ["<s>", "</s>", "<|user|>", "<|assistant|>", "<|system|>", "<|end|>", "<|image|>"];
export const TURNS =
  "{% for m in messages %}{{ '<|' + m.role + '|>' + m.content + '<|end|>' }}{% endfor %}" +
  "{{ '<|assistant|>' if add_generation_prompt }}";

export const open = (kind, source = TURNS, options = {}) =>
  loadTokenizer(fixture(kind), { template: compile(source), ...options });

export const asking = (content, more = {}) => ({ messages: [{ role: "user", content }], ...more });

/** The special tokens among some ids, in order. */
export const controlsIn = (tokenizer, ids) =>
  ids.flatMap((id) => {
    const token = tokenizer.vocabulary.added.find((added) => added.id === id);
    return token?.special && token.content !== "<unk>" ? [token.content] : [];
  });
