import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { convertBatch } from "../../dataset/convert.ts";
import { loadEncoder } from "../../dataset/encoder.ts";
import { loadTokenizer } from "../../inference/index.ts";
import { root } from "../support/needs.ts";
import { chatc, folderWith } from "./in-process.ts";
import { linesOf, rowsIn } from "./support.ts";

const MODEL = join(root, "test/fixtures/models/smollm2");
const tokenizer = await loadTokenizer(MODEL);

const turnsWith = (body, prompt = "") =>
  `{% for m in messages %}<|turn|>{{ m.role }}\n${body}{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n${prompt}{% endif %}`;
const CLOSED = turnsWith("{{ m.content }}<|end|>\n");
const OPEN = turnsWith("{{ m.content }}");
const FORGETFUL = turnsWith(
  "{% if loop.last and m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content }}<|end|>\n",
);

const user = (content) => ({ role: "user", content });
const assistant = (content, others = {}) => ({ role: "assistant", content, ...others });
const PROMPT = "<|turn|>user\nQ<|end|>\n<|turn|>assistant\n";
const PAIR = { prompt: PROMPT, chosen: "yes<|end|>\n", rejected: "no<|end|>\n" };
const WEIGHTED = { messages: [user("Q"), assistant("bad", { weight: 0 }), user("R"), assistant("good")] };

/** As in a worker, one encoder takes all the rows that have the same settings. */
const encoders = new Map();

/** What a worker makes of one row. */
async function convert(row, flags = {}, source = CLOSED, specialTokens: object = { eos_token: "<|end|>" }) {
  const definition = { sources: [{ name: "default", file: "t.jinja", source }], specialTokens };
  const options = { input: "-", output: "-", ...flags };
  const conversion = { source: MODEL, definition, options };
  const key = JSON.stringify(conversion);
  if (!encoders.has(key)) encoders.set(key, loadEncoder(conversion));
  const bytes = new TextEncoder().encode(JSON.stringify(row));
  const batch = convertBatch({ bytes, spans: [0, bytes.length, 1] }, await encoders.get(key), conversion);
  const rows = rowsIn(new TextDecoder().decode(batch.bytes));
  const { comparedIds, otherAutoIds, ...counts } = batch.counts;
  return { rows, row: rows[0], counts, error: batch.badRows[0]?.cause ?? "" };
}

const masked = { tokenize: true, mask: true };
const trainedIn = ({ input_ids, assistant_masks }) =>
  tokenizer.decode(input_ids.filter((_, at) => assistant_masks[at]));

test("each way to write a preference gives the same row", async () => {
  const [chosen, rejected] = [[assistant("yes")], [assistant("no")]];
  const whole = { chosen: [user("Q"), ...chosen], rejected: [user("Q"), ...rejected] };
  const gpt = (value) => ({ from: "gpt", value });
  const conversations = [{ from: "human", value: "Q" }];
  for (const row of [
    { prompt: [user("Q")], chosen, rejected },
    { prompt: "Q", chosen: "yes", rejected: "no" },
    { prompt: "Q", chosen, rejected, completion: null },
    { prompt: JSON.stringify([user("Q")]), chosen: JSON.stringify(chosen), rejected: JSON.stringify(rejected) },
    whole,
    { prompt: "Q", ...whole },
    { conversations, chosen: gpt("yes"), rejected: gpt("no") },
    { conversations, chosen: "yes", rejected: "no" },
    { messages: [user("Q")], chosen: chosen[0], rejected: rejected[0] },
    { instruction: "Q", input: "", chosen: "yes", rejected: "no" },
  ]) {
    assert.equal(await convert(row), { rows: [PAIR], row: PAIR, counts: {}, error: "" }, JSON.stringify(row));
  }
  const plain = await convert({ chosen: "Q blue", rejected: "Q black" });
  assert.equal(plain.row, { prompt: PROMPT, chosen: " blue<|end|>\n", rejected: " black<|end|>\n" });
  assert.equal((await convert({ ...whole, rejected: whole.chosen })).row, { ...PAIR, rejected: PAIR.chosen });
  assert.equal((await convert({ prompt: "Other", ...whole })).counts, { unusedPrompts: 1 });
});

