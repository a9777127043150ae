import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { BUILT_IN } from "../../chat/formats/built-in.ts";
import { grammarOf } from "../../chat/formats/grammar.ts";
import { readChat } from "../../chat/formats/read.ts";
import { checkTable } from "../../chat/formats/table.ts";
import { defineFormat, formats, TemplateError } from "../../chat/index.ts";
import { assistant, SMALL_TABLE, system, TURNS, user } from "./support.ts";

const grammarFor = (table) => grammarOf(checkTable(table, "table"), "table");
const read = (table, text) => readChat(text, grammarFor(table), "It");

/** Chats whose contents are made of these parts, with a word at each edge if `trimmed`. */
function chats(parts, trimmed = false) {
  const inner = fc.array(fc.constantFrom(...parts), { maxLength: 3 }).map((some) => some.join(""));
  const content = trimmed ? inner.map((text) => `a${text}z`) : inner;
  const turns = fc.array(content, { minLength: 1, maxLength: 4 });
  return fc.tuple(fc.option(content.filter(Boolean)), turns, fc.boolean()).map(([instruction, contents, prompt]) => ({
    messages: [
      ...(instruction === null ? [] : [system(instruction)]),
      ...contents.map((text, index) => (index % 2 ? assistant : user)(text)),
    ],
    ...(prompt && { add_generation_prompt: true }),
  }));
}

/** The chat, its text and its reading. There is no reading if the reader reports the text, or the format refuses. */
function roundTrip(table, format, chat) {
  const grammar = grammarFor(table);
  try {
    const text = format.apply(chat);
    return { text, reading: readChat(text, grammar, "It") };
  } catch (error) {
    assert.ok(error instanceof TemplateError || /^It is ambiguous/.test((error as Error).message), error as Error);
    return {};
  }
}

test("a chat reads back as itself or is reported, unless a message spells out a whole turn", () => {
  for (const [name, table] of Object.entries(BUILT_IN)) {
    const { markers } = grammarFor(table);
    const halves = markers.flatMap((marker) => [marker.slice(0, 4), marker.slice(4)]);
    const parts = ["x", "y", " ", "\n", "\r\n", "é😀", ...halves, ...markers];
    let same = 0;
    for (const chat of fc.sample(chats(parts, table.trim), { seed: 8, numRuns: 1500 })) {
      const { text, reading } = roundTrip(table, formats[name], chat);
      if (!reading) continue;
      const [first, second, ...rest] = chat.messages;
      const folds = name === "mistral" && first.role === "system";
      const expected = folds ? [user(`${first.content}\n\n${second.content}`), ...rest] : chat.messages;
      if (isDeepStrictEqual(reading.messages, expected)) same++;
      else {
        // Then two chats have the very same text, and no reader could tell which was meant.
        assert.is(formats[name].apply(reading), text);
        assert.ok(
          chat.messages.some(({ content }) => markers.some((marker) => content.includes(marker))),
          text,
        );
      }
    }
    assert.ok(same > 80, `${name} read only ${same} chats`);
  }
});

test("with any table, a chat that holds no delimiter is never read as another", () => {
  const delimiter = fc
    .array(fc.constantFrom("#", "#", "<", ">", " ", "\n"), { maxLength: 3 })
    .map((all) => all.join(""));
  const turn = fc.record({ start: delimiter, end: delimiter });
  const flags = { alternate: fc.boolean(), systemInUser: fc.boolean() };
  const tables = fc.record({ system: turn, user: turn, assistant: turn, separator: delimiter, ...flags });
  const samples = fc.sample(chats(["x", "#", "<", " ", "\n"]), { seed: 8, numRuns: 60 });
  let same = 0;
  for (const table of fc.sample(tables, { seed: 8, numRuns: 150 })) {
    let markers: string[];
    try {
      markers = grammarFor(table).markers;
    } catch (error) {
      assert.match((error as Error).message, "can't be read back");
      continue;
    }
    const format = defineFormat(table);
    for (const chat of samples) {
      if (chat.messages.some(({ content }) => markers.some((marker) => content.includes(marker)))) continue;
      const { reading } = roundTrip(table, format, chat);
      if (!reading) continue;
      assert.equal(reading.messages, chat.messages, JSON.stringify(table));
      same++;
    }
  }
  assert.ok(same > 300, `only ${same} chats were read`);
});

test("plain chats read back in every format, with the generation prompt and without the default system message", () => {
  for (const [name, table] of Object.entries(BUILT_IN)) {
    const messages = [user("Two\n\nparts"), assistant("1 < 2"), user("More"), assistant("Done")];
    assert.equal(read(table, formats[name].apply({ messages })), { messages });
    const instructed = { messages: [system("Be brief."), ...messages] };
    if (name !== "mistral") assert.equal(read(table, formats[name].apply(instructed)), instructed);
  }
  assert.equal(read(BUILT_IN.alpaca, formats.alpaca.apply({ messages: [system(""), user("U")] })).messages, [
    system(""),
    user("U"),
  ]);
  const prompted = { messages: TURNS, add_generation_prompt: true };
  assert.equal(read(BUILT_IN.chatml, formats.chatml.apply(prompted)), prompted);
  assert.equal(read(SMALL_TABLE, "Q: U1\nA: A1</s>\nQ: U2\nA:"), prompted);
});

test("the first token and the last whitespace may be missing", () => {
  assert.equal(read(BUILT_IN.chatml, "<|im_start|>user\nU<|im_end|>").messages, [user("U")]);
  assert.equal(read(BUILT_IN.llama2, "[INST] U [/INST] A </s>\n").messages, [user("U"), assistant("A")]);
});

test("text that is ambiguous or doesn't fit is reported with its place", () => {
  const { chatml, baichuan2, vicuna, zephyr } = BUILT_IN;
  const turn = "<|im_start|>user\nU<|im_end|>\n";
  const reports: [object, string, RegExp][] = [
    [chatml, "", /doesn't fit the format: it must start with "<\|im_start\|>system\\n" or/],
    [chatml, `${turn}<|im_start|>assistant\nCut`, /the assistant message at character 52 is not followed by/],
    [chatml, `${turn}<|im_start|>tool\nT<|im_end|>\n`, /ambiguous: "<\|im_end\|>" at character 19 is either part/],
    [zephyr, "<|user|>\n<s>struck</s></s>\n", /ambiguous: "<\/s>"/],
    [vicuna, "S USER: Who is USER: 7? ASSISTANT: A</s>", /ambiguous: "USER:"/],
    [vicuna, "<s>S USER: U ASSISTANT: A</s>", /ambiguous: "<s>"/],
    [baichuan2, turn, /doesn't fit/],
    [baichuan2, "<reserved_106>U<reserved_107>", /more than one chat/],
    [{ user: { end: "\n" }, assistant: { end: "\n" }, alternate: true }, "a\nb\n", /more than one chat/],
  ];
  for (const [table, text, report] of reports) assert.throws(() => read(table, text), report);
});

test("long texts are read in one pass, however many ways there are to cut them", () => {
  const many = 100_000;
  assert.is(read(BUILT_IN.mistral, `<s>${"[INST] U [/INST]A</s>".repeat(many)}`).messages.length, 2 * many);
  assert.throws(() => read({ user: { end: "\n" }, assistant: { end: "\n" } }, "\n".repeat(many)), /ambiguous/);
});

test.run();
