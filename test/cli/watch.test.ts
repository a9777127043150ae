import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { folderWith } from "../support/hub.ts";
import { CLI, chatc, startNode } from "./chatc.ts";

const chat = (content) => JSON.stringify([{ role: "user", content }]);
const template = (mark) => `${mark}:{{ messages[0].content }}`;

/** Runs `steps` with a function that waits for the next output to match. */
async function watching(args, options, steps) {
  const child = startNode([CLI, "render", ...args, "--watch"], options);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  try {
    await steps(async (pattern) => {
      for (let tries = 0; tries < 1000 && !pattern.test(output) && child.exitCode === null; tries++) await sleep(20);
      assert.match(output, pattern);
      output = "";
    });
  } finally {
    child.kill();
  }
}

test("it follows edits, saves by rename, mistakes and deletions", async () => {
  const cwd = folderWith({ "t.jinja": template("a"), "r.json": chat("Hi") });
  const write = (name, text) => writeFileSync(join(cwd, name), text);
  await watching(["t.jinja", "r.json"], { cwd }, async (shows) => {
    await shows(/a:Hi/);
    for (const mark of ["b", "c"]) {
      write("t.tmp", template(mark));
      renameSync(join(cwd, "t.tmp"), join(cwd, "t.jinja"));
      await shows(new RegExp(`${mark}:Hi`));
    }
    write("t.jinja", "{% if a %}");
    await shows(/t.jinja:1:4: This if has no/);
    rmSync(join(cwd, "t.jinja"));
    await shows(/No such file/);
    write("t.jinja", template("d"));
    await shows(/d:Hi/);
    write("r.json", "[{");
    await shows(/r.json:1:/);
    write("r.json", chat("Ho"));
    await shows(/d:Ho/);
  });
});

test("it explains a piped request through a folder whose template starts broken", async () => {
  const cwd = folderWith({ "m/chat_template.jinja": "{{" });
  await watching(["m", "--explain", "--name", "rag"], { cwd, input: chat("Hi") }, async (shows) => {
    await shows(/no template named "rag"/);
    mkdirSync(join(cwd, "m/additional_chat_templates"));
    writeFileSync(join(cwd, "m/additional_chat_templates/rag.jinja"), template("a"));
    await shows(/messages\[0\].content │ Hi/);
  });
});

test("with nothing to watch it fails", async () => {
  const { status, stderr } = await chatc(["render", "t.jinja", "--watch"], { cwd: folderWith(), input: chat("Hi") });
  assert.is(status, 1);
  assert.match(stderr, "found none at t.jinja");
});

test.run();