test("a completion keeps its label, and text that looks like a list stays text", async () => {
  const row = { prompt: "Q", completion: "[1]" };
  const expected = { prompt: PROMPT, completion: "[1]<|end|>\n" };
  assert.equal((await convert(row)).row, expected);
  for (const label of [false, 0, "False"])
    assert.equal((await convert({ ...row, label }, { keep: ["label"] })).row, { ...expected, label: false });
});

test("a chat that is already answered stays a chat, and the other answers are counted", async () => {
  const messages = [user("Q"), assistant("yes")];
  const row = { prompt: "Q", messages, chosen: messages, rejected: [user("Q"), assistant("no")] };
  const text = PROMPT + PAIR.chosen;
  const { rows, counts } = await convert(row);
  assert.equal([rows, counts], [[{ text }], { unusedAnswers: 1 }]);
  assert.equal((await convert(row, { column: "chosen" })).row, { text });
  assert.equal((await convert(row, { column: "prompt" })).row, PAIR);
});

test("a row with a broken column says what is wrong", async () => {
  for (const [row, reason, flags] of [
    [{ prompt: "Q", chosen: "yes" }, "rejected must be text or a list of messages, but is missing"],
    [{ prompt: "Q", completion: [] }, "completion is empty"],
    [{ prompt: "Q", completion: [user("R")] }, "completion must start with the assistant's turn"],
    [{ prompt: "Q", completion: "A", label: "maths" }, "label must be true or false"],
    [{ chosen: "yes", rejected: "no" }, "The row has no prompt"],
    [{ chosen: [assistant("yes")], rejected: [assistant("no")] }, "The row has no prompt"],
    [{ prompt: "Q", completion: [assistant("A", { weight: 0 })] }, "completion[0] has weight 0"],
    [{ prompt: "Q", completion: "A" }, `--keep can't take "prompt"`, { keep: ["prompt"] }],
    [{ messages: [user("Q")] }, "--turns last finds no answer", { turns: "last" }],
  ] as const) {
    assert.match((await convert(row, flags)).error, reason);
  }
});

test("a generation prompt that opens reasoning is followed by its end, or under --as-is split as TRL does", async () => {
  const source = turnsWith("{{ m.content }}<|end|>\n", "<think>");
  const row = { prompt: "Q", completion: "yes" };
  const completion = "</think>\n\nyes<|end|>";
  assert.equal((await convert(row, {}, source)).row, { prompt: `${PROMPT}<think>`, completion: `${completion}\n` });
  const chat = { messages: [user("Q"), assistant("yes", { reasoning_content: "Hm" })] };
  assert.is(trainedIn((await convert(chat, { turns: "each", ...masked }, source)).row), `\nHm\n${completion}`);
  const whole = await convert({ messages: [user("Q"), assistant("yes")] }, {}, source);
  assert.equal([whole.row.text, whole.counts], [PROMPT + PAIR.chosen, { unservedRows: 1 }]);
  const { rows, counts } = await convert(row, { asIs: true }, source);
  assert.equal([rows, counts], [[{ prompt: PROMPT, completion: PAIR.chosen }], { shortenedPrompts: 1 }]);
});

test("a system message that prints only before the user's last is in the prompt as it is served", async () => {
  const source = `{% for m in messages if m.role != "system" %}{% if m.role == "user" %}[INST]
{%- if loop.last and messages[0].role == "system" %}{{ messages[0].content }}: {% endif %}{{ m.content }}[/INST]
{%- else %}{{ m.content }}</s>{% endif %}{% endfor %}`;
  const { row } = await convert({ prompt: [{ role: "system", content: "S" }, user("Q")], completion: "A" }, {}, source);
  assert.equal(row, { prompt: "[INST]S: Q[/INST]", completion: "A</s>" });
});

