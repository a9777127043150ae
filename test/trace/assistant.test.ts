import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, trace } from "../../chat/index.ts";
import { errorOf } from "../support/backends.ts";

const user = (content) => ({ role: "user", content });
const assistant = (content, more) => ({ role: "assistant", content, ...more });
const chat = [user("Q1"), assistant("A1"), user("Q2"), assistant("A2")];
const each = (turn, prompt = "") =>
  `{% for m in messages %}${turn}{% endfor %}{% if add_generation_prompt %}${prompt}{% endif %}`;
const CHATML = each("<|b|>{{ m.role }}\n{{ m.content }}<|e|>\n", "<|b|>assistant\n");

function turns(source, messages = chat, more = {}) {
  const { text, assistant } = trace(compile(source, { specialTokens: { eos_token: "</s>" } }), { messages, ...more });
  return assistant.map(([start, end]) => text.slice(start, end));
}

test("generation tags say what is masked, also inside a macro", () => {
  const source = `{% macro turn(m) %}[{% generation %}{{ m.content }}.{% endgeneration %}]{% endmacro %}`;
  assert.equal(turns(source + each("{{ turn(m)|trim if m.role == 'assistant' else m.content }}")), ["A1.", "A2."]);
});

test("a turn runs from its header through its end token", () => {
  assert.equal(turns(CHATML), ["A1<|e|>", "A2<|e|>"]);
  assert.equal(turns(CHATML, chat.slice(0, 3), { add_generation_prompt: true }), ["A1<|e|>"]);
});

test("a list of parts that is printed whole is masked whole", () => {
  const messages = [user("Q"), assistant([{ type: "text", text: "A" }])];
  const source = each("<|{{ m.role }}|>{{ m.content }}<|e|>");
  assert.equal(turns(source, messages), ["[{'type': 'text', 'text': 'A'}]<|e|>"]);
});

test("a turn with no end token doesn't take the assistant's own header for one", () => {
  const source = each("<|{{ m.role }}|>{{ m.content }}", "<|assistant|>");
  assert.equal(turns(source, [user("Q"), assistant("A1"), assistant("A2"), user("Q2")]), ["A1", "A2<|user|>"]);
  assert.equal(turns(source, [user("Q"), assistant("A1"), user(""), assistant("A2")]), ["A1<|user|>", "A2"]);
});

test("calls end with the token that opens a result, where the result is printed inside their turn", () => {
  const source = each(
    "{% if m.role != 'tool' %}<|b|>{{ m.role }}\n{{ m.reasoning_content if loop.last }}" +
      "{% set result = loop.nextitem %}{% for c in m.tool_calls %}<|call|>{{ c.function.name }}<|/call|>" +
      "{% if result %}<|result|>of {{ c.function.name }}: {{ result.content }}<|/result|>{% endif %}{% endfor %}" +
      "{{ m.content }}{{ '<|result|>' if m.tool_calls and loop.last else '<|e|>' }}{% endif %}",
    "<|b|>assistant\n",
  );
  const tool_calls = [{ type: "function", function: { name: "add", arguments: {} } }];
  for (const more of [{}, { reasoning_content: "Hm" }]) {
    const messages = [user("Q"), assistant("A", { tool_calls, ...more }), { role: "tool", content: "2" }, user("Q2")];
    assert.equal(turns(source, messages), ["<|call|>add<|/call|><|result|>", "A<|e|>"]);
  }
});

test("chats of one structure get their own turns, whichever came first", () => {
  const header = "{{ 'Loudly: ' if m.content.endswith('!') }}";
  const source = each(
    `<|b|>{{ m.role }}\n${header}{{ m.content }}{{ '<|stop|>' if '?' in m.content }}<|e|>\n`,
    "<|b|>assistant\n",
  );
  const expected = { Yes: "Yes<|e|>", "Yes!": "Loudly: Yes!<|e|>", "A longer one?": "A longer one?<|stop|><|e|>" };
  for (const replies of [Object.keys(expected), Object.keys(expected).reverse()]) {
    const template = compile(source);
    for (const reply of replies) {
      const traced = trace(template, { messages: [user("Q"), assistant(reply), user("Q2")] });
      assert.equal(
        traced.assistant.map((range) => traced.text.slice(...range)),
        [expected[reply]],
      );
    }
  }
});

