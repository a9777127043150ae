import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { csvBatches } from "../../dataset/input/csv.ts";
import { formatOf } from "../../dataset/input/format.ts";
import { openInput } from "../../dataset/input/open.ts";
import { folderWith, rowsIn, spansIn } from "./support.ts";

const rows = [
  { instruction: 'Say "à", twice', output: "à\nà 😀" },
  { instruction: 'A 5" nail; or\ttwo', input: "007", output: "True" },
];
const CSV = 'instruction,input,output\n"Say ""à"", twice",,"à\nà 😀"\nA 5" nail; or\ttwo,007,True\n';

async function read(content, name = "in.csv") {
  const { batches } = await openInput(join(folderWith({ [name]: content }).cwd, name));
  return (await spansIn(batches)).map(({ text }) => JSON.parse(text));
}

test("rows and their lines are found wherever the chunks break", async () => {
  const header = Buffer.from("instruction,input,output\r\n");
  const bytes = Buffer.from('"Say ""à"", twice",,"à\nà 😀"\r\n\r\nA 5" nail; or\ttwo,007,"True"');
  for (let size = 1; size < bytes.length; size++) {
    const chunks = (async function* () {
      for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size);
    })();
    assert.equal(await spansIn(csvBatches(header, chunks, "in")), [
      { text: JSON.stringify(rows[0]), line: 2 },
      { text: JSON.stringify(rows[1]), line: 5 },
    ]);
  }
});

test("a table gives the same rows however it was saved", async () => {
  const saved = (delimiter, end) =>
    [
      ["instruction", "input", "output"],
      ['"Say ""à"", twice"', "", '"à\nà 😀"'],
      ['"A 5"" nail; or\ttwo"', "007", "True"],
    ]
      .map((cells) => cells.join(delimiter) + end)
      .join("");
  const forms = [
    CSV,
    gzipSync(CSV),
    `\ufeff${saved(";", "\r\n")};;\r\n`,
    `sep=;\r\n${saved(";", "\r\n")}`,
    `\n${saved("\t", "\n")}`,
    saved(",", "\r"),
    saved(",", "\n").replace(/,(?=[io0T,])/g, ", "),
    CSV.replace("instruction,input", " INSTRUCTION ,Input"),
    saved(",", ",,\n"),
    CSV.replace("\n", "\r\n").replace("A 5", "\ufeffinstruction,input,output\nA 5"),
  ];
  for (const form of forms) for (const name of ["in.csv", "unnamed"]) assert.equal(await read(form, name), rows);
});

test("JSON is not taken for a table, whatever its name or its first line", () => {
  assert.is(formatOf('{"a": 1, "b": 2}\n', "in.csv"), "json-lines");
  assert.is(formatOf('Exported, at last\n{"a": 1}\n', "-"), "json-lines");
  assert.is(formatOf("a,b\n1,2\n", "in.jsonl"), "json-lines");
  assert.is(formatOf('messages\n"[{""role', "-"), "csv");
});

test("a cell is text, except for a switch and for a chat in TRL's columns", async () => {
  const turns = [{ role: "user", content: "é" }];
  const cell = `"${JSON.stringify(turns, null, 1).replaceAll('"', '""')}"`;
  const table = `,prompt,completion,output,label,enable_thinking\n0,${cell},[1],${cell},TRUE,False\n1,a,false,1,0,0\n`;
  assert.equal(await read(table), [
    {
      "Unnamed: 0": "0",
      prompt: turns,
      completion: "[1]",
      output: JSON.stringify(turns, null, 1),
      label: true,
      enable_thinking: false,
    },
    { "Unnamed: 0": "1", prompt: "a", completion: "false", output: "1", label: "0", enable_thinking: false },
  ]);
});

test("a column keeps its capitals if a flag names it so", async () => {
  const { stdout } = await folderWith().run(["--keep", "Label"], "Instruction,Output,Label\na,b,c\n");
  assert.equal(rowsIn(stdout), [{ text: "<user>a<assistant>b", Label: "c" }]);
});

test("a table that can't be read is refused with the line and the cause", async () => {
  const refusals = [
    ['a,b\n1,2\n"3,4\n', /line 3: .* never closed/],
    ['a,b\n"1\n",2\n"say \\"hi\\"",4\n', /line 4: .* write a quote as ""/],
    ["a,b,a\n1,2,3\n", /line 1: Two columns are named "a"/],
    [Buffer.from("é,b\n1,2\n", "latin1"), /line 1: The header is not UTF-8/],
  ];
  for (const [content, message] of refusals)
    assert.match((await read(content).catch((error) => error)).message, message);
});

test("a row with the wrong cells is a bad row", async () => {
  const table = `instruction,output,prompt\na,b,\nc,d,e,f\ng\né,h,\ni,j,"[{'role': 'user'}]"\nm,n,"[{""role"": ""us"\nk,l,\n`;
  const { cwd, run } = folderWith({ "in.csv": Buffer.from(table, "latin1") });
  const { stdout, stderr } = await run(["in.csv", "--skip-bad", "bad.jsonl"]);
  assert.equal(rowsIn(stdout), [{ text: "<user>a<assistant>b" }, { text: "<user>k<assistant>l" }]);
  assert.match(
    stderr,
    /line 3: .*number 4.*\n.*line 4: .*number 1.*\n.*line 5: .*UTF-8.*\n.*line 6: .*as Python prints.*\n.*line 7: .*not JSON/,
  );
  assert.equal(rowsIn(readFileSync(join(cwd, "bad.jsonl"), "latin1")), [
    ["c", "d", "e", "f"],
    ["g"],
    { instruction: "é", output: "h" },
    ["i", "j", "[{'role': 'user'}]"],
    ["m", "n", '[{"role": "us'],
  ]);
});

test.run();
