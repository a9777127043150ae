// The engine's process, with the built package. Linux tells a process's children and their memory.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel, ModelError } from "../../dist/inference.js";
import { cpuQuota } from "../../inference/engine/machine.ts";
import { runNode, startNode } from "../cli/chatc.ts";
import { folderWith } from "../support/hub.ts";
import { root, testIf } from "../support/needs.ts";
import { until } from "../support/until.ts";
import { fixture, recorded } from "./support.ts";

const linuxTest = testIf(process.platform === "linux", "Linux");
const { messages, text } = recorded("smollm2", "expected.json").chat;
const ENDLESS = { logitBias: { 2: -100 } };
const LOADING = `const { loadModel } = await import("chatc/inference");
  const loading = loadModel(${JSON.stringify(fixture("smollm2"))}, { device: "cpu" });`;

const proc = (pid, file) => readFileSync(`/proc/${pid}/${file}`, "utf8");
const engineOf = (pid) =>
  proc(pid, `task/${pid}/children`)
    .match(/\d+/g)
    ?.find((child) => proc(child, "cmdline").includes("engine.js"));
const megabytesOf = (pid) => Number(/VmRSS:\s*(\d+)/.exec(proc(pid, "status"))[1]) / 1000;
// A container may have no process that collects orphans.
function hasEnded(pid) {
  try {
    return /State:\s*Z/.test(proc(pid, "status"));
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes(error.code)) return true;
    throw error;
  }
}

linuxTest("a crash fails the replies in progress with a ModelError, and the next call starts again", async () => {
  const model = await loadModel(fixture("smollm2"), { device: "cpu" });
  for (const signal of ["SIGSEGV", "SIGKILL"]) {
    const replies = [1, 2].map(() => model.generate({ messages }, ENDLESS).catch((error) => error));
    process.kill(Number(engineOf(process.pid)), signal);
    for (const error of await Promise.all(replies)) {
      assert.equal([error instanceof ModelError, error.code], [true, "crashed"]);
      assert.match(error.message, signal);
    }
    const again = await Promise.all([1, 2].map(() => model.generate({ messages }, { maxNewTokens: 24 })));
    assert.equal(
      again.map(({ message }) => message.content),
      [text, text],
    );
  }
  await model.dispose();
  assert.not.ok(engineOf(process.pid));
});

linuxTest("a check of its health finds a crash, and starts the engine again", async () => {
  const model = await loadModel(fixture("smollm2"), { device: "cpu" });
  assert.ok(await model.isUp());
  process.kill(Number(engineOf(process.pid)), "SIGKILL");
  await until(async () => !(await model.isUp()), "it is down");
  await until(() => model.isUp(), "it is up again");
  await model.dispose();
});

linuxTest("an extreme repetition penalty is not taken for damaged weights", async () => {
  const model = await loadModel(fixture("smollm2"), { device: "cpu" });
  for (const repetitionPenalty of [1e-300, 1e300]) {
    const { usage } = await model.generate(
      { messages },
      { ...ENDLESS, repetitionPenalty, temperature: 1, maxNewTokens: 3 },
    );
    assert.is(usage.completionTokens, 3);
  }
  await model.dispose();
});

linuxTest("the engine ends with a parent that is killed, even while its main thread is stuck", async () => {
  // Writing the weights never returns.
  const hook = folderWith({
    "stick.cjs":
      'const fs = require("node:fs"); fs.fsyncSync = () => { fs.writeFileSync(process.env.STUCK, ""); for (;;); };',
  });
  const env = {
    CHATC_CACHE: folderWith(),
    STUCK: join(hook, "stuck"),
    NODE_OPTIONS: `--require ${JSON.stringify(join(hook, "stick.cjs"))}`,
  };
  const parent = startNode(["--input-type=module", "-e", `${LOADING} await loading;`], { cwd: root, env });
  await until(() => existsSync(env.STUCK));
  const engine = engineOf(parent.pid);
  parent.kill("SIGKILL");
  await until(() => hasEnded(engine));
});

linuxTest("an idle engine ends with a parent that just finishes", async () => {
  const script = `${LOADING} await loading; console.log((await import("node:fs")).readFileSync(\`/proc/self/task/\${process.pid}/children\`, "utf8"));`;
  const parent = startNode(["--input-type=module", "-e", script], { cwd: root });
  const [[line]] = await Promise.all([once(createInterface(parent.stdout), "line"), once(parent, "close")]);
  assert.match(line, /^\d+ $/);
  await until(() => hasEnded(line.trim()));
});

