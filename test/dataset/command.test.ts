import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { chatc as built, CLI } from "../cli/chatc.ts";
import { folderWith } from "./in-process.ts";
import { chat, linesOf, rowsIn } from "./support.ts";

const contentOf = (cwd, name) => readFileSync(join(cwd, name), "utf8");
const runBuilt = (cwd, args, input?) => built(["dataset", "t.jinja", ...args], { cwd, input });
const start = (cwd, args) => spawn(process.execPath, [CLI, "dataset", "t.jinja", ...args], { cwd });

test("it is a filter, with a summary on standard error", async () => {
  const { cwd, run } = folderWith();
  assert.equal(await runBuilt(cwd, [], linesOf([chat("a"), chat("bcd"), chat("efghijkl")])), {
    status: 0,
    stdout: '{"text":"<user>a"}\n{"text":"<user>bcd"}\n{"text":"<user>efghijkl"}\n',
    stderr: "Wrote 3 rows.\n30 characters. In a row: min 7, median 9, mean 10, 95th percentile 14, max 14.\n",
  });
  assert.is((await run(["--add-generation-prompt"], linesOf([chat("a")]))).stdout, '{"text":"<user>a<assistant>"}\n');
  assert.equal(await run([], ""), {
    status: 0,
    stdout: "",
    stderr: "Wrote 0 rows.\nWarning: the input has no rows.\n",
  });
});

test("a row is answered before the input ends", async () => {
  const child = start(folderWith().cwd, []);
  child.stdin.write(linesOf([chat("a")]));
  const [answer] = await once(child.stdout, "data");
  child.stdin.end();
  assert.is(String(answer), '{"text":"<user>a"}\n');
});

test("rows keep their order across threads", async () => {
  const rows = Array.from({ length: 6000 }, (_, id) => chat(`${id}`.repeat(id % 300), { id }));
  const { cwd } = folderWith({ "in.jsonl": linesOf(rows) });
  assert.is((await runBuilt(cwd, ["in.jsonl", "-o", "out.jsonl", "--threads", "3", "--keep", "id"])).status, 0);
  const expected = rows.map(({ id, messages }) => ({ text: `<user>${messages[0].content}`, id }));
  assert.ok(contentOf(cwd, "out.jsonl") === linesOf(expected));
});

test("kept columns stay exact", async () => {
  const row = '{"chosen": [{"role": "user", "content": "a"}], "id": 9007199254740993, "score": 1.0}';
  const { stdout, stderr } = await folderWith().run(["--column", "chosen", "--keep", "id,score", "--keep", "x"], row);
  assert.is(stdout, '{"text":"<user>a","id":9007199254740993,"score":1.0,"x":null}\n');
  assert.match(stderr, 'no row has a value for the kept column "x"');
});

test("a bad row stops the run, and leaves the earlier output as it was", async () => {
  const { cwd } = folderWith({ "in.jsonl": `\n${linesOf([chat("a"), chat("!")])}`, "out.jsonl": "earlier" });
  const { status, stderr } = await runBuilt(cwd, ["in.jsonl", "-o", "out.jsonl"]);
  assert.is(status, 1);
  assert.match(stderr, /in\.jsonl, line 3: .*No shouting.*--skip-bad/s);
  assert.is(contentOf(cwd, "out.jsonl"), "earlier");
  assert.equal(readdirSync(cwd), ["in.jsonl", "out.jsonl", "t.jinja"]);
});

test("--skip-bad sets bad rows aside, byte for byte", async () => {
  const bad = Buffer.concat([
    Buffer.from(`{"messages": [\n${linesOf([chat("!"), chat("\ud83d"), null])}`),
    Buffer.from(linesOf([chat("é")]), "latin1"),
  ]);
  const { cwd, run } = folderWith();
  const input = Buffer.concat([Buffer.from(linesOf([chat("a")])), bad, Buffer.from(linesOf([chat("b")]))]);
  const { status, stdout, stderr } = await run(["--skip-bad", "bad.jsonl"], input);
  assert.equal([status, rowsIn(stdout)], [0, [{ text: "<user>a" }, { text: "<user>b" }]]);
  assert.equal(readFileSync(join(cwd, "bad.jsonl")), bad);
  assert.match(stderr, /2: Invalid JSON.*\n.*3: .*No shouting\n.*4: .*surrogate.*\n.*5: .*null\n.*6: .*not UTF-8/);
  assert.match(stderr, "Wrote 2 rows.\nSet 5 bad rows aside in bad.jsonl.");
});

test("a run with nothing but bad rows fails", async () => {
  const { cwd, run } = folderWith();
  const { status, stderr } = await run(["--skip-bad", "bad.jsonl", "-o", "out.jsonl"], linesOf([chat("!")]));
  assert.is(status, 1);
  assert.match(stderr, "Every row is bad");
  assert.equal(readdirSync(cwd), ["bad.jsonl", "t.jinja"]);
});

test("no output may replace an input or the other output", async () => {
  const rows = linesOf([chat("a")]);
  const { cwd, run } = folderWith({ "in.jsonl": rows });
  symlinkSync("in.jsonl", join(cwd, "link.jsonl"));
  for (const flags of ["-o in.jsonl", "-o link.jsonl", "-o t.jinja", "--skip-bad ./in.jsonl", "-o a --skip-bad a"]) {
    const { status, stderr } = await run(["in.jsonl", ...flags.split(" ")]);
    assert.is(status, 1);
    assert.match(stderr, /is also (an input|the output)/);
  }
  assert.is(contentOf(cwd, "in.jsonl"), rows);
});

test("an interrupted run leaves nothing under the output's name", async () => {
  for (const signal of ["SIGINT", "SIGKILL"]) {
    const { cwd } = folderWith();
    const written = () => readdirSync(cwd).filter((name) => name.startsWith("out") && statSync(join(cwd, name)).size);
    const child = start(cwd, ["-o", "out.jsonl", "--skip-bad", "out-bad.jsonl"]);
    child.stdin.write(linesOf([chat("a")]));
    while (!written().length && child.exitCode === null) await setTimeout(10);
    assert.ok(child.kill(signal));
    assert.equal(await once(child, "close"), [null, signal]);
    if (signal === "SIGINT") assert.equal(readdirSync(cwd), ["t.jinja"]);
    else assert.match(written().join(), /^out\.jsonl\.\w+\.chatc-incomplete$/);
  }
});

test("a broken template fails before any row, and flags that can't work are bad usage", async () => {
  const { run } = folderWith({ "t.jinja": "{% if %}" });
  const { status, stderr } = await run([], "");
  assert.is(status, 1);
  assert.match(stderr, "t.jinja:1");
  for (const flags of ["--keep text", "-o out.csv", "--skip-bad bad.parquet", "--skip-bad -", "--threads 0"]) {
    assert.is((await run(flags.split(" "), "")).status, 2);
  }
});

test.run();