test("tokenized answers continue their prompt's tokens, and a token across the two goes to the answer", async () => {
  // The vocabulary has one token for "er".
  const source = "{% for m in messages %}{{ m.content }}{% if m.role != 'user' %}<|end|>{% endif %}{% endfor %}";
  const idsOf = (answer) => tokenizer.encoder.encode(`use${answer}<|end|>`);
  const { row } = await convert({ prompt: "use", chosen: "r", rejected: "x" }, { tokenize: true }, source);
  assert.equal(Object.keys(row), ["prompt_ids", "chosen_ids", "rejected_ids"]);
  assert.is(tokenizer.decode(row.prompt_ids), "us");
  assert.equal([...row.prompt_ids, ...row.chosen_ids], idsOf("r"));
  assert.equal([...row.prompt_ids, ...row.rejected_ids], idsOf("x"));

  const sft = (await convert({ prompt: "Q", completion: "yes" }, { tokenize: true })).row;
  assert.equal(sft.input_ids, tokenizer.encode({ messages: [user("Q"), assistant("yes")] }).ids);
  assert.is(tokenizer.decode(sft.input_ids.filter((_, at) => sft.completion_mask[at])), PAIR.chosen);
  assert.equal(
    sft.labels,
    sft.input_ids.map((id, at) => (sft.completion_mask[at] ? id : -100)),
  );
});

test("a control token in a prompt is escaped without moving the split", async () => {
  const flags = { tokenize: true, controlTokens: "escape" };
  const { row } = await convert({ prompt: "<|end|>", completion: "yes", label: true }, flags);
  const request = { messages: [user("<|end|>")], add_generation_prompt: true };
  assert.equal(row.prompt_ids, tokenizer.encode(request, { controlTokens: "escape" }).ids);
  assert.equal([tokenizer.decode(row.completion_ids), row.label], [PAIR.chosen, true]);
});

test("--turns each trains the reasoning that the whole chat drops", async () => {
  const thought = (text) => assistant(text, { reasoning_content: `why ${text}` });
  const row = { messages: [user("Q"), thought("a"), user("R"), thought("b"), user("Bye")] };
  const expected = ["<think>why a</think>a<|end|>", "<think>why b</think>b<|end|>"];
  const each = await convert(row, { turns: "each" }, FORGETFUL);
  assert.equal(each.rows, [
    { prompt: PROMPT, completion: `${expected[0]}\n` },
    { prompt: `${PROMPT}a<|end|>\n${PROMPT.replace("Q", "R")}`, completion: `${expected[1]}\n` },
  ]);
  assert.equal(each.counts, { trailingMessages: 1 });
  assert.equal((await convert(row, { turns: "each", ...masked }, FORGETFUL)).rows.map(trainedIn), expected);
  assert.equal((await convert(row, { turns: "last", tokenize: true }, FORGETFUL)).rows.map(trainedIn), [expected[1]]);
  const all = await convert({ messages: row.messages.slice(0, 4) }, {}, FORGETFUL);
  assert.equal(all.counts, { droppedReasoning: 1, earlierReasoning: 1 });
});

test("a turn of weight 0 is masked out, and refused where there is no mask", async () => {
  const tagged = turnsWith(
    "{% if m.role == 'user' %}{{ m.content }}<|end|>{% else %}{% generation %}{{ m.content }}<|end|>{% endgeneration %}{% endif %}",
  );
  const empty = { messages: WEIGHTED.messages.with(1, assistant("", { weight: 0 })) };
  for (const source of [CLOSED, tagged]) {
    for (const row of [WEIGHTED, empty]) assert.is(trainedIn((await convert(row, masked, source)).row), "good<|end|>");
  }
  assert.is((await convert(WEIGHTED, { turns: "each" })).rows.length, 1);
  for (const flags of [{}, { tokenize: true }])
    assert.match((await convert(WEIGHTED, flags)).error, "messages[1] has weight 0");
  assert.equal((await convert(WEIGHTED, { asIs: true })).counts, { ignoredWeights: 1 });
});

