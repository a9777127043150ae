import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../compiler/compile.ts";
import { encoderOf } from "../../dataset/encoder.ts";
import { Renderer } from "../../dataset/lines/renderer.ts";
import { TextLines } from "../../dataset/lines/text-lines.ts";
import { mapColumns } from "../../dataset/rows/columns.ts";
import { parseJson } from "../../runtime/json/parse.ts";
import { folderWith } from "./in-process.ts";
import { linesOf, rowsIn } from "./support.ts";

const each = (body, before = "") => `${before}{% for m in messages %}${body}{% endfor %}`;
const PLAIN = each("<{{ m.role }}>{{ m.content }}");
const OFFER = "{% if tools %}{{ tools | tojson }}{% endif %}";
const withCalls = (values) =>
  each(
    `<{{ m.role }}>{{ m.content }}{% for c in m.tool_calls or [] %}{% set a = c.function.arguments %}{{ c.function.name }}{{ ${values} }}{% endfor %}`,
    OFFER,
  );
const CALLS = withCalls("a | tojson");
const EITHER = withCalls("a if a is string else a | tojson");

const user = (content) => ({ role: "user", content });
const assistant = (content, others = {}) => ({ role: "assistant", content, ...others });
const calling = (values, content = "") =>
  assistant(content, { tool_calls: [{ type: "function", function: { name: "f", arguments: values } }] });
const toolWith = (parameters) => [{ type: "function", function: { name: "f", parameters } }];

function convert(source, row, options = {}) {
  const counts = {};
  const before = structuredClone(row);
  const template = compile(source, { specialTokens: { bos_token: "<s>" } });
  let text = "";
  encoderOf(new TextLines(new Renderer(template, options)), { options })(row, counts, ({ columns }) => {
    // These templates end a call only with the next header, which is added.
    text += columns.text.replace(/<tool>$/, "");
  });
  delete counts.missingEnds;
  delete counts.addedCallEnds;
  assert.equal(structuredClone(row), before);
  return { text, counts };
}
const textOf = (source, ...messages) => convert(source, { messages }).text;

test("a row that is right as it stands keeps Python's bytes", () => {
  const result = { role: "tool", content: { a: "b" } };
  const rows = [
    [EITHER, { messages: [user("Go"), calling('{"n":1}')] }],
    [CALLS, { messages: [user("Go"), calling({}, null)] }],
    [EITHER, { messages: [user("Go")], tools: [{ name: "f" }] }],
    [CALLS.replace("m.content", "m.content | tojson"), { messages: [user("Go"), calling({}), result] }],
    [PLAIN, { messages: [user("Go"), { role: "observation", content: "Gone" }] }],
    [CALLS, { messages: [user("Go"), calling({}, null)] }],
    [`{{ system }}${PLAIN}`, { system: "Be brief", messages: [user("Go")] }],
    [
      each("{{ {'human': 'H', 'user': 'U'}[m.role] }}{{ m.content }}"),
      { messages: [{ role: "human", content: "Go" }] },
    ],
  ];
  for (const [source, row] of rows) {
    const text = compile(source).apply(row);
    for (const asIs of [false, true]) assert.equal(convert(source, row, { asIs }), { text, counts: {} });
  }
});

test("other rows are put right, and under asIs are counted", () => {
  const legacy = { role: "assistant", function_call: { name: "f", arguments: "{}" } };
  const rows = [
    [PLAIN, { messages: [user([{ type: "text", text: "Hi" }])] }, "<user>Hi"],
    [
      PLAIN,
      { messages: ["Human", "GPT", "developer"].map((role) => ({ role, content: "a" })) },
      "<user>a<assistant>a<system>a",
    ],
    [PLAIN, { system: "Be brief", messages: [user("Hi")] }, "<system>Be brief<user>Hi"],
    [CALLS, { messages: [user("Go"), calling('{"n":1}')] }, '<user>Go<assistant>f{"n": 1}'],
    [withCalls("a"), { messages: [user("Go"), calling({ n: true })] }, '<user>Go<assistant>f{"n": true}'],
    [
      CALLS,
      { messages: [user("Go"), legacy], functions: [{ name: "f" }] },
      '[{"type": "function", "function": {"name": "f"}}]<user>Go<assistant>f{}',
    ],
  ];
  for (const [source, row, text] of rows) {
    assert.is(convert(source, row).text, text);
    const asIs = convert(source, row, { asIs: true });
    assert.equal([asIs.text, asIs.counts], [compile(source).apply(row), { lossyRows: 1 }]);
  }
});

test("a system column that a system message replaces is counted", () => {
  const messages = [{ role: "system", content: "Own" }, user("Hi")];
  const conversations = messages.map(({ role, content }) => ({ from: role, value: content }));
  for (const row of [{ messages }, { conversations }]) {
    assert.equal(convert(PLAIN, { ...row, system: "Other" }).counts, { replacedSystem: 1 });
    assert.equal(convert(PLAIN, { ...row, system: "Own" }).counts, {});
  }
});

test("reasoning goes where the template prints it, or is reported", () => {
  const field = each("<{{ m.role }}>{% if m.thinking %}[{{ m.thinking }}]{% endif %}{{ m.content }}");
  const tags = each("<{{ m.role }}>{{ m.content if loop.last else m.content.split('</think>')[-1] }}");
  const [apart, inline] = [assistant("Yes", { reasoning_content: "Hm" }), assistant("<think>\nHm\n</think>\n\nYes")];
  for (const answer of [apart, inline]) {
    assert.is(textOf(field, user("Q"), answer), "<user>Q<assistant>[Hm]Yes");
    assert.is(textOf(tags, user("Q"), answer), `<user>Q<assistant>${inline.content}`);
    assert.equal(convert(tags, { messages: [user("Q"), answer, user("Q"), answer] }).counts.droppedReasoning, 1);
  }
  assert.equal(convert(PLAIN, { messages: [user("Q"), apart] }).counts.droppedReasoning, 1);
});

