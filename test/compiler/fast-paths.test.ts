// The edges of what the compiler does only for speed.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { aheadOfTime, errorOf, inMemory } from "../support/backends.ts";

function assertPrints(source, variables, expected) {
  for (const template of inMemory(source)) assert.is(template.render(variables), expected, source);
}

test("a turn's ending comes in its place, whatever follows it", () => {
  const messages = ["system", "user", "assistant", "tool", "critic"].map((role) => ({ role }));
  const long = "x".repeat(200);
  for (const [body, expected] of [
    ["<{{ m.role }}>;", "<system>;<user>;<assistant>;<tool>;<critic>;"],
    ["{{ m.role }}:{{ loop.index }};", "system:1;user:2;assistant:3;tool:4;critic:5;"],
    ["{{ loop.index }};", "1;2;3;4;5;"],
    [";{% if loop.first %};{% endif %}", ";;;;;;"],
    ["{% if loop.index == 2 %}{% continue %}{% endif %}{{ loop.index }};", "1;3;4;5;"],
    ["{{ loop.index }};{% if loop.index == 2 %}{% break %}{% endif %}", "1;2;"],
    ["{% set inner %}{{ loop.index }};{% endset %}{{ inner|length }};", "2;2;2;2;2;"],
    [`${long}{{ m.name }};`, `${long};`.repeat(5)],
  ]) {
    for (const [end, printed] of Object.entries({ "": "", ".": ".", "{{ last }}": "!" })) {
      const source = `{% for m in messages %}${body}{% endfor %}${end}`;
      assertPrints(source, { messages, last: "!" }, expected + printed);
      assertPrints(source, { messages: [], last: "!" }, printed);
    }
  }
});

test("a loop over a tail sees only the tail", () => {
  const loop = (start) =>
    `{% for x in items[${start}:] %}{{ loop.previtem }}{{ x }}{{ loop.nextitem }}/{{ loop.length }} {% endfor %}`;
  for (const items of [["a", "b", "c"], "abc"]) {
    for (const start of [1, -2]) assertPrints(loop(start), { items }, "bc/2 bc/2 ");
    for (const start of [3, 4]) assertPrints(loop(start), { items }, "");
  }
  assertPrints("{{ (1, 2, 3)[1:] }} {{ [1, 2, 3][1:] }} {{ [1][2:] }}", {}, "(2, 3) [2, 3] []");
  for (const template of inMemory(loop(1))) assert.match(errorOf(() => template.render({})).message, "Can't slice");
});

test("a default that is not needed is still evaluated", () => {
  for (const template of inMemory("{{ 1|default(absent.x) }}"))
    assert.is(errorOf(() => template.render({})).kind, "runtime");
});

test("a module blames the same place as a template in memory", async () => {
  const source = "{% for m in messages %}\n{{ m.role }}\n{{ m.content + 'x' }}{% endfor %}";
  const reportOf = (template) => errorOf(() => template.apply({ messages: [{ role: "user" }] })).report;
  const report = reportOf(await aheadOfTime(source, {}, { minify: true }));
  assert.match(report, "chat.jinja:3:4");
  assert.is(report, reportOf(inMemory(source)[0]));
});

test.run();
