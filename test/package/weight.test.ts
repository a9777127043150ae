// What the built package adds to a user's bundle. install.test.ts holds its size on disk.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { chatBundle, gzippedSize } from "../../bench/weights.ts";
import { importModule } from "../../conformance/backends.ts";
import { OWN_CASES, templatePath } from "../../conformance/corpus.ts";
import { chatc } from "../cli/chatc.ts";
import { corpus, corpusTest, root } from "../support/needs.ts";

async function moduleOf(folder, name) {
  const { status, stdout, stderr } = await chatc(["compile", templatePath(folder, name), "--minify"]);
  assert.is(status, 0, stderr);
  return stdout;
}

function assertGzipsUnder(code, limit) {
  const size = gzippedSize(code);
  assert.ok(size < limit, `${size} bytes gzipped, and the limit is ${limit}`);
}

corpusTest("Qwen3's module is under 9 kB", async () => {
  assertGzipsUnder(await moduleOf(corpus, "qwen3-0.6b"), 9000);
});

corpusTest("with adapt and parseReply, it is under 49.95 kB", async () => {
  assertGzipsUnder(await chatBundle(await moduleOf(corpus, "qwen3-0.6b")), 49_950);
});

test("adapt and parseReply work in a bundle from which all else was shaken", async () => {
  const code = await chatBundle(await moduleOf(OWN_CASES, "json-calls"));
  const { default: template, adapt, parseReply } = await importModule(code);
  const call = { id: "call_1", type: "function", function: { name: "add", arguments: '{"a": 1}' } };
  const question = { role: "user", content: "Hi" };
  const prompt = template.apply({ messages: [question], add_generation_prompt: true });
  const text = template.apply(adapt(template, { messages: [question, { role: "assistant", tool_calls: [call] }] }));
  assert.equal(parseReply(template, text.slice(prompt.length)).tool_calls[0].function, {
    name: "add",
    arguments: { a: 1 },
  });
});

test("the licences of the bundled packages are shipped", () => {
  const licences = readFileSync(join(root, "dist/BUNDLED-LICENSES.txt"), "utf8");
  for (const name of ["chevrotain", "hono", "hyparquet", "protobufjs", "@huggingface/hub"]) {
    assert.match(licences, new RegExp(`^# ${name} .*\n\n[^]{200}`, "m"));
  }
});

test.run();
