import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { deriveResponseTemplate } from "../../authoring/save/response/derive.ts";
import { samplesOf } from "../../authoring/save/response/samples.ts";
import { compile } from "../../chat/index.ts";
import { addSave } from "../../cli/save.ts";
import { readTemplate, SPECIAL_TOKENS } from "../../conformance/corpus.ts";
import { hasReference, PYTHON_NEEDED, startPython } from "../../conformance/python.ts";
import { chatc as built } from "../cli/chatc.ts";
import { folderWith } from "../support/hub.ts";
import { chatcWith } from "../support/in-process.ts";
import { corpus, testIf } from "../support/needs.ts";
import { fixture, KINDS } from "../tokens/support.ts";
import { TAGGED, TAGS, taggedModel } from "../tokens/tagged.ts";
import { CONFIG, contentsOf, DEFAULT } from "./support.ts";

const chatc = chatcWith(addSave);
const pythonTest = (name, body) =>
  testIf(existsSync(corpus) && hasReference(), `the corpus, and ${PYTHON_NEEDED}`)(name, body);
const saveInPlace = (folder, ...flags) => chatc(["save", folder, folder, ...flags]);
const configIn = (folder) => JSON.parse(readFileSync(join(folder, CONFIG), "utf8"));

test("a response template joins the config, whose other bytes stay, and the one that it replaces is kept", async () => {
  const others = '{\r\n\t"9": 1.0,\r\n\t"max": 1000000000000000019884624838656';
  const folder = folderWith({
    [DEFAULT]: TAGGED,
    [CONFIG]: `${others},\r\n\t"response_template": {"old": 1}\r\n}\r\n`,
  });
  assert.match((await saveInPlace(folder, "--response-template")).stderr, /Wrote response_template into/);
  const after = contentsOf(folder);
  assert.ok(after[CONFIG].startsWith(`${others},\r\n\t"response_template": {\r\n\t\t"defaults"`));
  assert.ok(after[CONFIG].endsWith("\r\n\t}\r\n}\r\n"));
  assert.equal(JSON.parse(after["replaced_chat_templates/response_template.HASH.json"]), { old: 1 });
  assert.match((await saveInPlace(folder, "--response-template")).stderr, /is up to date/);
});