for (const order of ["chatc first", "transformers.js first"]) {
  test(`one process uses chatc and transformers.js, ${order}`, async () => {
    const script = `const messages = ${JSON.stringify(messages)};
      async function ours() {
        ${LOADING}
        const model = await loading;
        return async () => (await model.generate({ messages }, { maxNewTokens: 24 })).message.content;
      }
      async function theirs() {
        const { AutoModelForCausalLM, Tensor } = await import("@huggingface/transformers");
        const model = await AutoModelForCausalLM.from_pretrained(${JSON.stringify(fixture("exported"))}, { dtype: "q8", local_files_only: true });
        const row = (...values) => new Tensor("int64", BigInt64Array.from(values), [1, values.length]);
        return async () => (await model({ input_ids: row(5n, 6n), attention_mask: row(1n, 1n) })).logits.dims.join();
      }
      const uses = [];
      for (const load of ${order === "chatc first" ? "[ours, theirs]" : "[theirs, ours]"}) uses.push(await load());
      const results = [];
      for (const use of [...uses, ...uses]) results.push(await use());
      console.log(JSON.stringify(results));`;
    const { status, stdout, stderr } = await runNode(["--input-type=module", "-e", script], { cwd: root });
    assert.is(status, 0, stderr);
    const pair = order === "chatc first" ? [text, "1,2,264"] : ["1,2,264", text];
    assert.equal(JSON.parse(stdout), [...pair, ...pair]);
  });
}

test("chatc loads no native code into its caller, where another version of ONNX Runtime may be", async () => {
  const script = `${LOADING} await (await loading).generate({ messages: ${JSON.stringify(messages)} }, { maxNewTokens: 1 });
    console.log(process.report.getReport().sharedObjects.filter((path) => /onnxruntime/.test(path)).length);`;
  assert.is((await runNode(["--input-type=module", "-e", script], { cwd: root })).stdout, "0\n");
});

linuxTest(
  "waves of 50 clients with random aborts get the replies that each would get alone, with flat memory",
  async () => {
    const model = await loadModel(fixture("qwen3"), { device: "cpu", cacheMegabytes: 4, threads: 1 });
    const requestOf = (client) => ({
      messages: [{ role: "user", content: `${"shared ".repeat(client % 20)}${client}`.padEnd(100 + 4 * client, ".") }],
    });
    const optionsOf = (client) => ({ ...ENDLESS, temperature: 1, seed: client, maxNewTokens: 10 + (client % 17) });
    const alone = [];
    for (let client = 0; client < 50; client++)
      alone.push((await model.generate(requestOf(client), optionsOf(client))).message);
    let random = 1;
    let aborted = 0;
    async function visit(expected, client) {
      random = (random * 48271) % 2147483647;
      const signal = random % 3 ? undefined : AbortSignal.timeout(random % 150);
      const { message } = await model.generate(requestOf(client), { ...optionsOf(client), signal }).catch((error) => {
        assert.is(error, signal?.reason);
        aborted++;
        return { message: expected };
      });
      assert.equal(message, expected);
    }
    const sizes = [];
    for (let wave = 1; wave <= 40; wave++) {
      await Promise.all(alone.map(visit));
      sizes.push(megabytesOf(engineOf(process.pid)));
    }
    assert.ok(aborted > 50);
    // The first waves let the heaps reach their working size. Keeping each reply's cache would add 200 MB after them.
    const growth = Math.min(...sizes.slice(-5)) - Math.max(...sizes.slice(15, 20));
    assert.ok(growth < 20, `the engine grew by ${growth} MB`);
    await model.dispose();
  },
);

test("a container's CPU limit is the least of its control groups'", () => {
  const quota = (files) => cpuQuota(folderWith(files));
  assert.is(quota({ "sys/fs/cgroup/cpu.max": "max 100000\n" }), Infinity);
  assert.is(quota({ "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "250000 100000\n" }), 2.5);
  const nested = { "sys/fs/cgroup/a/cpu.max": "200000 100000\n", "sys/fs/cgroup/a/b/cpu.max": "max 100000\n" };
  assert.is(quota({ "proc/self/cgroup": "0::/a/b\n", ...nested }), 2);
  const first = (limit) => ({
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": `${limit}\n`,
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
  });
  assert.equal([quota(first(300000)), quota(first(-1))], [3, Infinity]);
});

test.run();
