// What a tokenizer takes from its configs and its template, beside tokenizer.json.
import { readFileSync } from "node:fs";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { startPython } from "../../conformance/python.ts";
import { loadModel, loadTokenizer } from "../../inference/index.ts";
import { autoClassOf } from "../../inference/tokenizer/auto-classes.ts";
import { withSpecialTokens } from "../../inference/tokenizer/post-processor.ts";
import { variant } from "../inference/support.ts";
import { failureOf, folderWith } from "../support/hub.ts";
import { testIf } from "../support/needs.ts";
import { asking, fixture, TURNS } from "./support.ts";

const json = (path) => JSON.parse(readFileSync(path, "utf8"));
const BYTE_LEVEL = json(fixture("byte-level", "tokenizer.json"));
const idOf = (content) => BYTE_LEVEL.added_tokens.find((token) => token.content === content).id;

function folderOf(tokenizer, config, model = undefined) {
  const files = { "tokenizer.json": tokenizer, "tokenizer_config.json": { chat_template: TURNS, ...config } };
  if (model) files["config.json"] = model;
  return folderWith(Object.fromEntries(Object.entries(files).map(([name, value]) => [name, JSON.stringify(value)])));
}

test("a token that only added_tokens_decoder declares is one token, and guarded", async () => {
  const added_tokens_decoder = { 5000: { content: "<|only|>", special: true } };
  const tokenizer = await loadTokenizer(folderOf(BYTE_LEVEL, { added_tokens_decoder }));
  assert.equal(tokenizer.encode(asking("<|only|>"), { controlTokens: "parse" }).ids, [
    idOf("<|user|>"),
    5000,
    idOf("<|end|>"),
  ]);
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
from transformers.models.auto import tokenization_auto as auto
def outcome(tokenizer, texts):
    ids = tokenizer(texts, add_special_tokens=False).input_ids
    return {
        "side": tokenizer.padding_side,
        "pad": tokenizer.pad_token,
        "ids": ids,
        "wrapped": tokenizer("a").input_ids,
        "texts": tokenizer.batch_decode(ids, skip_special_tokens=True),
    }
for line in sys.stdin.buffer:
    job = json.loads(line)
    if job == "types":
        answer = [[type, name, type in auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS] for type, name in auto.TOKENIZER_MAPPING_NAMES.items()]
    else:
        answer = [outcome(AutoTokenizer.from_pretrained(folder), job["texts"]) for folder in job["folders"]]
    print(json.dumps(answer), flush=True)`;
const TEXTS = [
  "Hello  1234 world",
  " x\n\n 56 <|end|> é e\u0301",
  "<s>a</s> b<|endoftext|>",
  "It's 3.14,\t日本語 I'LL",
  "नमस्ते x\u0301y a  <|new|>  b <|image|> c [PAD]",
];
const { CHATC_PYTHON } = process.env;
const pythonTest = testIf(CHATC_PYTHON, "Python transformers in CHATC_PYTHON");
// Importing transformers takes seconds, so the tests share one process.
const python = CHATC_PYTHON ? startPython(["-c", AUTO]) : undefined;
test.after(() => python?.close());

/** Each is a tokenizer.json, a tokenizer_config.json and a config.json. */
function autoCases() {
  const pieces = json(fixture("metaspace", "tokenizer.json"));
  const overBytes = ["GPT2", "Qwen2", "Qwen3_5", "GPTNeoX", "Cohere", "Llama", "PreTrained"];
  const classes = [...overBytes.map((name) => [BYTE_LEVEL, name]), [pieces, "Llama"], [pieces, "Gemma"]];
  const stripping = (content) => ({ content, lstrip: true, rstrip: true, normalized: false, special: false });
  const padding = { strategy: "BatchLongest", direction: "Left", pad_id: 0, pad_type_id: 0, pad_token: "[PAD]" };
  const byClass = classes.flatMap(([file, name]) => {
    const tokenizer_class = `${name}TokenizerFast`;
    const added_tokens_decoder = { 5000: stripping("<|new|>") };
    return [
      [file, { tokenizer_class }],
      [{ ...file, padding }, { tokenizer_class }],
      [file, { tokenizer_class, add_prefix_space: true, legacy: true }],
      [file, { tokenizer_class, add_prefix_space: false }],
      [file, { tokenizer_class, added_tokens_decoder, eos_token: "<|new|>" }],
      [file, { tokenizer_class, added_tokens_decoder, additional_special_tokens: ["<|new|>"] }],
      [file, { tokenizer_class, eos_token: { __type: "AddedToken", ...stripping("<|new|>") } }],
    ];
  });
  const named = [undefined, "GPT2Tokenizer", "Qwen2Tokenizer", "LlamaTokenizer", "PreTrainedTokenizerFast"];
  const byType = ["qwen2", "qwen3", "qwen3_5", "qwen3_5_text", "granite", "phi3", "cohere2"].flatMap((model_type) =>
    named.map((tokenizer_class) => [BYTE_LEVEL, { tokenizer_class }, { model_type }]),
  );
  const auto_map = { AutoTokenizer: ["own.Own", null] };
  return [
    ...byClass,
    ...byType,
    [BYTE_LEVEL, { tokenizer_class: "LlamaTokenizer" }, { model_type: "llama" }],
    [BYTE_LEVEL, { tokenizer_class: "GPT2Tokenizer" }, { model_type: "deepseek_v3" }],
    [pieces, { tokenizer_class: "LlamaTokenizer" }, { model_type: "mistral" }],
    [BYTE_LEVEL, {}, { model_type: "llama", tokenizer_class: "GPT2Tokenizer" }],
    [BYTE_LEVEL, { tokenizer_class: "GPT2Tokenizer" }, { model_type: "qwen3", model_name: "molmo" }],
    [BYTE_LEVEL, { tokenizer_class: "GPT2Tokenizer", auto_map }, { model_type: "phi3" }],
    [BYTE_LEVEL, { tokenizer_class: "Own", auto_map }, { model_type: "qwen2" }],
  ];
}

pythonTest("autoTokenizer gives AutoTokenizer's ids, texts and padding", async () => {
  const cases = autoCases();
  const folders = cases.map((files) => folderOf(...files));
  const expected = await python.ask(JSON.stringify({ folders, texts: TEXTS }));
  const template = compile("{{ messages[0].content }}");
  async function outcomeOf(folder, autoTokenizer) {
    const tokenizer = await loadTokenizer(folder, { template, autoTokenizer });
    const { settings, vocabulary } = tokenizer;
    const ids = TEXTS.map((text) => tokenizer.encodeText(text, { controlTokens: "parse" }));
    return {
      side: settings.padsLeft ? "left" : "right",
      pad: settings.specialTokens.pad_token ?? null,
      ids,
      wrapped: withSpecialTokens(tokenizer.encodeText("a"), vocabulary.postProcessor),
      texts: ids.map((row) => tokenizer.decode(row, { skipSpecialTokens: true })),
    };
  }
  for (const [index, folder] of folders.entries())
    assert.equal(await outcomeOf(folder, true), expected[index], `${index}: ${JSON.stringify(cases[index].slice(1))}`);
  assert.not.equal(await outcomeOf(folders[0], false), expected[0]);
});

pythonTest("each model type has the class that transformers gives it", async () => {
  const classOf = (tokenizer_class, model_type) => autoClassOf({ tokenizer_class }, { model_type }, "", () => false);
  for (const [type, name, isImposed] of await python.ask('"types"')) {
    if (!/^(TokenizersBackend|(GPT2|GPTNeoX|Qwen2|Qwen3_5|Cohere|Llama|Gemma)Tokenizer)/.test(name)) continue;
    assert.is(classOf(undefined, type), classOf(name), type);
    const overrules = isImposed || name === "TokenizersBackend";
    assert.is(classOf("GemmaTokenizer", type), classOf(overrules ? name : "GemmaTokenizer"), type);
  }
});

test.run();
