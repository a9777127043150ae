// These run from the sources, so they also start a thread without dist/.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { convertDataset } from "../../dataset/run.ts";
import { loadDefinition } from "../../sources/definition.ts";
import { errorOf, failureOf } from "../../workers/failure.ts";
import { ModelError } from "../../workers/model-error.ts";
import { Thread } from "../../workers/thread.ts";
import { chat, folderWith, linesOf } from "./support.ts";

test("convertDataset reports through its listeners and its result, and leaves signals alone", async () => {
  const { cwd } = folderWith({ "in.jsonl": linesOf([chat("a"), chat("!"), chat("bcd")]) });
  const [source, input, output, skipBad] = ["t.jinja", "in.jsonl", "out", "bad"].map((name) => join(cwd, name));
  const handlers = process.listenerCount("SIGINT");
  const reports = [];
  const options = {
    inputs: [input],
    output,
    skipBad,
    threads: 1,
    keep: ["id"],
    onBadRow: (report) => reports.push(report),
  };
  assert.equal(await convertDataset(source, await loadDefinition(source), options), {
    rows: 2,
    skipped: 1,
    causes: [[reports[0].split("line 2: ")[1].split("\n")[0], 1]],
    lengths: { total: 16, min: 7, median: 7, mean: 8, percentile95: 9, max: 9 },
    counts: {},
    missingColumns: ["id"],
  });
  assert.match(reports.join(), /in\.jsonl, line 2: .*No shouting/);
  assert.is(readFileSync(output, "utf8"), '{"text":"<user>a","id":null}\n{"text":"<user>bcd","id":null}\n');
  assert.is(process.listenerCount("SIGINT"), handlers);
});

test("an error crosses to another thread with its class, code, stack and cause", () => {
  const sent = new ModelError("corrupt", "Cut short", { cause: new Error("Inner", { cause: () => {} }) });
  const error = errorOf(structuredClone(failureOf(sent)));
  assert.instance(error, ModelError);
  assert.equal(
    [error.code, error.message, error.stack, error.cause.message],
    ["corrupt", "Cut short", sent.stack, "Inner"],
  );
});

test("calls to a thread that can't start fail with the reason, later ones too", async () => {
  const thread = new Thread({ source: "workers/calls.ts", built: "" }, { execArgv: ["--require", "./missing.cjs"] });
  const error = await thread.call("load").catch((error) => error);
  assert.match(error.message, "missing.cjs");
  assert.is(await thread.call("load").catch((error) => error), error);
});

test.run();
