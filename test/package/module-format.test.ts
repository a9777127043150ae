// The kind of module that `chatc compile` writes.
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { addCompile } from "../../cli/compile.ts";
import { printed } from "../cli/chatc.ts";
import { folderWith } from "../support/hub.ts";
import { chatcWith } from "../support/in-process.ts";

const chatc = chatcWith(addCompile);
const IN_COMMONJS = { "package.json": '\ufeff{ "type": "commonjs" }' };

for (const [what, files, output, isCommonJs, ...flags] of [
  ["a .js file in a CommonJS project", IN_COMMONJS, "out/t.js", true],
  ["a minified one", IN_COMMONJS, "t.js", true, "--minify"],
  ["a .mjs file there", IN_COMMONJS, "t.mjs", false],
  ["a .js file under a nearer package.json with no type", { ...IN_COMMONJS, "out/package.json": "{}" }, "out/t.js"],
  ["a .cjs file in a project of ES modules", { "package.json": '{ "type": "module" }' }, "t.cjs", true],
]) {
  test(`${what} is ${isCommonJs ? "CommonJS" : "an ES module"}`, async () => {
    const cwd = folderWith({ ...files, "t.jinja": "{{ 1 + 1 }}" });
    assert.equal(await chatc(["compile", "t.jinja", "-o", output, ...flags], { cwd }), printed(""));
    const path = join(cwd, output);
    const types = readFileSync(path.replace(/\.([cm]?)js$/, ".d.$1ts"), "utf8");
    assert.match(types, isCommonJs ? "export = template" : "export default template");
    if (!isCommonJs) return assert.match(readFileSync(path, "utf8"), /^export \{\s+\w+ as default/m);
    const required = createRequire(path)(path);
    const { default: imported } = await import(pathToFileURL(path).href);
    assert.equal([required.render(), required.default.render(), imported.render()], ["2", "2", "2"]);
  });
}

test("a damaged package.json is named, and nothing is written", async () => {
  const cwd = folderWith({ "package.json": "{", "t.jinja": "a" });
  const { status, stderr } = await chatc(["compile", "t.jinja", "-o", "t.js"], { cwd });
  assert.equal([status, readdirSync(cwd).sort()], [1, ["package.json", "t.jinja"]]);
  assert.match(stderr, /Cannot read the "type" in .*package\.json/);
});

test.run();
