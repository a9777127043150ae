import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel } from "../../inference/model/load.ts";
import { openDataFile, writeDataFile } from "../../inference/onnx/data-file.ts";
import { Graph } from "../../inference/onnx/graph.ts";
import { INCOMPLETE, temporaryNameFor } from "../../sources/atomic.ts";
import { failureOf, folderWith } from "../support/hub.ts";
import { dataOf, fixture, variant } from "./support.ts";

test("a cached file that is cut short, or has one bit changed, is written again", async () => {
  const model = variant("llama");
  const folder = dirname(await dataOf(model));
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    const whole = readFileSync(path);
    truncateSync(path, whole.length - 1);
    await dataOf(model);
    assert.ok(readFileSync(path).equals(whole), path);
    writeFileSync(
      path,
      whole.map((byte, at) => (at === whole.length >> 1 ? byte ^ 1 : byte)),
    );
    await dataOf(model);
    assert.ok(readFileSync(path).equals(whole), path);
  }
});

test("what killed runs left of any model is cleared, and what live ones are writing is kept", async () => {
  const slot = dirname(dirname(await dataOf(variant("llama"))));
  const writer = spawn(process.execPath, ["-e", "process.stdin.resume()"]);
  const longAgo = new Date(Date.now() - 7 * 3600_000);
  const plant = (path, fileTime) => {
    mkdirSync(path);
    writeFileSync(join(path, "model.onnx.data"), "half");
    utimesSync(join(path, "model.onnx.data"), fileTime, fileTime);
    utimesSync(path, longAgo, longAgo);
    return path;
  };
  const elsewhere = (name) => join(slot, `${name}.00000000_00000000_1${INCOMPLETE}`);
  const partials = [
    plant(temporaryNameFor(join(slot, "a")).replace(`_${process.pid}.`, `_${writer.pid}.`), longAgo),
    plant(elsewhere("b"), new Date()),
    plant(elsewhere("c"), longAgo),
    plant(join(slot, "partial-d"), new Date()),
    plant(join(slot, "partial-e"), longAgo),
  ];
  try {
    await dataOf(fixture("qwen2"));
    assert.equal(partials.map(existsSync), [true, true, false, true, false]);
  } finally {
    writer.kill("SIGKILL");
  }
  await once(writer, "exit");
  await dataOf(fixture("qwen2"));
  assert.equal(partials.map(existsSync), [false, true, false, true, false]);
});

test("a cache that can't be written to is explained", async () => {
  const usual = process.env.CHATC_CACHE;
  process.env.CHATC_CACHE = join(folderWith({ file: "" }), "file");
  const failure = await failureOf(dataOf(fixture("llama")));
  process.env.CHATC_CACHE = usual;
  assert.match(failure, /graph cache .*: not a directory. Set CHATC_CACHE/);
});

test("each piece of a tensor is written before the next is read", () => {
  const folder = folderWith();
  const sizes = [];
  function* pieces() {
    for (let piece = 0; piece < 3; piece++) {
      sizes.push(statSync(join(folder, "model.onnx.data")).size);
      yield new Float32Array(2);
    }
  }
  writeDataFile(folder, (data) => {
    const graph = new Graph();
    graph.external("float32", [3, 2], data.place("rows", pieces()));
    return graph;
  });
  assert.equal(sizes, [0, 8, 16]);
  assert.is(openDataFile(folder).place("rows", []).length, 24);
});

test("converting reports its bytes from none to all, and a cached model reports nothing", async () => {
  const folder = variant("llama");
  const reportsOfLoading = async () => {
    const reports = [];
    const onProgress = (progress) => reports.push(progress);
    await (await loadModel(folder, { device: "cpu", dtype: "q8", threads: 1, onProgress })).dispose();
    return reports;
  };
  const reports = await reportsOfLoading();
  const index = JSON.parse(readFileSync(join(dirname(await dataOf(folder, "q8")), "index.json"), "utf8"));
  const total = Object.values(index).reduce((sum, { length }) => sum + length, 0);
  const report = (loaded) => ({ file: folder, loaded, total, converting: true });
  assert.equal([reports[0], reports.at(-1)], [report(0), report(total)]);
  assert.equal(await reportsOfLoading(), []);
});

test.run();