test("a turn of weight 0 stays untrained where the template takes one call at a time", async () => {
  const source = turnsWith(
    "{% if m.tool_calls %}{{ m.tool_calls[0].function | tojson }}{% else %}{{ m.content }}{% endif %}<|end|>\n",
  );
  const tool_calls = ["a", "b"].map((id) => ({ id, type: "function", function: { name: `f${id}`, arguments: {} } }));
  const results = tool_calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "done" }));
  const messages = [user("Q"), assistant("First", { tool_calls, weight: 0 }), ...results, assistant("good")];
  assert.is(trainedIn((await convert({ messages }, masked, source)).row), "good<|end|>");
});

test("a last turn with no end token gets the model's, which is trained", async () => {
  const row = { messages: [user("Q"), assistant("yes")] };
  const bare = "<|turn|>user\nQ<|turn|>assistant\nyes";
  const outcome = async (...rest: Parameters<typeof convert>) => {
    const { row, counts } = await convert(...rest);
    return [row.text, counts];
  };
  assert.equal(await outcome(row, {}, OPEN), [`${bare}<|end|>`, { addedEnds: 1 }]);
  assert.equal(await outcome(row, { asIs: true }, OPEN), [bare, { missingEnds: 1 }]);
  assert.equal(await outcome(row, {}, OPEN, {}), [bare, { missingEnds: 1 }]);
  assert.equal(await outcome({ messages: [user("Q")] }, {}, OPEN), ["<|turn|>user\nQ", {}]);
  assert.is(trainedIn((await convert(row, masked, OPEN)).row), "yes<|end|>");
  const pair = await convert({ prompt: "Q", chosen: "yes", rejected: "no" }, {}, OPEN);
  assert.equal([pair.row.chosen, pair.row.rejected, pair.counts], ["yes<|end|>", "no<|end|>", { addedEnds: 1 }]);
});

test("long rows are cut and counted, or dropped", async () => {
  const messages = [user("Q"), assistant("yes")];
  const { length } = tokenizer.encode({ messages }).ids;
  for (const row of [{ messages }, { prompt: "Q", completion: "yes" }, { prompt: "Q", chosen: "yes", rejected: "" }]) {
    for (const mask of [false, true]) {
      const cutBy = (excess, dropLong = false) =>
        convert(row, { tokenize: true, mask, maxLength: length - excess, dropLong });
      assert.equal((await cutBy(0, true)).counts, {});
      assert.equal((await cutBy(1)).counts, { cutRows: 1 });
      assert.equal((await cutBy(2)).counts, { cutRows: 1, cutEnds: 1 });
      assert.equal(await cutBy(1, true), { rows: [], row: undefined, counts: { droppedLong: 1 }, error: "" });
      if (mask) assert.match((await cutBy(length - 2)).error, "in the first 2. To drop such rows, add --drop-long");
    }
  }
});

test("transcripts, Anthropic's blocks and lone prompts are read", async () => {
  const transcript = (answer) => `\n\nHuman: Q\n\nAssistant:${answer}`;
  assert.equal((await convert({ chosen: transcript(" yes"), rejected: transcript(" no") })).row, PAIR);
  assert.equal((await convert({ prompt: transcript(""), chosen: " yes", rejected: " no" })).row, PAIR);
  assert.equal((await convert({ text: transcript(" yes") })).row, { text: PROMPT + PAIR.chosen });
  assert.match((await convert({ text: transcript("") })).error, "The answer in text[1] is empty");

  for (const prompt of ["Q", [user("Q")], transcript("")])
    assert.equal((await convert({ prompt })).row, { prompt: PROMPT });
  assert.is(tokenizer.decode((await convert({ prompt: "Q" }, { tokenize: true })).row.prompt_ids), PROMPT);
  assert.match((await convert({ prompt: "Q", response: "A" })).error, "--map response=completion");

  const anthropic = {
    system: [{ type: "text", text: "Be brief" }],
    tools: [{ name: "look", input_schema: { type: "object", properties: { port: { type: "string" } } } }],
    messages: [
      user("Q"),
      assistant([{ type: "tool_use", id: "a", name: "look", input: { port: "Oban" } }]),
      user([{ type: "tool_result", tool_use_id: "a", content: "Noon" }]),
      assistant([{ type: "text", text: "At noon" }]),
    ],
  };
  const { rows } = await convert(anthropic, { turns: "each", emulateTools: true, controlTokens: "parse" });
  assert.match(rows[0].prompt, /Be brief.*"port"/s);
  assert.match(rows[0].completion, '{"port": "Oban"}');
  assert.equal([rows[1].prompt.includes("Noon"), rows[1].completion], [true, "At noon<|end|>\n"]);
});

