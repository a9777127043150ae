// A call as it is being written, and its arguments as they were written.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { adapt, createReplyParser, parseReply } from "../../chat/index.ts";
import { argumentsText } from "../../chat/model/calls.ts";
import { Cursor } from "../../chat/reply/parse/cursor.ts";
import { messageOf, piecesOf, startedCalls } from "../../conformance/streaming.ts";
import { request, STYLES } from "./templates.ts";

const asked = { ...request, enable_thinking: false };
const promptWith = (template, message) =>
  template.apply(adapt(template, { ...asked, messages: [...asked.messages, message], add_generation_prompt: false }));

function replyWith(template, values) {
  const tool_calls = [{ id: "abcdefghi", type: "function", function: { name: "look", arguments: values } }];
  return promptWith(template, { role: "assistant", content: "", tool_calls }).slice(template.apply(asked).length);
}

for (const [style, template] of Object.entries(STYLES)) {
  test(`${style}: a long string is given as it comes, in linear work`, () => {
    const { accept } = Cursor.prototype;
    const work = (lines) => {
      const text = "if (a < b) { c\\d }\n😀".repeat(lines);
      const reply = replyWith(template, { count: 2, text });
      let steps = 0;
      Cursor.prototype.accept = function (wanted) {
        steps++;
        return accept.call(this, wanted);
      };
      try {
        const pieces = piecesOf(template, reply, asked, [5], true);
        const texts = pieces.filter(({ type }) => type === "tool_call_arguments").map((piece) => piece.text);
        assert.equal(JSON.parse(texts.join("")), { count: 2, text });
        assert.ok(texts.every((one) => one.length < 32 && one.isWellFormed()));
        assert.equal([pieces[0].type, pieces[0].id], ["tool_call_start", pieces.at(-1).call.id]);
      } finally {
        Cursor.prototype.accept = accept;
      }
      return steps;
    };
    assert.ok(work(1000) < 6 * work(200));
  });

  test(`${style}: the next prompt holds the arguments as they were written`, () => {
    const reply = replyWith(template, '{"ratio": 1.0, "2": 3, "table": {"b": 2.0, "1": 0}}');
    const stored = JSON.parse(JSON.stringify(parseReply(template, reply, asked)));
    const [call] = stored.tool_calls;
    assert.equal(call.function, { name: "look", arguments: { ratio: 1, 2: 3, table: { b: 2, 1: 0 } } });
    assert.match(reply, "1.0");
    assert.is(promptWith(template, stored), template.apply(asked) + reply);
    call.function.arguments.ratio = 7;
    assert.is(argumentsText(call), '{"2": 3, "ratio": 7, "table": {"1": 0, "b": 2}}');
  });
}

test("JSON keeps its spacing and spelling, and a call that loses nothing has no text beside it", () => {
  const callOf = (json) =>
    parseReply(STYLES.body, `<call>{"name": "look", "arguments": ${json}}</call>`, request).tool_calls[0];
  const json = '{ "a":1.50,\n"b":"\\u00e9", "c": 12345678901234567890 }';
  assert.is(argumentsText(callOf(json)), json);
  assert.equal(Object.keys(callOf('{"a": 1}')), ["id", "type", "function"]);
  assert.is(argumentsText({ ...callOf('{"a": 1}'), arguments_text: "{broken" }), '{"a": 1}');
});

test("a call starts once its name is known", () => {
  const parser = createReplyParser(STYLES.tagged, request, { callPieces: true });
  assert.equal(parser.push("<function=lo"), []);
  const [start, ...rest] = parser.push("ok>\n<parameter=text>\nab\n</para");
  assert.equal(start, { type: "tool_call_start", index: 0, id: start.id, name: "look" });
  assert.equal(rest, [{ type: "tool_call_arguments", index: 0, text: '{"text": "ab' }]);
});

test("a call that breaks off comes as content, and one that is only thought of never starts", () => {
  const [broken, good] = ['{"a": 1 2}', "{}"].map((json) => `<call>{"name": "look", "arguments": ${json}}</call>`);
  const pieces = piecesOf(STYLES.body, `<think>${good}?</think>${broken}${good}`, request, [1], true);
  const { content, tool_calls } = messageOf(pieces);
  const [first, second, ...others] = startedCalls(pieces);
  assert.equal([content, first[2], second, others], [broken, '{"a": 1', [tool_calls[0].id, "look", "{}"], []]);
});

test.run();
