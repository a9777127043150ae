// The built package, used from a plain Node process.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { folderWith } from "../support/hub.ts";
import { root } from "../support/needs.ts";
import { fixture, recorded } from "./support.ts";

const { messages, text } = recorded("smollm2", "expected.json").chat;

function runWithModel(body, cwd = root) {
  const script = `import { loadModel } from "chatc/inference";
    const model = await loadModel(${JSON.stringify(fixture("smollm2"))}, { device: "cpu" });
    const request = ${JSON.stringify({ messages })};
    ${body}`;
  return spawnSync(process.execPath, ["--input-type=module", "-e", script], { cwd, encoding: "utf8", timeout: 60_000 });
}

test("it replies, prints nothing of its own, and lets the process end without dispose", () => {
  const { status, stdout, stderr } = runWithModel(
    "process.stdout.write((await model.generate(request, { maxNewTokens: 24 })).message.content);",
  );
  assert.equal({ status, stdout, stderr }, { status: 0, stdout: text, stderr: "" });
});

test("a process that exits in the middle of a reply keeps its exit code", () => {
  for (let attempt = 0; attempt < 3; attempt++) {
    const { status, stderr } = runWithModel("for await (const event of model.stream(request)) process.exit(7);");
    assert.equal({ status, stderr }, { status: 7, stderr: "" });
  }
});

test("without onnxruntime-node, it says what to install", () => {
  const manifest = readFileSync(join(root, "package.json"), "utf8");
  const folder = folderWith({ "package.json": manifest });
  cpSync(join(root, "dist"), join(folder, "dist"), { recursive: true });
  for (const name of Object.keys(JSON.parse(manifest).dependencies)) {
    const link = join(folder, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(root, "node_modules", name), link, "junction");
  }
  assert.match(runWithModel("", folder).stderr, /npm install onnxruntime-node/);
});

test.run();
