import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel } from "../../dist/inference.js";
import { folderWith, withHub } from "../support/hub.ts";
import { root } from "../support/needs.ts";
import { chatc, runNode } from "./chatc.ts";

const folder = join(root, "test/fixtures/models/llama");
const files = Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));
const demo = (env: Record<string, string>) => runNode(["--import", "tsx", "scripts/demo.ts", "Hi"], { cwd: root, env });

async function libraryReply(options: object): Promise<string> {
  const model = await loadModel(folder);
  const request = { messages: [{ role: "user", content: "Hi" }], add_generation_prompt: true };
  const { message } = await model.generate(request, options).finally(() => model.dispose());
  assert.ok(message.content);
  return message.content;
}

test("generate prints the library's reply, and notes apart that it was cut off", async () => {
  const flags = "--temperature 1.5 --top-k 0 --seed 7 --max-new-tokens 8".split(" ");
  assert.equal(await chatc(["generate", folder, "Hi", ...flags]), {
    status: 0,
    stdout: `${await libraryReply({ temperature: 1.5, topK: 0, seed: 7, maxNewTokens: 8 })}\n`,
    stderr: "The reply was cut off at the token limit.\n",
  });
});

test("generate offers a file's tools, and prints a call as a line of JSON", async () => {
  const parameters = { properties: { side: { enum: ["port"] } }, required: ["side"] };
  const own = folderWith({
    ...files,
    "config.json": JSON.stringify({ ...JSON.parse(files["config.json"]), max_position_embeddings: 2048 }),
    "tools.json": JSON.stringify([{ type: "function", function: { name: "turn", parameters } }]),
  });
  const args = ["generate", own, "Hi", "--tools", join(own, "tools.json"), "--tool-choice", "turn"];
  assert.match((await chatc(args)).stderr, "--emulate-tools");
  const { stdout, stderr } = await chatc([...args, "--emulate-tools"]);
  assert.match(stdout, /^.+\n$/, stderr);
  assert.equal(JSON.parse(stdout), { name: "turn", arguments: { side: "port" } });
});

test("a download shows its progress on standard error, and only once", () =>
  withHub({ ...files, "tokenizer.json": files["tokenizer.json"] + " ".repeat(2e6) }, async (hub) => {
    const run = () =>
      chatc(["generate", hub.id, "Hi", "--temperature", "0", "--max-new-tokens", "4"], { env: hub.env });
    const first = await run();
    assert.is(first.stdout, `${await libraryReply({ temperature: 0, maxNewTokens: 4 })}\n`);
    const lines = first.stderr.split("\n").filter((line) => line.includes("%"));
    assert.equal(
      lines.filter((line) => /^Downloaded 100% of \d MB/.test(line)),
      lines.slice(-1),
    );
    assert.not.match(first.stderr, /\b0%|\n\n/);
    assert.match(first.stderr, "100%");
    assert.not.match((await run()).stderr, /%/);
  }));

test("the demo shows the model's own prompt and its reply", () =>
  withHub(files, async (hub) => {
    hub.id = "HuggingFaceTB/SmolLM2-135M-Instruct";
    const { status, stdout } = await demo(hub.env);
    assert.is(status, 0);
    assert.match(stdout, "<|turn|>user\nHi<|end|>\n<|turn|>assistant\n");
    assert.ok(stdout.endsWith(`${await libraryReply({ temperature: 0, maxNewTokens: 128 })}\n`));
  }));

test("with no network the demo shows an embedded template's prompt, and says why there is no reply", () =>
  withHub({}, async (hub) => {
    hub.stop();
    const { status, stdout } = await demo(hub.env);
    assert.is(status, 0);
    assert.match(stdout, "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n");
    assert.match(stdout, /There is no reply.*connection refused/);
  }));

test.run();