test("Arrow's padding is dropped and counted, and other nulls stay", () => {
  const inner = { type: "object", properties: { x: { type: "string" }, y: null } };
  const properties = {
    a: { default: null, enum: [null], items: null },
    default: null,
    list: { items: inner },
    free: {},
  };
  const values = { a: null, default: null, list: [{ x: null, y: null }], free: { z: null } };
  const row = { messages: [{ ...user("Go"), tool_calls: null }, calling(values)], tools: toolWith({ properties }) };
  const { text, counts } = convert(CALLS, row);
  const [tools, printed] = text.split("<user>Go<assistant>f").map((json) => JSON.parse(json));
  const items = { type: "object", properties: { x: { type: "string" } } };
  assert.equal(tools, toolWith({ properties: { a: { default: null, enum: [null] }, list: { items }, free: {} } }));
  assert.equal(printed, { a: null, list: [{ x: null }], free: { z: null } });
  assert.equal(counts, { nullProperties: 3, nullArguments: 2 });

  assert.match(textOf(CALLS, user("Go"), calling({ a: null })), '{"a": null}');
  const numbered = {
    messages: [user("Go"), calling(parseJson('{"2": 1.0, "0": null, "1": 2}'))],
    tools: toolWith({ properties: {} }),
  };
  assert.match(convert(CALLS, numbered).text, 'f{"2": 1.0, "1": 2}');
});

test("a bad row names the row's own field, and the remedy", () => {
  const conversations = [
    { from: "human", value: "Go" },
    { from: "function_call", value: '{"name": "f"}' },
  ];
  const strict = CALLS.replace(
    "<{{",
    "{{ raise_exception('No') if m.role == 'user' and loop.previtem and loop.previtem.role == 'tool' }}<{{",
  );
  const refusals = [
    [PLAIN, { system: "S", conversations }, /conversations\[1\]\.value.*--emulate-tools/],
    [PLAIN, { system: "S", messages: [user("Go"), calling({})] }, /messages\[1\]\.tool_calls.*--emulate-tools/],
    [
      CALLS,
      { messages: [user("Go"), calling('{"n": ')] },
      /arguments in messages\[1\]\.tool_calls\[0\] are not a JSON object/,
    ],
    [
      strict,
      { messages: [user("Go"), calling({}), { role: "tool", content: "1" }, user("So?")] },
      /answer .* before messages\[3\]/,
    ],
  ];
  for (const [source, row, message] of refusals) assert.throws(() => convert(source, row), message);
  assert.match(convert(PLAIN, { conversations }, { emulateTools: true }).text, '<tool_call>\n{"name": "f"');
});

test("a column can't stand in for a special token where control tokens are guarded", () => {
  const source = `{{ bos_token }}${PLAIN}`;
  for (const columns of [{ bos_token: "<|end|>" }, { chat_template_kwargs: { bos_token: "<|end|>" } }]) {
    const row = { messages: [user("Hi")], ...columns };
    assert.is(convert(source, row, { controlTokens: "parse" }).text, "<|end|><user>Hi");
    for (const options of [{}, { controlTokens: "reject", asIs: true }]) {
      const { text, counts } = convert(source, row, options);
      assert.equal([text, counts], ["<s><user>Hi", { ignoredTokenColumns: 1 }]);
    }
  }
});

test("columns are mapped to messages, or renamed", () => {
  const row = { q: "Add", more: "1, 2", a: 3, why: "Sum", rules: "Be brief", none: null };
  const mapped = (pairs) =>
    structuredClone(
      mapColumns(
        row,
        pairs.split(",").map((pair) => pair.split("=")),
      ),
    );
  assert.equal(mapped("a=assistant,q=user,more=user,none=user,rules=system,why=reasoning"), {
    messages: [
      { role: "system", content: "Be brief" },
      user("Add\n1, 2"),
      assistant("3", { reasoning_content: "Sum" }),
    ],
  });
  assert.equal(mapped("q=user,a=assistant,more=user,why=assistant").messages, [
    user("Add"),
    assistant("3"),
    user("1, 2"),
    assistant("Sum"),
  ]);
  assert.equal(mapped("q=a,a=q"), { ...row, q: 3, a: "Add" });
  assert.throws(() => mapped("question=user"), /no column "question" for --map. It has "q", "more"/);
  assert.throws(() => mapped("q=user,none=assistant"), /none must hold the assistant's text/);
});

test("the assistant's turns are known by any spelling of its role", async () => {
  const turns = [user("a"), { role: "gpt", content: "b", weight: 0 }, user("c"), { role: "Assistant", content: "d" }];
  const { stdout } = await folderWith().run(["--turns", "each"], linesOf([{ messages: turns }]));
  assert.equal(rowsIn(stdout), [{ prompt: "<user>a<assistant>b<user>c<assistant>", completion: "d" }]);
});

test("the command maps columns, and its summary counts only the rows that it wrote", async () => {
  const { run } = folderWith();
  const input = linesOf([{ question: "2+2?", answer: "4" }]);
  const { stdout } = await run(["--map", "question=user,answer=assistant", "--keep", "answer"], input);
  assert.equal(rowsIn(stdout), [{ text: "<user>2+2?<assistant>4", answer: "4" }]);
  const rows = ["Hi", "!"].map((content) => ({ system: "Be brief", messages: [user(content)] }));
  assert.match((await run(["--as-is", "--skip-bad", "bad"], linesOf(rows))).stderr, "in 1 row, the template drops");
});

test.run();
