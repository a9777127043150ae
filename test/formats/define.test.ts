import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile, defineFormat, TemplateError } from "../../chat/index.ts";
import { hasReference, PYTHON_NEEDED, startReference } from "../../conformance/python.ts";
import { testIf } from "../support/needs.ts";
import { assistant, SMALL_TABLE, system, TURNS, user } from "./support.ts";

const request = { messages: [system("S"), user("U"), assistant("A")], add_generation_prompt: true };

const AWKWARD = [
  ..."'\"\\\r\n\t\0 é😀\x85\u2028\ufeff\ud800",
  "\r\n",
  "\\n",
  "\\u00",
  "{{ 7*7 }}",
  "-%}",
  "{#",
  "{% raw %}",
];
const awkward = fc.array(fc.constantFrom(...AWKWARD), { maxLength: 4 }).map((parts) => parts.join(""));
const awkwardCases = fc
  .sample(fc.array(awkward, { minLength: 9, maxLength: 9 }), { seed: 8, numRuns: 100 })
  .map(([start, s, sEnd, u, uEnd, a, aEnd, separator, generationPrompt]) => ({
    format: defineFormat({
      start,
      system: { start: s, end: sEnd },
      user: { start: u, end: uEnd },
      assistant: { start: a, end: aEnd },
      separator,
      generationPrompt,
    }),
    text: start + [`${s}S${sEnd}`, `${u}U${uEnd}`, `${a}A${aEnd}`, generationPrompt].join(separator),
  }));

test("a table gives a template, and the same as Jinja", () => {
  const format = defineFormat(SMALL_TABLE);
  assert.is(format.apply(request), "Rules: S\nQ: U\nA: A</s>\nA:");
  assert.is(
    compile(format.toJinja(), { specialTokens: { eos_token: "." } }).apply(request),
    "Rules: S\nQ: U\nA: A.\nA:",
  );
  const prefill = { messages: [user("U"), assistant("So")], continue_final_message: true };
  assert.is(format.apply(prefill), "Q: U\nA: So");
});

test("the options work together", () => {
  const format = defineFormat({ ...SMALL_TABLE, defaultSystem: "'D' ", systemInUser: true, trim: true });
  assert.is(format.apply({ messages: [user("U "), assistant(" A")] }), "Q: Rules: 'D' U\nA: A</s>");
  assert.is(format.apply({ messages: [system("S "), ...TURNS] }), "Q: Rules: S U1\nA: A1</s>\nQ: U2");
  assert.throws(() => format.apply({ messages: [assistant("A")] }), /must follow the system message/);
});

test("delimiters stay text, whatever they hold", () => {
  for (const { format, text } of awkwardCases) assert.is(format.apply(request), text);
});

testIf(hasReference(), PYTHON_NEEDED)("they stay text in Python too", async () => {
  const reference = startReference();
  try {
    for (const { format, text } of awkwardCases) {
      assert.equal(await reference.ask({ template: format.toJinja(), variables: request }), { text });
    }
  } finally {
    reference.close();
  }
});

test("a wrong table is refused with the key at fault", () => {
  const wrong: [unknown, RegExp][] = [
    [undefined, /the table must be an object/],
    [[], /the table must be an object/],
    [{ user: {} }, /assistant must be an object/],
    [{ ...SMALL_TABLE, seperator: "" }, /unknown key "seperator"\. Did you mean "separator"/],
    [{ ...SMALL_TABLE, generation_prompt: "" }, /Did you mean "generationPrompt"/],
    [{ ...SMALL_TABLE, user: "Q: " }, /user must be an object\. Its keys are start, end/],
    [{ ...SMALL_TABLE, user: { prefix: "" } }, /user has an unknown key "prefix"/],
    [{ ...SMALL_TABLE, user: { end: 1 } }, /user\.end must be a string/],
    [{ ...SMALL_TABLE, separator: null }, /separator must be a string/],
    [{ ...SMALL_TABLE, start: [{ token: "range(9)" }] }, /start must be a string/],
    [{ ...SMALL_TABLE, trim: "yes" }, /trim must be true or false/],
    [{ user: {}, assistant: {}, defaultSystem: "" }, /need the key "system"/],
  ];
  for (const [table, reason] of wrong) {
    assert.throws(
      () => defineFormat(table as never),
      (error) => error instanceof TemplateError && reason.test(error.message),
      `${reason}`,
    );
  }
});

test.run();
