import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { folderWith } from "../support/hub.ts";
import { CLI, printed, runNode } from "./chatc.ts";

function setUp(source) {
  const cwd = folderWith({ "t.jinja": source, "r.json": '[{"role": "user", "content": "hi"}]' });
  const env = { CHATC_CACHE: join(cwd, "cache") };
  const render = (flags = [], node = []) =>
    runNode([...node, CLI, "render", "t.jinja", "r.json", ...flags], { cwd, env });
  const entry = () => join(cwd, "cache/scripts", readdirSync(join(cwd, "cache/scripts"))[0]);
  return { cwd, render, entry };
}

test("a second run takes the kept code, and an edit is seen", async () => {
  const { cwd, render, entry } = setUp("one {{ messages[0].content }}");
  assert.equal(await render(), printed("one hi"));
  const { key, scripts } = JSON.parse(readFileSync(entry(), "utf8"));
  scripts[0].body = scripts[0].body.replace("one ", "kept ");
  writeFileSync(entry(), JSON.stringify({ key, scripts }));
  assert.equal(await render(), printed("kept hi"));
  writeFileSync(join(cwd, "t.jinja"), "two");
  assert.equal(await render(), printed("two"));
});

test("kept code gives the same errors, and obeys limits", async () => {
  const { render } = setUp("\n{{ 'a' + messages[0].missing }}");
  const first = await render();
  assert.match(first.stderr, "t.jinja:2:10: Can't add this to a string: messages[0].missing is undefined");
  assert.equal(await render(), first);
  assert.match((await render(["--limits", "sourceLength=5"])).stderr, "limits.sourceLength");
});

test("a damaged entry, a cache that can't be written and forbidden eval change nothing", async () => {
  const { render, entry } = setUp("text");
  await render();
  assert.equal(await render([], ["--disallow-code-generation-from-strings"]), printed("text"));
  writeFileSync(entry(), '{"key": "');
  assert.equal(await render(), printed("text"));
  const blocked = setUp("text");
  writeFileSync(join(blocked.cwd, "cache"), "a file");
  assert.equal(await blocked.render(), printed("text"));
});

test.run();
