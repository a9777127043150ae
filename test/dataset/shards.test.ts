import { readFileSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { findShards } from "../../dataset/input/shards.ts";
import { chat, folderWith, linesOf, rowsIn } from "./support.ts";

const emptyFiles = (names) => Object.fromEntries(names.map((name) => [`data/${name}`, ""]));

async function find(names, prepare = (_folder) => {}) {
  const folder = join(folderWith(emptyFiles(names)).cwd, "data");
  prepare(folder);
  const notes = [];
  const shards = await findShards([folder], (note) => notes.push(note.replace(folder, "data")));
  return { names: shards.map(({ path }) => relative(folder, path)), notes };
}

test("a folder's shards come in natural order, without the files that describe them", async () => {
  const names = ["a/2.csv", "a/10.parquet", "data-00000-of-00001.arrow", "part-9", "part-10.json.gz"];
  const others = ["_SUCCESS", "._SUCCESS.crc", "a/.2.csv.crc", "README.md", "dataset_info.json", "state.json"];
  assert.equal(await find([...others, ...names, "out.jsonl.0123abcd.chatc-incomplete"]), { names, notes: [] });
});

test("whatever else is passed over is named, and so are splits that would be mixed", async () => {
  const names = ["test.jsonl", "train/0.jsonl"];
  const others = ["_temporary/0/part-0", "cache-12ab.arrow", "notes.txt"];
  assert.equal(await find([...names, ...others], (folder) => symlinkSync("..", join(folder, "train/up"))), {
    names,
    notes: [
      "Warning: in data, these are not read: _temporary, cache-12ab.arrow, notes.txt, train/up.",
      "Warning: data has the splits test, train. All go into one output.",
    ],
  });
  assert.match((await find(["rows.xlsx"]).catch((error) => error)).message, /has no \.jsonl.* It has rows\.xlsx/);
});

test("files, folders and a pipe of any formats are read in turn, and a report names its shard", async () => {
  const { run } = folderWith({
    "first.json": JSON.stringify([chat("a")]),
    "data/part-0": "",
    "data/part-1.gz": gzipSync(linesOf([chat("c"), chat("!")])),
    "data/part-2.csv": "instruction,output\nd,e",
  });
  const { stdout, stderr } = await run(["first.json", "-", "data", "--skip-bad", "bad"], linesOf([chat("b")]));
  assert.equal(
    rowsIn(stdout).map(({ text }) => text),
    ["<user>a", "<user>b", "<user>c", "<user>d<assistant>e"],
  );
  assert.match(stderr, /^data.part-1\.gz, line 2: /);
});

test("a missing input, or an output among the shards, fails before any row is read", async () => {
  const rows = linesOf([chat("a")]);
  const { cwd, run } = folderWith({ "data/0.jsonl": rows });
  const { stdout, stderr } = await run(["data", "missing.jsonl"]);
  assert.is(stdout, "");
  assert.match(stderr, "Cannot read missing.jsonl: no such file");
  assert.match((await run(["data", "-o", "data/0.jsonl"])).stderr, "is also an input, since it is in data");
  assert.is(readFileSync(join(cwd, "data/0.jsonl"), "utf8"), rows);
});

test.run();
