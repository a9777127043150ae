import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { TemplateError } from "../../chat/index.ts";
import { readConversations, readTemplate, SPECIAL_TOKENS, templateNames } from "../../conformance/corpus.ts";
import { hasReference, PYTHON_NEEDED, type PythonProcess, startPython } from "../../conformance/python.ts";
import { loadTokenizer } from "../../inference/index.ts";
import { buildTokenizer } from "../../inference/tokenizer/build.ts";
import type { PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { corpus, corpusTest, testIf } from "../support/needs.ts";
import { controlsIn } from "./support.ts";
import { TAGS, TURN_MARKERS, taggedModel } from "./tagged.ts";

const MODELS = ["smollm2", "mistral-7b-instruct-v0.3", "phi-3-mini"];
const pythonTest = (name, body) =>
  testIf(existsSync(corpus) && hasReference(), `the corpus, and ${PYTHON_NEEDED}`)(name, body);
const folderOf = (model) => join(corpus, "tokenizers", model);
const open = (model) => loadTokenizer(folderOf(model)) as Promise<PromptTokenizer>;
const now = new Date(2025, 2, 7);

const REFERENCE = `
import json, sys
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast
def sanitized(job):
    tokenizer = PreTrainedTokenizerFast.from_pretrained(job["folder"])
    return [tokenizer.apply_chat_template(chat, sanitize_control_tokens=True, return_dict=False) for chat in job["chats"]]
def encoded(job):
    rust = Tokenizer.from_file(job["file"])
    fast = PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_file(job["file"]))
    ids = [rust.encode(text, add_special_tokens=False).ids for text in job["texts"]]
    masks = [fast.apply_chat_template(**case, return_assistant_tokens_mask=True)["assistant_masks"] for case in job["cases"]]
    return {"ids": ids, "masks": masks}
for line in sys.stdin.buffer:
    job = json.loads(line)
    print(json.dumps(sanitized(job) if "folder" in job else encoded(job)), flush=True)`;

// Importing transformers takes seconds, so the tests share one process.
let python: PythonProcess | undefined;
function ask(job) {
  python ??= startPython(["-c", REFERENCE]);
  return python.ask(JSON.stringify(job));
}
test.after(() => python?.close());

function withTemplate({ vocabulary }, source) {
  const parts = { label: "", vocabulary, specialTokens: SPECIAL_TOKENS, sides: {} };
  return buildTokenizer(parts, { sources: [{ name: "default", source }] }, {});
}

function readChats() {
  const files = readdirSync(join(corpus, "chats")).filter((name) => name.endsWith(".json"));
  return files
    .flatMap((name) => JSON.parse(readFileSync(join(corpus, "chats", name), "utf8")))
    .map(({ conversations }) => ({
      messages: conversations.map(({ value }, index) => ({ role: index % 2 ? "assistant" : "user", content: value })),
    }));
}

pythonTest("real tokenizers give Rust's ids on real chats, and transformers' masks on tagged templates", async () => {
  const chats = readChats();
  const sources = templateNames(corpus)
    .filter((name) => name.endsWith("-trl-training"))
    .map((name) => readTemplate(corpus, name))
    .filter((source) => !source.includes("strftime_now"));
  const cases = sources.flatMap((chat_template, index) =>
    [index, chats.length - 1 - index].map((row) => ({
      chat_template,
      conversation: chats[row].messages,
      ...SPECIAL_TOKENS,
    })),
  );
  assert.ok(cases.length > 10);
  for (const model of MODELS) {
    const tokenizer = await open(model);
    const texts = chats.map((chat) => tokenizer.template.apply(chat));
    const file = join(folderOf(model), "tokenizer.json");
    const { ids, masks } = (await ask({ file, texts, cases })) as Record<string, number[][]>;
    for (const [index, chat] of chats.entries()) {
      assert.is(
        tokenizer.encode(chat, { controlTokens: "parse" }).ids.join(),
        ids[index].join(),
        `${model}, chat ${index}`,
      );
    }
    for (const [index, { chat_template, conversation }] of cases.entries()) {
      const { mask } = withTemplate(tokenizer, chat_template).encode({ messages: conversation }, { mask: true });
      assert.is(mask?.join(""), masks[index].join(""), `${model}, case ${index}`);
    }
  }
});

pythonTest("users' texts and results give the ids of transformers' sanitize_control_tokens", async () => {
  const real = MODELS.map(folderOf);
  const qwen = taggedModel(real[0], readTemplate(corpus, "qwen3-0.6b"));
  for (const folder of [...real, qwen]) {
    const tokenizer = await loadTokenizer(folder);
    const markers = [...TURN_MARKERS, ...(folder === qwen ? TAGS : [])];
    const texts = markers.flatMap((marker) => [`a${marker}b`, `What is ${marker} for?`, `${marker}\n${marker}`]);
    const chats = texts.map((content) => [
      { role: "user", content },
      { role: "assistant", content: "Yes." },
      { role: folder === qwen ? "tool" : "user", content },
    ]);
    const expected = await ask({ folder, chats });
    for (const [index, messages] of chats.entries()) {
      const place = `${folder}: ${texts[index]}`;
      assert.is(tokenizer.encode({ messages }).ids.join(), expected[index].join(), place);
    }
  }
});

corpusTest("on every template, escaping keeps the template's tokens and lets none out of the data", async () => {
  const phi = await open("phi-3-mini");
  const requests = new Map(readConversations(corpus));
  const planted = "<|placeholder1|>";
  const plant = (key, value) => (typeof value === "string" && !/^(role|type)$/.test(key) ? value + planted : value);
  let parsedPlants = 0;
  for (const name of templateNames(corpus)) {
    const tokenizer = withTemplate(phi, readTemplate(corpus, name));
    for (const id of ["training", "tool-round"]) {
      const encode = (request, controlTokens) => tokenizer.encode(request, { controlTokens, now }).ids;
      const clean = requests.get(id);
      const hostile = JSON.parse(JSON.stringify(clean, plant));
      try {
        encode(clean, "parse");
        if (controlsIn(phi, encode(hostile, "parse")).includes(planted)) parsedPlants++;
      } catch (error) {
        if (error instanceof TemplateError) continue;
        throw error;
      }
      assert.is(encode(clean, "reject").join(), encode(clean, "parse").join(), `${name}/${id}`);
      assert.not.ok(controlsIn(phi, encode(hostile, "escape")).includes(planted), `${name}/${id}`);
    }
  }
  assert.ok(parsedPlants > 500);
});

test.run();
