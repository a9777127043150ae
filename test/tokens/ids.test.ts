import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { loadTokenizer } from "../../inference/index.ts";
import { errorOf } from "../support/backends.ts";
import { failureOf, folderWith, withHub } from "../support/hub.ts";
import { asking, fixture, KINDS, open, recorded, TURNS } from "./support.ts";

const BARE = "{{ messages[0].content }}";
const PARSE = { controlTokens: "parse" } as const;
const definition = readFileSync(fixture("metaspace", "tokenizer.json"), "utf8");
const model = (config = {}) => ({
  "tokenizer.json": definition,
  "tokenizer_config.json": JSON.stringify({ chat_template: TURNS, eos_token: "</s>", ...config }),
});
const chat = (reply) => ({ messages: [...asking("the").messages, { role: "assistant", content: reply }] });

for (const kind of KINDS) {
  test(`${kind}: ids and decoded text are the Rust library's, from the cache too`, async () => {
    const tokenizer = await open(kind, BARE);
    const { texts } = recorded(kind);
    for (const [text, ids, decoded] of [...texts, ...texts]) {
      assert.equal(tokenizer.encode(asking(text), PARSE).ids, ids, JSON.stringify(text));
      assert.is(tokenizer.decode(ids), decoded);
    }
  });

  test(`${kind}: masks from generation tags are transformers'`, async () => {
    const { template, masks } = recorded(kind);
    const tokenizer = await open(kind, template);
    for (const [messages, expected] of masks) {
      const { ids, mask } = tokenizer.encode({ messages }, { ...PARSE, mask: true });
      assert.is(mask?.join(""), expected, messages[1].content);
      assert.equal(ids, tokenizer.encode({ messages }, PARSE).ids);
    }
  });
}

test("a derived mask runs from the header through the end token, and takes whole characters", async () => {
  const masked = async (source, reply) => {
    const tokenizer = await open("byte-level", source);
    const { ids, mask } = tokenizer.encode(chat(reply), { mask: true });
    return tokenizer.decode(ids.filter((_, index) => mask?.[index]));
  };
  assert.is(await masked(TURNS, "there"), "there<|end|>");
  assert.is(await masked("{% for m in messages %}{{ m.role }}:\n{{ m.content }}\n{% endfor %}", "a 🙂"), "a 🙂");
});

test("a mask is never empty", async () => {
  const tokenizer = await open("metaspace");
  assert.match(errorOf(() => tokenizer.encode(asking("the"), { mask: true })).message, /has no token$/);
  assert.match(errorOf(() => tokenizer.encode(chat("a"), { mask: true, maxLength: 2 })).message, "in the first 2");
});

test("changing a result leaves the next one alone", async () => {
  const tokenizer = await open("metaspace", BARE);
  const expected = [...tokenizer.encode(asking("the end")).ids];
  tokenizer.encode(asking("the end")).ids.fill(0);
  assert.equal(tokenizer.encode(asking("the end")).ids, expected);
});

test("maxLength cuts ids and mask on the tokenizer's side", async () => {
  for (const [truncation_side, cut] of Object.entries({ right: [0, -1], left: [1] })) {
    const tokenizer = await loadTokenizer(folderWith(model({ truncation_side })));
    const { ids, mask } = tokenizer.encode(chat("the end"), { mask: true });
    assert.equal(tokenizer.encode(chat("the end"), { mask: true, maxLength: ids.length - 1 }), {
      ids: ids.slice(...cut),
      mask: mask?.slice(...cut),
    });
  }
});

test("a batch is padded, with attention masks", async () => {
  const tokenizer = await loadTokenizer(folderWith(model({ pad_token: "<unk>", padding_side: "left" })));
  const requests = [chat("a"), chat("a the the")];
  const [short, long] = requests.map((request) => tokenizer.encode(request, { mask: true }));
  const ones = ({ ids }) => ids.map(() => 1);
  assert.equal(tokenizer.encodeBatch(requests, { mask: true }), {
    ids: [[0, 0, ...short.ids], long.ids],
    attentionMask: [[0, 0, ...ones(short)], ones(long)],
    mask: [[0, 0].concat(short.mask ?? []), long.mask],
  });
  const maxLength = short.ids.length + 1;
  assert.equal(tokenizer.encodeBatch([requests[0]], { padding: "maxLength", maxLength, paddingSide: "right" }), {
    ids: [[...short.ids, 0]],
    attentionMask: [[...ones(short), 0]],
  });
  assert.match(errorOf(() => tokenizer.encodeBatch([chat("a"), { messages: [] }])).message, /^requests\[1\]: /);
  const unpadded = await open("metaspace");
  assert.match(errorOf(() => unpadded.encodeBatch(requests)).message, "no pad_token");
});

test("decode takes typed arrays, nothing and unknown ids, and can skip special tokens", async () => {
  const tokenizer = await open("byte-level");
  const { ids } = tokenizer.encode(asking("é<think>"));
  assert.is(tokenizer.decode(BigInt64Array.from([...ids, 99999], BigInt)), "<|user|>é<think><|end|>");
  assert.is(tokenizer.decode(ids, { skipSpecialTokens: true }), "é<think>");
  assert.is(tokenizer.decode([]), "");
  assert.match(errorOf(() => tokenizer.decode(["x"] as never)).message, "a list of token ids");
});

test("a folder, a file of any name and a Hub id give one tokenizer", () =>
  withHub({ ...model(), "model.safetensors": "unused" }, async (hub) => {
    const expected = (await open("metaspace")).encode(chat("a"));
    const folder = folderWith({ ...model(), "saved.json": `\ufeff${definition}\r\n` });
    for (const source of [folder, join(folder, "tokenizer.json"), join(folder, "saved.json"), hub.id]) {
      assert.equal((await loadTokenizer(source)).encode(chat("a")), expected);
    }
  }));

test("a template from elsewhere sees the model's special tokens, unless others are given", async () => {
  const template = compile("{{ eos_token }}", { specialTokens: { eos_token: "<|end|>" } });
  for (const [specialTokens, expected] of [
    [undefined, "</s>"],
    [{ eos_token: "<s>" }, "<s>"],
  ] as const) {
    const tokenizer = await loadTokenizer(folderWith(model()), { template, specialTokens });
    assert.is(tokenizer.decode(tokenizer.encode(asking("a")).ids), expected);
  }
});

test("bad files and options are explained", async () => {
  const failure = (files, name = "") => failureOf(loadTokenizer(join(folderWith(files), name)));
  assert.match(await failure({ "chat_template.jinja": TURNS }), "has no tokenizer.json");
  assert.match(await failure({ ...model(), "tokenizer.json": "{}" }), /Can't read .*tokenizer\.json/);
  assert.match(await failure({ "t.jinja": TURNS }, "t.jinja"), "is not a tokenizer");
  assert.match(await failureOf(open("metaspace", TURNS, { extraControlTokens: ["<x>"] })), "not an added token");
  const tokenizer = await open("metaspace");
  const refusal = (options) => errorOf(() => tokenizer.encode(asking("a"), options)).message;
  assert.match(refusal({ controlTokens: "escaped" }), "one of parse, escape, reject");
  assert.match(refusal({ control_tokens: "escape" }), "Unknown option control_tokens");
  assert.match(refusal({ maxLength: 0 }), "1 or more");
});

test.run();
