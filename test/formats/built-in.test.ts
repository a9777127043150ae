import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt, compile, defineFormat, formats, trace } from "../../chat/index.ts";
import { OWN_CASES, readConversations, readTemplate, SPECIAL_TOKENS } from "../../conformance/corpus.ts";
import { agrees, outcomeOf } from "../../conformance/outcome.ts";
import { hasReference, PYTHON_NEEDED, startReference } from "../../conformance/python.ts";
import { corpus, corpusTest, testIf } from "../support/needs.ts";
import { assistant, system, TURNS, user } from "./support.ts";

const PROMPTS = {
  chatml:
    "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nU1<|im_end|>\n<|im_start|>assistant\nA1<|im_end|>\n" +
    "<|im_start|>user\nU2<|im_end|>\n<|im_start|>assistant\n",
  llama2: "<s>[INST] <<SYS>>\nS\n<</SYS>>\n\nU1 [/INST] A1 </s><s>[INST] U2 [/INST]",
  vicuna: "S USER: U1 ASSISTANT: A1</s>USER: U2 ASSISTANT:",
  alpaca: "<s>S\n\n### Instruction:\nU1\n\n### Response:\nA1</s>\n\n### Instruction:\nU2\n\n### Response:\n",
  baichuan2: "S<reserved_106>U1<reserved_107>A1<reserved_106>U2<reserved_107>",
  mistral: "<s>[INST] S\n\nU1 [/INST]A1</s>[INST] U2 [/INST]",
  zephyr: "<|system|>\nS</s>\n<|user|>\nU1</s>\n<|assistant|>\nA1</s>\n<|user|>\nU2</s>\n<|assistant|>\n",
};

test("each format gives its prompt with no special tokens given, from a request in OpenAI's shape", () => {
  assert.equal(Object.keys(formats), Object.keys(PROMPTS));
  const messages = [{ role: "developer", content: [{ type: "text", text: "S" }] }, ...TURNS];
  for (const [name, format] of Object.entries(formats)) {
    assert.is(format.apply(adapt(format, { messages, add_generation_prompt: true })), PROMPTS[name]);
    assert.is(formats[name], format);
  }
});

test("a request's special tokens replace the defaults, even when empty", () => {
  const request = { messages: TURNS, bos_token: "", eos_token: "<end>" };
  assert.is(formats.mistral.apply(request), "[INST] U1 [/INST]A1<end>[INST] U2 [/INST]");
  assert.is(formats.mistral.apply({ messages: [user("U")], bos_token: null }), "<s>[INST] U [/INST]");
});

test("what a format can't show is refused", () => {
  const call = { ...assistant("On it"), tool_calls: [{ function: { name: "f", arguments: {} } }] };
  const refusals: [object, RegExp][] = [
    [{ messages: TURNS, tools: [{ name: "f" }] }, /cannot show tools/],
    [{ messages: TURNS, documents: [{ text: "d" }] }, /or documents/],
    [{ messages: [user("U"), call] }, /cannot show tool calls/],
    [{ messages: [user("U"), { role: "tool", content: "T" }] }, /only the roles/],
    [{ messages: [user("U"), { ...assistant("A"), reasoning_content: "R" }] }, /reasoning/],
    [{ messages: [user([{ type: "image" }])] }, /as a string/],
    [{ messages: [user(null)] }, /as a string/],
  ];
  for (const format of Object.values(formats)) {
    for (const [request, reason] of refusals) assert.throws(() => format.apply(request as never), reason);
  }
  const noSystem = defineFormat({ user: {}, assistant: {} });
  assert.throws(() => noSystem.apply({ messages: [system("S"), user("U")] }), /no system role/);
  assert.throws(() => formats.llama2.apply({ messages: [system("S")] }), /must follow the system message/);
  assert.throws(() => formats.vicuna.apply({ messages: [user("U"), user("U")] }), /take turns/);
  assert.throws(() => formats.baichuan2.apply({ messages: [user("U"), system("S")] }), /only the first message/);
});

test("trace finds each content, and each of the assistant's turns with what ends it", () => {
  const expected = {
    chatml: ["A1<|im_end|>", "A2<|im_end|>"],
    llama2: [" A1 </s>", " A2 </s>"],
    vicuna: [" A1</s>", " A2</s>"],
    baichuan2: ["A1<reserved_106>", "A2"],
  };
  for (const [name, format] of Object.entries(formats)) {
    const { text, spans, assistant: turns } = trace(format, { messages: [...TURNS, assistant("A2")] });
    assert.equal(
      spans.map(({ start, end }) => text.slice(start, end)),
      ["U1", "A1", "U2", "A2"],
    );
    assert.equal(
      turns.map((range) => text.slice(...range)),
      expected[name] ?? ["A1</s>", "A2</s>"],
    );
  }
});

const ALPACA_PREAMBLE = formats.alpaca.apply({ messages: [user("")], bos_token: "" }).split("###")[0];
/** Each format's counterpart in the corpus, and how docs/reference/prompts/formats.md says that they differ. */
const REAL: Record<string, [string, ((text: string) => string)?]> = {
  chatml: ["chatml-default"],
  llama2: ["llama2-7b-gguf"],
  mistral: ["mixtral-8x7b-instruct-v0.1"],
  zephyr: ["zephyr-7b-beta"],
  baichuan2: ["baichuan-vllm"],
  alpaca: ["alpaca-axolotl", (text) => text.replace(/^<s>(?=### )/, `<s>${ALPACA_PREAMBLE}`)],
  vicuna: ["vicuna-mistralrs", (text) => text.replaceAll("</s> USER:", "</s>USER:")],
};
/** These real templates drop a lone or empty system message, or treat the whitespace around one in their own way. */
const UNLIKE = ["vicuna/system-only", "vicuna/padded-content", "baichuan2/padded-content", "mistral/empty-content"];

corpusTest("the formats match real templates in every chat that they accept", () => {
  for (const [name, [realName, amend = (text) => text]] of Object.entries(REAL)) {
    const real = compile(readTemplate(corpus, realName), { specialTokens: SPECIAL_TOKENS });
    let compared = 0;
    for (const [id, request] of readConversations(corpus)) {
      if (UNLIKE.includes(`${name}/${id}`) || "error" in outcomeOf(formats[name], { request })) continue;
      // Mixtral's first template has no system role, and `adapt` does with one what the later ones do.
      const shaped = name === "mistral" ? adapt(real, request) : request;
      assert.is(formats[name].apply(request), amend(real.apply(shaped)), `${name}/${id}`);
      compared++;
    }
    assert.ok(compared >= 10, `${name} accepts only ${compared} chats`);
  }
});

testIf(hasReference(), PYTHON_NEEDED)("Python renders each format's Jinja the same", async () => {
  const reference = startReference();
  try {
    for (const [name, format] of Object.entries(formats)) {
      for (const [id, request] of readConversations(OWN_CASES)) {
        const theirs = await reference.ask({ template: format.toJinja(), request });
        assert.ok(agrees(theirs, outcomeOf(format, { request })), `${name}/${id}`);
      }
    }
  } finally {
    reference.close();
  }
});

test.run();
