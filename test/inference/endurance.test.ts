// Long chats and killed processes, with the built package.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { CLI, chatc, runNode, startNode } from "../cli/chatc.ts";
import { folderWith, withHub } from "../support/hub.ts";
import { root } from "../support/needs.ts";
import { fixture, recorded } from "./support.ts";

const { messages, text } = recorded("smollm2", "expected.json").chat;
const generate = (model) => ["generate", model, messages[0].content, "--max-new-tokens", "24", "--device", "cpu"];
const namesUnder = (folder) => readdirSync(folder, { recursive: true }).join("\n");

test("memory is flat over 200 turns", async () => {
  // Each turn rewrites the chat, so the cache is cut back and grown again. Every fifth is left halfway.
  // The texts come round again, since the tokenizer keeps new ones up to a limit of its own.
  const script = `import { loadModel } from "chatc/inference";
    const model = await loadModel(${JSON.stringify(fixture("qwen3"))}, { device: "cpu" });
    for (let turn = 1; turn <= 500; turn++) {
      const messages = [{ role: "user", content: "a".repeat(300) + String(turn % 7).padEnd(100, "b") }];
      for await (const event of model.stream({ messages }, { maxNewTokens: 8 })) if (turn % 5 === 1) break;
      if (turn !== 300 && turn !== 500) continue;
      gc();
      console.log(JSON.stringify(process.memoryUsage()));
    }`;
  // The first 300 turns let the heaps reach their working size, which a small nursery keeps low.
  const flags = ["--expose-gc", "--max-semi-space-size=1", "--input-type=module"];
  const { stdout, stderr } = await runNode([...flags, "-e", script], { cwd: root });
  assert.is(stderr, "");
  const [before, after] = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  // Keeping each turn's cache would add 80 MB to the process.
  for (const [kind, megabytes] of Object.entries({ rss: 30, heapUsed: 1 })) {
    const growth = (after[kind] - before[kind]) / 1e6;
    assert.ok(growth < megabytes, `${kind} grew by ${growth} MB`);
  }
});

test("a build that is killed halfway doesn't break the next run", async () => {
  const env = { CHATC_CACHE: folderWith() };
  // Dies once the weights are written and before the graph is.
  const hook = folderWith({ "die.cjs": 'require("node:fs").fsyncSync = () => process.kill(process.pid, "SIGKILL");' });
  const NODE_OPTIONS = `--require ${JSON.stringify(join(hook, "die.cjs"))}`;
  assert.is((await chatc(generate(fixture("smollm2")), { env: { ...env, NODE_OPTIONS } })).stdout, "");
  assert.match(namesUnder(env.CHATC_CACHE), /partial-.*model\.onnx\.data/);
  assert.is((await chatc(generate(fixture("smollm2")), { env })).stdout, `${text}\n`);
});

test("a download that is killed halfway doesn't break the next run", () => {
  const files = readdirSync(fixture("smollm2")).map((name) => [name, readFileSync(fixture("smollm2", name))]);
  return withHub(Object.fromEntries(files), async (hub) => {
    const { sendFile } = hub;
    const stalled = new Promise((resolve) => {
      hub.sendFile = (bytes, request, response) => {
        if (request.headers.range || !request.url.endsWith(".safetensors"))
          sendFile.call(hub, bytes, request, response);
        else response.writeHead(200, { "content-length": bytes.length }).write(bytes.subarray(0, 50_000), resolve);
      };
    });
    const child = startNode([CLI, ...generate(hub.id)], { env: hub.env });
    const closed = once(child, "close");
    await Promise.race([stalled, closed]);
    await setTimeout(100);
    child.kill("SIGKILL");
    await closed;
    assert.match(namesUnder(hub.env.HF_HOME), /incomplete/);
    hub.sendFile = sendFile;
    assert.is((await chatc(generate(hub.id), { env: hub.env })).stdout, `${text}\n`);
  });
});

test.run();
