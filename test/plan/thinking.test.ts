// Thinking and effort, in any client's words, reach each template in its own.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt, compile, parseReply, replyGrammar } from "../../chat/index.ts";
import { planVariables } from "../../chat/plan/thinking.ts";
import { readTemplate, SPECIAL_TOKENS, templateNames } from "../../conformance/corpus.ts";
import { attempt } from "../../runtime/attempt.ts";
import { corpus, corpusTest } from "../support/needs.ts";

const CHAT = { messages: [{ role: "user", content: "Hi" }], add_generation_prompt: true, ...SPECIAL_TOKENS };
const CLOCK = { now: new Date(2025, 2, 7) };
const EFFORTS = ["minimal", "low", "medium", "high", "xhigh", "max"];
const OFF = [
  { reasoning_effort: "none" },
  { reasoning: { effort: "none" } },
  { reasoning: { enabled: false } },
  { thinking: { type: "disabled" } },
  { thinking: false },
  { enable_thinking: false },
  { think: false },
  { chat_template_kwargs: { enable_thinking: false } },
];
const ON = [
  { thinking: { type: "enabled" } },
  { thinking: true },
  { enable_thinking: true },
  { reasoning: { enabled: true } },
];
const inEveryWording = (effort) => [
  { reasoning_effort: effort },
  { reasoning: { effort } },
  { think: effort },
  { thinking: { type: "adaptive" }, output_config: { effort } },
];

const promptOf = (template, variables) => template.apply(adapt(template, { ...CHAT, ...variables }), CLOCK);
const pythonPrompt = (template, variables) => template.apply({ ...CHAT, ...variables }, CLOCK);

/** It opens the reasoning only when it is switched on, by words of its own. */
const MODAL = compile(
  "{% for m in messages %}<|turn|>{{ m.role }}\n{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>" +
    "{% endif %}{{ m.content }}<|end|>{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n" +
    "{% if thinking_mode == 'enabled' %}<think>{% endif %}{% endif %}",
);

test("the parser and the grammar know that the planned prompt opened the reasoning", () => {
  const [asked, own] = [
    { ...CHAT, reasoning_effort: "high" },
    { ...CHAT, thinking_mode: "enabled" },
  ];
  assert.ok(promptOf(MODAL, asked).endsWith("<think>"));
  assert.equal(parseReply(MODAL, "Let me", asked), { role: "assistant", content: "", reasoning_content: "Let me" });
  assert.is(parseReply(MODAL, "Let me", CHAT).content, "Let me");
  const grammarOf = (request) => replyGrammar(MODAL, request, { responseFormat: { type: "json_object" } });
  assert.equal(grammarOf(asked), grammarOf(own));
  assert.not.equal(grammarOf(asked), grammarOf(CHAT));
});

corpusTest("a request becomes the template's own variable and nearest value", () => {
  const cases = [
    ["qwen3.8", { reasoning_effort: "high" }, { reasoning_effort: "xhigh" }],
    ["qwen3.8", { reasoning_effort: "minimal" }, { reasoning_effort: "low" }],
    ["qwen3.8", { reasoning_effort: "none" }, { enable_thinking: false }],
    ["qwen3.8-max", { enable_thinking: false }, { reasoning_effort: "low" }],
    ["kimi-k2.5", { reasoning_effort: "none" }, { thinking: false }],
    ["kimi-k3", { reasoning_effort: "low" }, { thinking_effort: "low" }],
    ["deepseek-v4", { thinking: { type: "disabled" } }, { thinking: false }],
    ["deepseek-v4", { reasoning_effort: "high" }, { thinking: true }],
    ["deepseek-v4", { reasoning_effort: "xhigh" }, { thinking: true, reasoning_effort: "max" }],
    ["glm-5.2-xinference", { reasoning_effort: "low" }, { reasoning_effort: "high" }],
    ["gpt-oss", { reasoning_effort: "max" }, { reasoning_effort: "high" }],
    ["gpt-oss", { think: false }, { reasoning_effort: "low" }],
    ["gpt-oss", { thinking: { type: "enabled", budget_tokens: 32000 } }, { reasoning_effort: "high" }],
    ["inkling", { reasoning_effort: 0.5 }, { reasoning_effort: 0.5 }],
    ["minimax-m3", { enable_thinking: false }, { thinking_mode: "disabled" }],
    ["minimax-m3", { thinking_mode: "adaptive" }, { thinking_mode: "adaptive" }],
    ["mistral-common-v15", { think: true }, { reasoning_effort: "high" }],
    ["muse-glimmer", { reasoning_strength: "xhigh" }, { reasoning_strength: "xhigh" }],
    ["nemotron-3-super", { reasoning_effort: "low" }, { low_effort: true }],
    ["seed-oss", { reasoning_effort: "none" }, { thinking_budget: 0 }],
    ["seed-oss", { thinking: { type: "enabled", budget_tokens: 1024 } }, { thinking_budget: 1024 }],
    ["tencent-hy3", { reasoning_effort: "medium" }, { reasoning_effort: "high" }],
    ["deepseek-v3.2", { thinking: true, enable_thinking: false }, { thinking: true, enable_thinking: false }],
  ];
  for (const [name, given, own] of cases) {
    const template = compile(readTemplate(corpus, name));
    assert.is(promptOf(template, given), pythonPrompt(template, own), `${name}: ${JSON.stringify(given)}`);
  }
});

corpusTest("every template takes every wording, gives one prompt for one meaning, and keeps its own switch", () => {
  let switched = 0;
  for (const name of templateNames(corpus)) {
    const source = readTemplate(corpus, name);
    const template = /think|reason/.test(source) && attempt(() => compile(source));
    if (!template || template instanceof Error || attempt(() => promptOf(template, {})) instanceof Error) continue;
    const [off, on] = [OFF, ON, ...EFFORTS.map(inEveryWording)].map((wordings) => {
      const prompts = wordings.map((variables) => {
        const planned = planVariables(template, { ...SPECIAL_TOKENS, ...variables });
        assert.equal(
          planVariables(template, planned),
          planned,
          `${name} is planned twice: ${JSON.stringify(variables)}`,
        );
        return pythonPrompt(template, planned);
      });
      assert.is(new Set(prompts).size, 1, `${name}: ${JSON.stringify(wordings[0])}`);
      return prompts[0];
    });
    for (const variable of ["enable_thinking", "thinking"]) {
      const own = [false, true].map((value) => attempt(() => pythonPrompt(template, { [variable]: value })));
      if (own[0] === own[1] || own[0] instanceof Error) continue;
      assert.equal([off, on], own, `${name}: ${variable}`);
      switched++;
    }
  }
  assert.ok(switched > 80, `${switched} switches`);
});

test.run();
