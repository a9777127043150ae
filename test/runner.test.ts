import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { root } from "./support/needs.ts";

function outcomeOf(body) {
  // Inside node_modules, so that the file finds uvu and no other run finds the file.
  const parent = join(root, "node_modules", ".cache");
  mkdirSync(parent, { recursive: true });
  const folder = mkdtempSync(join(parent, "runner-"));
  if (body) writeFileSync(join(folder, "a.test.ts"), `import { test } from "uvu"; ${body}`);
  const { status, stdout } = spawnSync(process.execPath, ["--import", "tsx", "scripts/test.ts", folder], { cwd: root });
  rmSync(folder, { recursive: true });
  return { status, output: String(stdout) };
}

test("the test command passes a sound file", () => {
  assert.is(outcomeOf('test("a", () => {}); test.run();').status, 0);
});

test("a failure is shown at its place in the source", () => {
  const { status, output } = outcomeOf('\n\ntest("a", () => { throw new Error("No"); }); test.run();');
  assert.is(status, 1);
  assert.match(output, "a.test.ts:3:25");
});

test("the test command fails where uvu alone would pass", () => {
  const faults = {
    "no file": "",
    "no run": 'test("a", () => {});',
    "a hook that throws": 'test.before(() => { throw 1; }); test("a", () => {}); test.run();',
    "a focused test": `test.${"only"}("a", () => {}); test.run();`,
  };
  for (const [fault, body] of Object.entries(faults)) assert.is(outcomeOf(body).status, 1, fault);
});

test.run();
