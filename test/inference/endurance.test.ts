// Killed processes, with the built package.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { CLI, chatc, startNode } from "../cli/chatc.ts";
import { folderWith, withHub } from "../support/hub.ts";
import { until } from "../support/until.ts";
import { fixture, recorded } from "./support.ts";

const { messages, text } = recorded("smollm2", "expected.json").chat;
const generate = (model) => ["generate", model, messages[0].content, "--max-new-tokens", "24", "--device", "cpu"];
const namesUnder = (folder) => readdirSync(folder, { recursive: true }).join("\n");

test("a build that is killed halfway doesn't break the next run", async () => {
  const env = { CHATC_CACHE: folderWith() };
  // Dies once the weights are written and before their index is.
  const hook = folderWith({ "die.cjs": 'require("node:fs").fsyncSync = () => process.kill(process.pid, "SIGKILL");' });
  const NODE_OPTIONS = `--require ${JSON.stringify(join(hook, "die.cjs"))}`;
  assert.is((await chatc(generate(fixture("smollm2")), { env: { ...env, NODE_OPTIONS } })).stdout, "");
  assert.match(namesUnder(env.CHATC_CACHE), /incomplete.model\.onnx\.data/);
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
    await until(() => /incomplete/.test(namesUnder(hub.env.HF_HOME)));
    child.kill("SIGKILL");
    await closed;
    assert.match(namesUnder(hub.env.HF_HOME), /incomplete/);
    hub.sendFile = sendFile;
    assert.is((await chatc(generate(hub.id), { env: hub.env })).stdout, `${text}\n`);
  });
});

test.run();