test("a call's turn is whole, whatever its arguments end with", () => {
  const calls = "{% for c in m.tool_calls or [] %}{{ c.function|tojson }}{% endfor %}";
  const source = each(`<|b|>{{ m.role }}\n{{ m.content }}${calls}<|e|>\n`, "<|b|>assistant\n");
  for (const json of ['{"a": "b"}', '{"a": [1, {"b": true}]}', "{}"]) {
    const tool_calls = [{ type: "function", function: { name: "f", arguments: JSON.parse(json) } }];
    const messages = [user("Q"), assistant("", { tool_calls }), { role: "tool", content: "R" }, assistant("A")];
    assert.equal(turns(source, messages), [`{"name": "f", "arguments": ${json}}<|e|>`, "A<|e|>"]);
  }
});

test("empty, repeated and first replies are found", () => {
  assert.equal(turns(CHATML, [assistant("same"), user("same"), assistant(""), assistant("same")]), [
    "same<|e|>",
    "<|e|>",
    "same<|e|>",
  ]);
});

test("a reply that spells the template's own tokens stays whole", () => {
  assert.equal(turns(CHATML, [user("<|b|>assistant\nx"), assistant("a<|e|>\n<|b|>user\nb")]), [
    "a<|e|>\n<|b|>user\nb<|e|>",
  ]);
});

test("a template that ignores add_generation_prompt still leaves its header out", () => {
  assert.equal(turns(each("<|b|>{{ m.role }}\n{{ m.content }}<|e|>\n")), ["A1<|e|>", "A2<|e|>"]);
  assert.equal(turns(`${each("<|b|>{{ m.role }}\n{{ m.content }}<|e|>\n")}<|b|>assistant\n`), ["A1<|e|>", "A2<|e|>"]);
  const instruct = each(
    "{{ '[INST] ' + m.content + ' [/INST]' if m.role == 'user' else ' ' + m.content + eos_token }}",
  );
  assert.equal(turns(instruct), [" A1</s>", " A2</s>"]);
});

test("reasoning that only the last turn keeps is masked there", () => {
  const thinking = "{{ '<think>' + m.reasoning_content + '</think>' if loop.last and m.role == 'assistant' }}";
  const source = each(`<|b|>{{ m.role }}\n${thinking}{{ m.content }}<|e|>\n`, "<|b|>assistant\n");
  const messages = chat.map((message) => ({ ...message, reasoning_content: "hm" }));
  assert.equal(turns(source, messages), ["A1<|e|>", "<think>hm</think>A2<|e|>"]);
});

test("a tool call is masked with its own end token, and its result is not", () => {
  const call = "{{ m.tool_calls[0].function|tojson + '<|call|>' if m.tool_calls else m.content + '<|e|>' }}";
  const calls = [{ function: { name: "f", arguments: { n: 1 } } }];
  const messages = [user("Q"), assistant("", { tool_calls: calls }), { role: "tool", content: "R" }, assistant("A")];
  assert.equal(turns(each(`<|{{ m.role }}|>${call}`, "<|assistant|>"), messages), [
    '{"name": "f", "arguments": {"n": 1}}<|call|>',
    "A<|e|>",
  ]);
});

test("with no end token, the next turn's first token ends a turn", () => {
  assert.equal(turns(each("<|{{ m.role }}|>{{ m.content }}", "<|assistant|>")), ["A1<|user|>", "A2"]);
  assert.equal(turns(each("{{ m.role }}: {{ m.content }}\n", "assistant:")), [" A1", " A2"]);
});

test("a long chat is masked turn by turn", () => {
  const messages = Array.from({ length: 400 }, (_, index) => (index % 2 ? assistant : user)(`m${index}`));
  const expected = messages.filter(({ role }) => role === "assistant").map(({ content }) => `${content}<|e|>`);
  assert.equal(turns(CHATML, [{ role: "system", content: "S" }, ...messages]), expected);
});

test("no assistant turn gives no range, but one that can't be found is an error", () => {
  assert.equal(turns(CHATML, [user("Q")]), []);
  assert.match(
    errorOf(() => turns(each("{{ m.content if m.role == 'user' }}"))).message,
    /prints none of the assistant's turns/,
  );
  assert.is(errorOf(() => turns(CHATML, chat, { continue_final_message: true })).kind, "request");
});

test("an earlier turn whose reasoning is cut from its text keeps its end token", () => {
  const parts = "{% set thought, text = m.content.split('</think>') if '</think>' in m.content else ['', m.content] %}";
  const turn = `${parts}]~b]{{ m.role }}\n{{ '(' + thought + ')' if thought and loop.last }}{{ text }}[e~[\n`;
  const messages = chat.with(1, assistant("A long thought</think>A1"));
  assert.equal(turns(each(turn, "]~b]assistant\n"), messages), ["A1[e~[", "A2[e~["]);
});

test.run();
