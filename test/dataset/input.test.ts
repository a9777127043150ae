import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { batchesOf } from "../../dataset/input/batches.ts";
import { LineSplitter } from "../../dataset/input/lines.ts";
import { openInput } from "../../dataset/input/open.ts";
import { ValueSplitter } from "../../dataset/input/values.ts";
import { root } from "../support/needs.ts";
import { folderWith } from "./in-process.ts";
import { chat, linesOf, rowsIn, spansIn } from "./support.ts";

const rows = [chat('é😀 ]},{ "\\'), chat("\\\\\n\u2028"), chat("")];
const fixture = (name) => join(root, "test/dataset/fixtures", name);

const read = async (path) => spansIn((await openInput(path)).batches);
const readSaved = (content, name = "in") => read(join(folderWith({ [name]: content }).cwd, name));

test("rows and their lines are found wherever the chunks break", async () => {
  const forms = [
    [linesOf(rows), () => new LineSplitter(), [1, 2, 3]],
    [JSON.stringify(rows, null, 1), () => new ValueSplitter("in"), [2, 10, 18]],
  ];
  for (const [text, splitter, lines] of forms) {
    const bytes = Buffer.from(text);
    for (let size = 1; size < 80; size++) {
      const chunks = (async function* () {
        for (let start = size; start < bytes.length; start += size) yield bytes.subarray(start, start + size);
      })();
      const found = await spansIn(batchesOf(bytes.subarray(0, size), chunks, splitter(), "in"));
      assert.equal(
        found.map(({ text, line }) => [JSON.parse(text), line]),
        rows.map((row, index) => [row, lines[index]]),
      );
    }
  }
});

test("files give the same rows however they were saved", async () => {
  const lines = linesOf(rows);
  const { run } = folderWith({ "in.jsonl.gz": gzipSync(lines) });
  const expected = rows.map(({ messages }) => ({ text: `<user>${messages[0].content}` }));
  const forms = [
    `\ufeff${lines.replaceAll("\n", "\r\n\r\n").trim()}`,
    `\ufeff\r\n${JSON.stringify(rows)}`,
    rows.map((row) => JSON.stringify(row, null, 2)).join("\n"),
    Buffer.concat([gzipSync(lines.slice(0, 9)), gzipSync(lines.slice(9))]),
  ];
  for (const form of forms) assert.equal(rowsIn((await run([], form)).stdout), expected);
  assert.equal(rowsIn((await run(["in.jsonl.gz"])).stdout), expected);
});

test("a file that can't be read is refused with the cause", async () => {
  const array = JSON.stringify(rows, null, 1);
  const refusals = [
    [Buffer.from(`\ufeff${linesOf(rows)}`, "utf16le"), /is not UTF-8 text or Parquet/],
    [array.slice(0, -1), /the array has no closing "\]"/],
    [array.slice(0, -8), /line 18: .* never ends/],
    [readFileSync(fixture("kinds.parquet")).subarray(0, 500), /damaged or cut short/],
    [readFileSync(fixture("pages.arrow")).subarray(0, 9000), /damaged, compressed or cut short/],
    [gzipSync(readFileSync(fixture("kinds.parquet"))), /can't be streamed/],
    [gzipSync(array).subarray(0, 40), /unexpected end of file/, "in.gz"],
  ];
  for (const [content, message, name] of refusals) {
    assert.match((await readSaved(content, name).catch((error) => error)).message, message);
  }
});

test("Parquet and Arrow are read across pages and row groups", async () => {
  const expected = Array.from({ length: 300 }, (_, id) => ({
    id,
    messages: Array.from({ length: 1 + (id % 5) }, (_, turn) => ({ role: "user", content: `${id}.${turn}` })),
  }));
  expected[7].messages[0].content = "x".repeat(2000);
  expected[200] = { id: 200 };
  for (const name of ["pages-v1.parquet", "pages-v2.parquet", "pages.arrow"]) {
    assert.equal(
      await read(fixture(name)),
      expected.map((row, index) => ({ text: JSON.stringify(row), line: index + 1 })),
    );
  }
});

test("Parquet's and Arrow's values stay exact, and the nulls that fill their structs go", async () => {
  const [{ text }] = await read(fixture("kinds.parquet"));
  assert.equal(await read(fixture("kinds.arrow")), [{ text, line: 1 }]);
  assert.is(
    text,
    '{"messages":[{"role":"user","content":"é😀"},{"role":"assistant",' +
      '"tool_calls":[{"function":{"name":"warm","arguments":{"degrees":20.0}}}]}],"big":9223372036854775807,' +
      '"price":1234567890123456789e-2,"day":"2025-01-31","time":"2025-01-31T09:30:00.123456Z","tags":["a",null]}',
  );
});

test.run();
