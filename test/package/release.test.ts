// A program and a compiled module from each release, against the build.
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { CLI, runNode } from "../cli/chatc.ts";
import { folderWith } from "../support/hub.ts";
import { root } from "../support/needs.ts";

/** A field, a flag or an export that the release didn't have breaks no program. */
function withoutAdditions(value, old) {
  if (!value || !old || typeof value !== "object" || typeof old !== "object") return value;
  if (Array.isArray(value)) return value.map((item, index) => withoutAdditions(item, old[index]));
  return Object.fromEntries(Object.keys(old).map((key) => [key, withoutAdditions(value[key], old[key])]));
}

for (const release of ["4d87bd7", "d905b1d"]) {
  const folder = join(root, `test/fixtures/release-${release}`);
  const expected = JSON.parse(readFileSync(join(folder, "expected.json"), "utf8"));
  const cwd = folderWith({ "package.json": '{ "type": "module" }' });
  cpSync(folder, cwd, { recursive: true });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/chatc"), "junction");
  const { status, stdout, stderr } = await runNode(["program.mjs", CLI, join(root, "test/fixtures/models/smollm2")], {
    cwd,
  });

  for (const [part, old] of Object.entries(expected)) {
    test(`the program of ${release} gets the same results: ${part}`, () => {
      assert.is(status, 0, stderr);
      assert.equal(withoutAdditions(JSON.parse(stdout)[part], old), old);
    });
  }
}

test.run();
