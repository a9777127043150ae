// What the built package adds to a user's bundle. install.test.ts holds its size on disk.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { chatBundle, gzippedSize } from "../../bench/weights.ts";
import { importModule } from "../../conformance/backends.ts";
import { OWN_CASES, templatePath } from "../../conformance/corpus.ts";
import manifest from "../../package.json" with { type: "json" };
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

/** The name and the text of each licence in the package. */
const licences = new Map(
  readFileSync(join(root, "dist/BUNDLED-LICENSES.txt"), "utf8")
    .split(/^# (?=\S+ \d+\.\d+\.\d+\S*$)/m)
    .slice(1)
    .map((section) => [section.split(" ")[0], section]),
);
/** esbuild starts the code of each file with a comment that names it, except in the playground's minified page. */
const bundled = new Set(
  readdirSync(join(root, "dist"), { recursive: true })
    .filter((name) => name.endsWith(".js"))
    .flatMap((name) => [
      ...readFileSync(join(root, "dist", name), "utf8").matchAll(/^ *\/\/ \S*node_modules\/((?:@[^/]+\/)?[^/]+)\//gm),
    ])
    .map(([, name]) => name),
);

test("the licence of each bundled package is shipped, with its terms", () => {
  for (const name of ["chevrotain", "protobufjs", "@huggingface/hub", "@mlc-ai/web-xgrammar"])
    assert.ok(bundled.has(name), name);
  const terms = /Permission is hereby granted|Permission to use|Redistribution and use|TERMS AND CONDITIONS/;
  assert.equal(
    [...bundled, "preact", "@codemirror/view", ...licences.keys()].filter((name) => !terms.test(licences.get(name))),
    [],
  );
});

test("no dependency is bundled as well, but for three that the manual names", () => {
  assert.equal(
    Object.keys(manifest.dependencies).filter((name) => bundled.has(name)),
    ["@mlc-ai/web-xgrammar", "hyparquet", "image-meta"],
  );
});

test.run();
