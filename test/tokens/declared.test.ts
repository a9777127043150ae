// What a tokenizer takes from its configs and its template, beside tokenizer.json.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { loadModel, loadTokenizer } from "../../inference/index.ts";
import { variant } from "../inference/support.ts";
import { failureOf, folderWith } from "../support/hub.ts";
import { testIf } from "../support/needs.ts";
import { asking, fixture, TURNS } from "./support.ts";

const json = (path) => JSON.parse(readFileSync(path, "utf8"));
const BYTE_LEVEL = json(fixture("byte-level", "tokenizer.json"));
const idOf = (content) => BYTE_LEVEL.added_tokens.find((token) => token.content === content).id;

function folderOf(tokenizer, config) {
  const files = { "tokenizer.json": tokenizer, "tokenizer_config.json": { chat_template: TURNS, ...config } };
  return folderWith(Object.fromEntries(Object.entries(files).map(([name, value]) => [name, JSON.stringify(value)])));
}

test("a token that only added_tokens_decoder declares is one token, and guarded", async () => {
  const added_tokens_decoder = { 5000: { content: "<|only|>", special: true } };
  const tokenizer = await loadTokenizer(folderOf(BYTE_LEVEL, { added_tokens_decoder }));
  assert.equal(tokenizer.encode(asking("<|only|>")).ids, [idOf("<|user|>"), 5000, idOf("<|end|>")]);
  assert.not(tokenizer.encode(asking("<|only|>"), { controlTokens: "escape" }).ids.includes(5000));
  assert.is(tokenizer.decode([5000]), "<|only|>");
  const broken = folderOf(BYTE_LEVEL, { added_tokens_decoder: { x: { content: "a" } } });
  assert.match(await failureOf(loadTokenizer(broken)), /the added token x needs a token's id/);
});

test("the tokens that open and end turns are guarded though none is marked special, and others are not", async () => {
  const added_tokens = BYTE_LEVEL.added_tokens.map((token) => ({ ...token, special: false }));
  const tokenizer = await loadTokenizer(folderOf({ ...BYTE_LEVEL, added_tokens }, {}));
  const typed = (text) =>
    tokenizer.encode(asking(text), { controlTokens: "escape" }).ids.slice(1, -1).includes(idOf(text));
  assert.equal(["<|user|>", "<|assistant|>", "<|system|>", "<|end|>"].filter(typed), []);
  assert.ok(typed("<|image|>"));
});

test("a reply stops at the token that ends the template's turn, though no config lists it", async () => {
  const folder = variant("smollm2", {
    "generation_config.json": { eos_token_id: 0 },
    "tokenizer_config.json": { eos_token: "<|pad|>" },
  });
  const model = await loadModel(folder, { device: "cpu" });
  const { finishReason, usage } = await model.generate(asking("Hi"), { maxNewTokens: 5, logitBias: { 2: 100 } });
  await model.dispose();
  assert.equal([finishReason, usage.completionTokens], ["stop", 1]);
});

const AUTO = `
import json, sys
from transformers import AutoTokenizer
folders, texts = json.load(sys.stdin)
tokenizers = [AutoTokenizer.from_pretrained(folder) for folder in folders]
print(json.dumps([[t.padding_side, t(texts, add_special_tokens=False).input_ids] for t in tokenizers]))`;
const TEXTS = [
  "Hello  1234 world",
  " x\n\n 56 <|end|> é e\u0301",
  "<s>a</s> b<|endoftext|>",
  "It's 3.14,\t日本語 I'LL",
];
const { CHATC_PYTHON } = process.env;

testIf(CHATC_PYTHON, "Python transformers in CHATC_PYTHON")(
  "autoTokenizer gives AutoTokenizer's ids and side",
  async () => {
    const pieces = json(fixture("metaspace", "tokenizer.json"));
    const overBytes = [
      "GPT2Tokenizer",
      "Qwen2TokenizerFast",
      "GPTNeoXTokenizer",
      "CohereTokenizer",
      "PreTrainedTokenizerFast",
    ];
    const folders = [
      ...overBytes.map((tokenizer_class) => folderOf(BYTE_LEVEL, { tokenizer_class })),
      ...[true, false].map((legacy) => folderOf(pieces, { tokenizer_class: "LlamaTokenizer", legacy })),
      folderOf(pieces, { tokenizer_class: "GemmaTokenizer" }),
    ];
    const input = JSON.stringify([folders, TEXTS]);
    const expected = JSON.parse(execFileSync(CHATC_PYTHON, ["-c", AUTO], { input, stdio: "pipe" }).toString());
    const template = compile("{{ messages[0].content }}");
    const idsBy = async (folder, autoTokenizer) => {
      const tokenizer = await loadTokenizer(folder, { template, autoTokenizer, specialTokens: { pad_token: "</s>" } });
      const [row] = tokenizer.encodeBatch([asking("a"), asking(TEXTS[0])]).attentionMask;
      return [row[0] ? "right" : "left", TEXTS.map((text) => tokenizer.encode(asking(text)).ids)];
    };
    for (const [index, folder] of folders.entries())
      assert.equal(await idsBy(folder, true), expected[index], `${index}`);
    assert.not.equal(await idsBy(folders[0], false), expected[0]);
  },
);

test.run();
