import { existsSync, mkdirSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel } from "../../dist/inference.js";
import { temporaryNameFor } from "../../sources/atomic.ts";
import { fixture } from "../inference/support.ts";
import { folderWith } from "../support/hub.ts";
import { chatc } from "./chatc.ts";

test("the cache is listed, and what is named is removed unless it is in use or not ours", async () => {
  const usual = process.env.CHATC_CACHE;
  const env = { CHATC_CACHE: folderWith() };
  const graphs = join(env.CHATC_CACHE, "graphs");
  const cache = (...args) => chatc(["cache", ...args], { env });
  Object.assign(process.env, env);
  const [llama, qwen] = await Promise.all([
    loadModel(fixture("llama"), { device: "cpu", dtype: "q8" }),
    loadModel(fixture("qwen2"), { device: "cpu" }),
  ]).finally(() => Object.assign(process.env, { CHATC_CACHE: usual }));
  await llama.dispose();

  const outside = folderWith({ "kept.txt": "" });
  const [link, building, older] = ["a", "b", "c"].map((digit) => join(graphs, digit.repeat(24)));
  symlinkSync(outside, link, "junction");
  for (const folder of [join(graphs, "notes"), temporaryNameFor(join(building, "new")), join(older, "old")]) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "data"), Buffer.alloc(200_000, 1));
  }
  symlinkSync(outside, join(older, "old", "link"), "junction");

  try {
    const { stdout } = await cache();
    assert.match(stdout, ` MB  q8         ${realpathSync(fixture("llama"))}\n`);
    assert.match(stdout, `fp32       ${realpathSync(fixture("qwen2"))}  (in use)\n`);
    assert.match(stdout, /cccccccc +0\.2 MB +unknown\n/);
    assert.match(stdout, "4 converted models");

    assert.is((await cache("remove")).status, 2);
    assert.match((await cache("remove", "cccccccc", "../graphs")).stderr, "nothing named ../graphs");
    assert.is((await cache("remove", fixture("llama"), "cccccccc")).stdout.match(/^Removed/gm).length, 2);
    const refused = await cache("remove", "--all");
    assert.equal([refused.status, refused.stdout], [1, ""]);
    assert.match(refused.stderr, /running process uses: bbbbbbbb, \w{8}/);
  } finally {
    await qwen.dispose();
  }
  assert.match((await cache("remove", "--all")).stdout, /^Removed .*qwen2\n$/);
  assert.equal(readdirSync(graphs).sort(), ["a".repeat(24), "b".repeat(24), "notes"]);
  assert.ok(existsSync(join(outside, "kept.txt")));
});

test.run();
