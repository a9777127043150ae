import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadTokenizer } from "../../inference/index.ts";
import { chatc as built } from "../cli/chatc.ts";
import { root } from "../support/needs.ts";
import { chatc, folderWith } from "./in-process.ts";
import { chat, linesOf, rowsIn } from "./support.ts";

const MODEL = join(root, "test/fixtures/models/smollm2");
const tokenizer = await loadTokenizer(MODEL);
const exchange = (question) => ({ messages: [...chat(question).messages, { role: "assistant", content: "Yes." }] });
const run = (flags, rows) => chatc(["dataset", MODEL, ...flags], { input: linesOf(rows) });

test("--tokenize writes ids, and counts them", async () => {
  const { ids } = tokenizer.encode(exchange("Is it?"));
  const { stdout, stderr } = await run(["--tokenize"], [exchange("Is it?")]);
  assert.equal(rowsIn(stdout), [{ input_ids: ids }]);
  assert.match(stderr, `${ids.length} tokens. In a row: min ${ids.length},`);
});

test("--mask marks what the assistant says", async () => {
  const [row] = rowsIn((await built(["dataset", MODEL, "--mask"], { input: linesOf([exchange("Is it?")]) })).stdout);
  assert.is(row.assistant_masks.length, row.input_ids.length);
  assert.is(tokenizer.decode(row.input_ids.filter((_, index) => row.assistant_masks[index])), "Yes.<|end|>");
});

test("a row that leaves nothing to learn is bad", async () => {
  const { status, stderr } = await run(["--mask", "--max-length", "3"], [exchange("Is it?")]);
  assert.is(status, 1);
  assert.match(stderr, "line 1: The mask is empty: the assistant has no token in the first 3");
  assert.is((await run(["--mask"], [chat("Is it?")])).status, 1);
});

test("control tokens in the data are parsed, escaped or rejected", async () => {
  const end = tokenizer.encode(chat("")).ids.at(-2);
  const endsWith = async (flags) =>
    rowsIn((await run(flags, [chat("a<|end|>b")])).stdout)[0].input_ids.filter((id) => id === end).length;
  assert.is(await endsWith(["--tokenize", "--control-tokens", "parse"]), 2);
  assert.match(
    (await run(["--tokenize"], [chat("<|end|>"), chat("a")])).stderr,
    "Escaped control tokens in the data of 1 row.",
  );
  assert.is(await endsWith(["--control-tokens", "escape"]), 1);
  assert.match((await run(["--control-tokens", "reject"], [chat("a<|end|>b")])).stderr, /line 1: .*messages\[0\]/);
});

test("a template file takes --tokenizer, whose special tokens give way to --special-tokens", async () => {
  const { run } = folderWith({ "t.jinja": "{{ messages[0].content + eos_token }}" });
  const textWith = async (flags) =>
    tokenizer.decode(rowsIn((await run(["--tokenizer", MODEL, ...flags], linesOf([chat("a")]))).stdout)[0].input_ids);
  assert.is(await textWith([]), "a<|end|>");
  assert.is(await textWith(["--special-tokens", "eos_token=."]), "a.");
  assert.match((await run(["--tokenize"], "")).stderr, "add --tokenizer MODEL");
});

test.run();
