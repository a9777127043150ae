// The corpus's rows that were once trained wrongly, and nulls that a table's structs could lose.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { templatePath } from "../../conformance/corpus.ts";
import { withoutStructNulls } from "../../dataset/rows/padding.ts";
import { loadTokenizer } from "../../inference/index.ts";
import { corpus, corpusTest } from "../support/needs.ts";
import { chatc, folderWith } from "./in-process.ts";
import { linesOf, rowsIn } from "./support.ts";

const smollm2 = () => join(corpus, "tokenizers/smollm2");
const cases = () => rowsIn(readFileSync(join(corpus, "losses/rows.jsonl"), "utf8"));

corpusTest("each row of losses/rows.jsonl is written whole, or refused", async () => {
  const tokenizer = await loadTokenizer(smollm2());
  for (const { id, template, flags, rows, expect } of cases()) {
    const { cwd } = folderWith({ "own.jinja": template });
    const source =
      template === "smollm2" ? smollm2() : template.includes("{") ? "own.jinja" : templatePath(corpus, template);
    const { status, stdout, stderr } = await chatc(["dataset", source, ...flags], { cwd, input: linesOf(rows) });
    if (expect.refused || (status && expect.mayRefuse)) {
      assert.is(status, 1, id);
      assert.match(stderr, id === "no-start-token" ? "bos_token" : `line ${rows.length}: `, id);
      continue;
    }
    assert.is(status, 0, `${id}: ${stderr}`);
    const row = rowsIn(stdout).at(-1);
    const under = (bit) => tokenizer.decode(row.input_ids.filter((_, at) => row.assistant_masks[at] === bit));
    const text = row.input_ids ? tokenizer.decode(row.input_ids) : Object.values(row).join("");
    for (const part of expect.contains ?? []) assert.ok(text.includes(part), `${id}: ${text}`);
    for (const part of expect.absent ?? []) assert.not(text.includes(part), `${id}: ${text}`);
    for (const part of expect.trained ?? []) assert.match(under(1), part, id);
    for (const part of expect.untrained ?? []) assert.match(under(0), part, id);
    assert.ok(text.endsWith(expect.endsWith ?? ""), `${id}: ${text}`);
  }
});

corpusTest("the token that ends a call is trained, whether or not the template prints it", async () => {
  const tokenizer = await loadTokenizer(smollm2());
  const input = linesOf(cases().find(({ id }) => id === "call-ends-the-row").rows);
  for (const [name, end] of [
    ["glm-4.6", "</tool_call><|observation|>"],
    ["gemma-4-31b-it", "<tool_call|><|tool_response>"],
  ]) {
    for (const turns of ["all", "each"]) {
      const flags = ["--tokenizer", smollm2(), "--labels", "--turns", turns];
      const { stdout, stderr } = await chatc(["dataset", templatePath(corpus, name), ...flags], { input });
      const trained = tokenizer.decode(rowsIn(stdout)[0].labels.filter((id) => id >= 0));
      assert.ok(trained.endsWith(end) && !trained.includes("<|channel>"), trained + stderr);
    }
  }
});

corpusTest("the summary says where AutoTokenizer would give other ids", async () => {
  const input = join(corpus, "chats/glaive_toolcall_en_demo.json");
  const read = (name) => readFileSync(join(smollm2(), name), "utf8");
  // The corpus's copy names no class, and the model's own config does.
  const config = { ...JSON.parse(read("tokenizer_config.json")), tokenizer_class: "GPT2Tokenizer" };
  const { cwd } = folderWith({
    "tokenizer.json": read("tokenizer.json"),
    "tokenizer_config.json": JSON.stringify(config),
  });
  const { stderr } = await chatc(["dataset", cwd, input, "--tokenize", "--as-is"]);
  assert.match(stderr, "AutoTokenizer would give other ids for 10 of 300 rows.", stderr);
});

test("a null in a struct is an argument where the tool's schema lets it be null", () => {
  const $defs = { Stop: { properties: { port: { type: "string" }, berth: { type: ["integer", "null"] } } } };
  const properties = {
    day: { anyOf: [{ type: "string" }, { type: "null" }] },
    seats: { type: "integer" },
    stops: { items: { anyOf: [{ $ref: "#/$defs/Stop" }] } },
  };
  const tools = JSON.stringify([{ function: { name: "book", parameters: { properties, $defs } } }]);
  const rowWith = (values) => ({
    tools,
    messages: [{ tool_calls: [{ function: { name: "book", arguments: values } }] }],
  });
  const counts = {};
  const padded = rowWith({ day: null, seats: null, other: null, stops: [{ port: null, berth: null }] });
  assert.equal(withoutStructNulls(padded, counts), rowWith({ day: null, stops: [{ berth: null }] }));
  assert.equal(counts, { nullArguments: 3 });
});

test("a real null argument survives Parquet", async () => {
  const source =
    "{{ tools | tojson }}{% for m in messages %}{{ m.content }}{{ m.tool_calls | tojson if m.tool_calls }}{% endfor %}";
  const properties = { day: { type: ["string", "null"] }, seats: { type: "integer" } };
  const tools = JSON.stringify([{ name: "book", parameters: { properties } }]);
  const rows = [{ day: null }, { day: "Monday", seats: 2 }].map((values) => ({
    tools,
    messages: [
      { role: "user", content: "Go" },
      { role: "assistant", content: "", tool_calls: [{ function: { name: "book", arguments: values } }] },
    ],
  }));
  const { run } = folderWith({ "t.jinja": source });
  await run(["--keep", "messages,tools", "-o", "rows.parquet"], linesOf(rows));
  const [json, parquet] = [await run([], linesOf(rows)), await run(["rows.parquet"])];
  assert.match(parquet.stdout, '{\\"day\\": null}');
  assert.is(parquet.stdout, json.stdout);
});

test.run();
