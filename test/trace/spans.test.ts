import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, parseJson, TemplateError, trace } from "../../chat/index.ts";
import { generate } from "../../conformance/differential/generate.ts";
import { sourceOf } from "../../conformance/differential/tree.ts";
import { aheadOfTime, errorOf } from "../support/backends.ts";

const messages = [{ role: "user", content: ' One, "two" ' }];

/** The text with each span in brackets. */
function marked({ text, spans }) {
  return spans.reduceRight(
    (shown, { start, end }) => `${shown.slice(0, start)}«${shown.slice(start, end)}»${shown.slice(end)}`,
    text,
  );
}

test("a span has the path of its value", () => {
  const request = { messages: [{ role: "user", content: [{ type: "text", text: "😀" }] }], note: "n" };
  const { text, spans } = trace(
    compile("<{{ messages[0].role }}>{{ messages[0].content[0].text }}{{ note }}"),
    request,
  );
  assert.is(text, "<user>😀n");
  assert.equal(spans, [
    { start: 1, end: 5, path: ["messages", 0, "role"] },
    { start: 6, end: 8, path: ["messages", 0, "content", 0, "text"] },
    { start: 8, end: 9, path: ["note"] },
  ]);
});

test("origins survive what templates do to text", () => {
  const expected = {
    "'[' + c + ']'": '[« One, "two" »]',
    "'[' ~ c|trim ~ ']'": '[«One, "two"»]',
    "c.split(',')|join('|')": '« One»|« "two" »',
    "c.replace('One', '1')": '« »1«, "two" »',
    "('ab' + c)[1:5]": "b« On»",
    "('x' + c)|upper": 'X« ONE, "TWO" »',
    "{'k': c}|tojson": '{"k": "« One, \\"two\\" »"}',
    "messages[0]|tojson": '{"«role»": "«user»", "«content»": "« One, \\"two\\" »"}',
    "[c]": `['« One, "two" »']`,
    "'<%s>' % c": '<« One, "two" »>',
    "'<{}>'.format(c)": '<« One, "two" »>',
    "'<b>'|safe + c": "<b>« One, &#34;two&#34; »",
    "wrap(c)|trim": '(« One, "two" »)',
  };
  for (const [expression, text] of Object.entries(expected)) {
    const source = `{% macro wrap(x) %} ({{ x }}){% endmacro %}{% set c = messages[0].content %}{{ ${expression} }}`;
    assert.is(marked(trace(compile(source), { messages })), text);
  }
});

test("what the caller's filter returns counts as its input's", () => {
  const template = compile("{{ messages[0].content|shout }}{{ 'own'|shout }}", {
    filters: { shout: (text) => `${text.trim()}!` },
  });
  assert.is(marked(trace(template, { messages })), '«One, "two"!»own!');
});

test("a compiled module can be traced, and anything else is refused", async () => {
  assert.is(marked(trace(await aheadOfTime("{{ messages[0].role }}!"), { messages })), "«user»!");
  assert.is(errorOf(() => trace({ apply: () => "" }, { messages })).kind, "request");
});

test("a prefill is cut at the same place", () => {
  const request = { messages, continue_final_message: true };
  assert.is(marked(trace(compile("<{{ messages[0].content|trim }}>"), request)), '<«One, "two"»');
});

test("a cyclic request is a limit error", () => {
  const message = { role: "user" };
  message.self = message;
  assert.is(errorOf(() => trace(compile(""), { messages: [message] })).kind, "limit");
});

test("on generated templates, the text equals apply's and no character of the request is without a span", () => {
  const MARK = "\ue123";
  const stamped = (json) =>
    json.replace(/"((?:[^"\\]|\\.)*)"(\s*:)?/g, (whole, text, colon) => (colon ? whole : `"${text}${MARK}"`));
  const outcome = (render) => {
    try {
      return render();
    } catch (error) {
      if (error instanceof TemplateError) return error.kind;
      throw error;
    }
  };
  const options = { now: new Date(2025, 2, 7) };
  let seen = 0;
  for (let index = 0; index < Number(process.env.CHATC_CASES ?? 3000); index++) {
    const { tree, data } = generate(7, index);
    const source = sourceOf(tree);
    const template = outcome(() => compile(source));
    if (typeof template === "string") continue;
    const request = {
      ...Object.fromEntries(Object.entries(data).map(([name, json]) => [name, parseJson(stamped(json))])),
      messages,
    };
    const traced = outcome(() => trace(template, request, options));
    assert.is(
      traced.text ?? traced,
      outcome(() => template.apply(request, options)),
      source,
    );
    for (const { index: at } of traced.text?.matchAll(MARK) ?? []) {
      seen++;
      assert.ok(
        traced.spans.some(({ start, end }) => start <= at && at < end),
        source,
      );
    }
  }
  assert.ok(seen > 300, `only ${seen} marks were printed`);
});

test.run();