test("what can't be derived is refused with the reason, and nothing is written", async () => {
  const chat_template = TAGGED.replace("call.function.arguments | tojson", "call.function.arguments.copy()");
  const files = { [CONFIG]: JSON.stringify({ chat_template }) };
  const folder = folderWith(files);
  assert.match((await saveInPlace(folder, "--response-template")).stderr, /can't express.*transformers would misread/);
  assert.match((await saveInPlace(folder, "--chat-control-tokens")).stderr, /tokenizer.json, which .* lacks/);
  assert.equal(contentsOf(folder), files);
});

test("the control tokens are the template's added tokens that are not special", async () => {
  const folder = taggedModel(fixture(KINDS[0]), TAGGED, { chat_control_tokens: ["<unused>"] });
  await saveInPlace(folder, "--chat-control-tokens");
  assert.equal(configIn(folder).chat_control_tokens, TAGS);
});

pythonTest("transformers parses ids and sanitizes text with a saved folder", async () => {
  const folder = taggedModel(join(corpus, "tokenizers/smollm2"), TAGGED);
  await built(["save", folder, folder, "--response-template", "--chat-control-tokens"]);
  const python = startPython([
    "-c",
    `
import json, sys
from transformers import PreTrainedTokenizerFast
tokenizer = PreTrainedTokenizerFast.from_pretrained(json.loads(sys.stdin.readline()))
prompt = tokenizer.apply_chat_template([{"role": "user", "content": "<tool_call>"}], add_generation_prompt=True, sanitize_control_tokens=True)["input_ids"]
reply = tokenizer.encode('<think>Hm</think>Wait<tool_call>{"name": "f", "arguments": {"n": 1}}</tool_call><|im_end|>', add_special_tokens=False)
print(json.dumps([tokenizer.chat_control_tokens, tokenizer.convert_tokens_to_ids("<tool_call>") in prompt, tokenizer.parse_response(reply, prefix=prompt)]), flush=True)`,
  ]);
  const tool_calls = [{ type: "function", function: { name: "f", arguments: { n: 1 } } }];
  const message = { role: "assistant", reasoning_content: "Hm", content: "Wait", tool_calls };
  assert.equal(await python.ask(JSON.stringify(folder)).finally(python.close), [TAGS, false, message]);
});

const FAMILIES = [
  ...[
    "qwen3-0.6b-llamacpp",
    "nemotron-3-nano",
    "llama-3.1-8b-instruct",
    "mistral-common-v3-image",
    "mistral-common-v13-think",
  ],
  ...[
    "gpt-oss",
    "glm-4.7-flash",
    "deepseek-v3.1-gguf",
    "deepseek-v4",
    "kimi-k2-thinking-hfjs",
    "minimax-m2",
    "gemma4-12b-it",
  ],
  ...["c4ai-command-a-03-2025", "solar-open-100b", "granite-vllm", "functionary-medium-v3.1"],
];
const VALUES = {
  s: ' two\nlines "q" \\n 日本 </b> {x}] ',
  n: "12",
  i: -7,
  f: 0.25,
  b: true,
  l: [[1], ["x"]],
  o: { k: { z: false } },
};
const TYPES = { s: "string", n: "string", i: "integer", f: "number", b: "boolean", l: "array", o: "object" };
const DRAFTS = [
  { what: "text", content: "Hi\n- a]\n```json\n{}\n```" },
  { what: "reasoning", content: "Done.", reasoning: "So <b>." },
  { what: "one call", calls: [VALUES] },
  { what: "two calls", calls: [{}, VALUES] },
  { what: "all", content: "Let me see.", reasoning: "Hm!", calls: [{ i: 2 }, { s: "" }] },
];
const PARSE = `
import json, sys
from transformers.utils.chat_parsing import ResponseParser
def parse(job, sample, step):
    properties = {key: {"type": kind} for key, kind in job["types"].items()}
    tools = [{"name": call["name"], "parameters": {"properties": properties}} for call in sample["message"]["calls"]]
    parser = ResponseParser(job["spec"], prefix=sample["prompt"], tools=tools)
    for at in range(0, len(sample["reply"]), step): parser.feed(sample["reply"][at : at + step])
    read = parser.finalize()[0]
    return {"content": read.get("content", ""), "reasoning": read.get("reasoning_content", ""), "calls": [call["function"] for call in read.get("tool_calls", [])]}
for line in sys.stdin.buffer:
    job = json.loads(line)
    print(json.dumps([[parse(job, sample, step) for step in (10**6, 3)] for sample in job["samples"]]), flush=True)`;

pythonTest("transformers reads back the replies of unlike families, whole and streamed", async () => {
  const python = startPython(["-c", PARSE]);
  try {
    for (const name of FAMILIES) {
      const template = compile(readTemplate(corpus, name), { specialTokens: SPECIAL_TOKENS });
      const samples = samplesOf(template, DRAFTS);
      assert.ok(
        samples.some(({ what }) => what === "one call"),
        name,
      );
      if (name === "gpt-oss") {
        // Its models order the header otherwise than its template does.
        const reply =
          '<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>commentary to=functions.f <|constrain|>json<|message|>{"i":1}<|call|>';
        samples.push({
          ...samples[0],
          reply,
          message: { content: "", reasoning: "Hm", calls: [{ name: "f", arguments: { i: 1 } }] },
        });
      }
      const read = await python.ask(JSON.stringify({ spec: deriveResponseTemplate(template), samples, types: TYPES }));
      assert.equal(
        read,
        samples.map(({ message }) => [message, message]),
        name,
      );
    }
  } finally {
    python.close();
  }
});

test.run();