test("columns set variables over --var, but a text is no switch and a picture is not dropped", async () => {
  const source = `{{ "Think. " if thinking }}${CLOSED}`;
  const messages = [user("Q"), assistant("yes")];
  const thinks = async (columns, flags?) =>
    (await convert({ messages, ...columns }, flags, source)).row.text.startsWith("Think");
  const on = { var: { thinking: true } };
  const outcomes = [thinks({}, on), thinks({ thinking: null }, on), thinks({ thinking: false }, on)];
  assert.equal(await Promise.all(outcomes), [true, true, false]);
  const row = { messages, thinking: "It is plain." };
  assert.equal([await thinks(row), (await convert(row, {}, source)).counts], [false, { unusedReasoning: 1 }]);
  const mapped = await convert(row, { map: [["thinking", "reasoning"]] }, FORGETFUL);
  assert.match(mapped.row.text, "<think>It is plain.</think>yes");
  assert.match((await convert({ messages, image: { path: "a.png" } })).error, "the column image");
  assert.is((await convert({ messages, images: [] })).error, "");
  assert.equal((await convert({ messages: [{ ...user("Q"), name: "Ann" }] })).counts, { unreadFields: 1 });
});

test("the command takes --var and --labels, and groups bad rows by cause", async () => {
  const good = { messages: [user("Q"), assistant("yes")] };
  const empty = (...before) => ({ messages: [...before, user("Q"), assistant("")] });
  const { run } = folderWith({ "t.jinja": `{{ "On" if flag is true }}{{ word }}${CLOSED}` });
  const flags = ["--tokenizer", MODEL, "--labels", "--var", "flag=True", "--var", "word=a=b", "--skip-bad", "bad"];
  const { stdout, stderr } = await run(flags, linesOf([good, empty(), 7, empty(...good.messages)]));
  const [{ input_ids, labels }] = rowsIn(stdout);
  assert.match(tokenizer.decode(input_ids), /^Ona=b</);
  assert.equal([labels.length, tokenizer.decode(labels.filter((id) => id !== -100))], [input_ids.length, "yes<|end|>"]);
  assert.match(stderr, / {2}2 rows: The answer in messages\[…\] is empty.*\n {2}1 row: A row must be an object/);
});

test("--show prints the first rows in place of the output, or beside a file", async () => {
  const expected = String.raw`Row 1
untrained │ <|turn|>user↵
untrained │ Q<|end|>↵
untrained │ <|turn|>assistant↵
trained   │ a b \u{1b}<|end|>
untrained │ ↵

`;
  const rows = linesOf(["a b \x1b", "c"].map((text) => ({ messages: [user("Q"), assistant(text)] })));
  const { cwd } = folderWith();
  const show = (input, ...flags) => chatc(["dataset", MODEL, "--mask", "--show", "1", ...flags], { cwd, input });
  const alone = await show(`${rows}not JSON\n`);
  assert.equal([alone.status, alone.stdout], [0, expected]);
  assert.match(alone.stderr, "Showed 1 row.");
  const beside = await show(rows, "-o", "out.jsonl");
  assert.equal([beside.status, beside.stdout], [0, expected]);
  assert.match(beside.stderr, "Wrote 2 rows.");
  assert.match((await show(rows, "--drop-long")).stderr, "--drop-long needs --max-length");
});

test.run();
