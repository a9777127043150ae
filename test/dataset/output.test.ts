import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } from "hyparquet";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { withOutput } from "../../dataset/output/open.ts";
import { clearAbandoned } from "../../sources/atomic.ts";
import { CLI } from "../cli/chatc.ts";
import { chat, folderWith, linesOf, rowsIn } from "./support.ts";

/** Writes each batch of JSON lines, as if from a shard of its own. */
async function save(path, batches) {
  await withOutput(path, undefined, async (write) => {
    for (const [index, lines] of batches.entries()) await write(Buffer.from(`${lines}\n`), `shard-${index}`);
  });
  return path;
}

const saveNew = (name, batches) => save(join(folderWith().cwd, name), batches);

test("Parquet's types fit every row, however late its row group", async () => {
  const long = "é".repeat(2_100_000);
  const file = await asyncBufferFromFile(
    await saveNew("out.parquet", [
      `{"text":"${long}","ids":[],"id":1,"score":1,"late":null,"meta":{"constructor":"a"},"none":null}`,
      '{"ids":[1,2],"id":9007199254740993,"score":0.5,"late":true,"meta":{"7":[1.0]},"label":false}',
    ]),
  );
  assert.is((await parquetMetadataAsync(file)).row_groups.length, 2);
  const [first, second] = await parquetReadObjects({ file });
  assert.ok(first.text === long);
  assert.equal([first.ids, first.id, first.score, first.late, first.meta.constructor], [[], 1n, 1, null, "a"]);
  assert.equal([second.meta.constructor, second.meta[7]], [null, [1]]);
  assert.equal(
    { ...second, meta: null },
    { text: null, ids: [1, 2], id: 9007199254740993n, score: 0.5, late: true, meta: null, none: null, label: false },
  );
});

test("a column that Parquet can't hold is refused, and the earlier output stays", async () => {
  const wide = JSON.stringify({ a: Object.fromEntries(Array.from({ length: 1000 }, (_, key) => [`k${key}`, 1])) });
  const refusals = [
    [['{"id":1}', '{"id":"b"}'], /"id", which is a number in output row 1 \(from shard-0\) but text in output row 2/],
    [['{"a":{"b":[1,true]}}'], /"a\.b\[\]", which is a number .* but a boolean/],
    [['{"a":18446744073709551616}'], /over 64 bits/],
    [['{"a":9007199254740993}', '{"a":0.5}'], /floats beside integers too large/],
    [['{"a":{}}'], /always an empty object/],
    [[wide], /past 1000 fields/],
  ];
  for (const [batches, message] of refusals) {
    const { cwd } = folderWith({ "out.parquet": "earlier" });
    assert.match((await save(join(cwd, "out.parquet"), batches).catch((error) => error)).message, message);
    assert.is(readFileSync(join(cwd, "out.parquet"), "utf8"), "earlier");
    assert.equal(readdirSync(cwd), ["out.parquet", "t.jinja"]);
  }
});

test("gzip holds every batch, or none", async () => {
  for (const batches of [[], ["a".repeat(2e6), "b", "c"]]) {
    const lines = gunzipSync(readFileSync(await saveNew("out.jsonl.gz", batches))).toString();
    assert.ok(lines === batches.map((line) => `${line}\n`).join(""));
  }
});

test("the command chooses each output's format by its name", async () => {
  const { cwd, run } = folderWith();
  await run(["-o", "out.parquet", "--skip-bad", "bad.jsonl.gz"], linesOf([chat("a"), chat("!")]));
  const file = await asyncBufferFromFile(join(cwd, "out.parquet"));
  assert.equal(await parquetReadObjects({ file }), [{ text: "<user>a" }]);
  assert.equal(rowsIn(gunzipSync(readFileSync(join(cwd, "bad.jsonl.gz"))).toString()), [chat("!")]);
});

test("a run clears a killed run's file, and leaves a live run's", async () => {
  const { cwd, run } = folderWith();
  const incomplete = () => readdirSync(cwd).filter((name) => name.endsWith(".chatc-incomplete"));
  const [killed, live] = [0, 1].map(() => spawn(process.execPath, [CLI, "dataset", "t.jinja", "-o", "out"], { cwd }));
  while (incomplete().length < 2 && killed.exitCode === null && live.exitCode === null) await setTimeout(10);
  killed.kill("SIGKILL");
  await once(killed, "close");
  await run(["-o", "out"], linesOf([chat("next")]));
  const left = incomplete();
  live.stdin.end(linesOf([chat("live")]));
  assert.equal(await once(live, "close"), [0, null]);
  assert.is(left.length, 1);
  assert.equal(readdirSync(cwd), ["out", "t.jinja"]);
  assert.is(readFileSync(join(cwd, "out"), "utf8"), '{"text":"<user>live"}\n');
});

test("another machine's file is cleared once nothing touches it, and another output's never", async () => {
  const [fresh, stale, ownerless, other] = [
    "out.aaaaaaaa_00000000_1",
    "out.bbbbbbbb_00000000_1",
    "out.cccccccc",
    "out.gz.dddddddd",
  ].map((name) => `${name}.chatc-incomplete`);
  const { cwd } = folderWith({ [fresh]: "", [stale]: "", [ownerless]: "", [other]: "" });
  utimesSync(join(cwd, stale), 0, 0);
  await clearAbandoned(join(cwd, "out"));
  assert.equal(readdirSync(cwd), [fresh, other, "t.jinja"]);
});

test.run();
