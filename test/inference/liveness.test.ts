// An engine that stops answering, with pings far quicker than usual. Linux tells a process's children.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { EngineProcess } from "../../inference/engine/process/engine-process.ts";
import { LocalEngine } from "../../inference/engine/process/local-engine.ts";
import { ModelError } from "../../workers/model-error.ts";
import { folderWith } from "../support/hub.ts";
import { testIf } from "../support/needs.ts";
import { fixture, jobOf, recorded, weightsOf } from "./support.ts";

const linuxTest = testIf(process.platform === "linux", "Linux");
const { prompt, reply } = recorded("llama", "expected.json").chat;
const PATIENCE = { pingMs: 25, unanswered: 30, still: 40, loading: 4000 };
const LONGER_MS = 1.5 * PATIENCE.pingMs * PATIENCE.still;

/** The engine runs what is in the file `before` ahead of each job. */
const hooks = folderWith({
  before: "",
  "hook.cjs": `const fs = require("node:fs"), { emit } = process;
    process.emit = function (name, command, ...rest) {
      if (name === "message" && command.start) eval(fs.readFileSync(__dirname + "/before", "utf8"));
      return emit.call(this, name, command, ...rest);
    };`,
});
const beforeJobs = (code) => writeFileSync(join(hooks, "before"), code);

function start() {
  const { env } = process;
  process.env = { ...env, NODE_OPTIONS: `--require ${JSON.stringify(join(hooks, "hook.cjs"))}` };
  // An engine is slow to start, so only a started one is held to the short limits.
  const engine = new EngineProcess(undefined, patience);
  process.env = env;
  return engine;
}

const patience = { ...PATIENCE };
const enginePid = () =>
  readFileSync(`/proc/self/task/${process.pid}/children`, "utf8")
    .match(/\d+/g)
    .find((pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("engine.js"));

linuxTest("a stopped or wedged engine fails its callers and starts again, and a slow one is waited for", async () => {
  const setup = {
    weights: await weightsOf(fixture("llama")),
    device: "cpu",
    cache: "owned",
    contextLength: 512,
    threads: 1,
  };
  Object.assign(patience, { unanswered: 4000, still: 4000 });
  const first = start();
  await first.call("open", { setup });
  const engine = new LocalEngine(first, setup, start);
  async function tokens() {
    const all = [];
    for await (const event of engine.generate(jobOf(prompt, 4))) if ("token" in event) all.push(event.token);
    return all;
  }
  async function failsThenRestarts(message) {
    for (const error of await Promise.all([1, 2].map(() => tokens().catch((error) => error)))) {
      assert.equal([error instanceof ModelError, error.code], [true, "crashed"]);
      assert.match(error.message, message);
    }
    beforeJobs("");
    Object.assign(patience, { unanswered: 4000, still: 4000 });
    assert.equal(await tokens(), reply.slice(0, 4));
    Object.assign(patience, PATIENCE);
  }
  Object.assign(patience, PATIENCE);
  try {
    beforeJobs(`for (const end = Date.now() + ${LONGER_MS}; Date.now() < end; );`);
    assert.equal(await tokens(), reply.slice(0, 4), "a long step");

    beforeJobs("");
    process.kill(Number(enginePid()), "SIGSTOP");
    const pending = tokens();
    await new Promise((resolve) => setTimeout(resolve, 2 * PATIENCE.pingMs));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, LONGER_MS);
    process.kill(Number(enginePid()), "SIGCONT");
    assert.equal(await pending, reply.slice(0, 4), "both were suspended");

    process.kill(Number(enginePid()), "SIGSTOP");
    await failsThenRestarts("gave no answer");

    beforeJobs("Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)");
    await failsThenRestarts("did no work");
  } finally {
    await engine.dispose();
  }
});

test.run();
