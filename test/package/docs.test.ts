// Runs the manual's examples. In a js block, a line that ends in `// => VALUE` must give that value.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { CLI, chatc, runNode } from "../cli/chatc.ts";
import { folderWith } from "../support/hub.ts";
import { DEFAULT_MODEL, modelTest } from "../support/model.ts";
import { root } from "../support/needs.ts";

const pages = [
  "README.md",
  ...readdirSync(join(root, "docs"), { recursive: true, encoding: "utf8" }).map((name) => `docs/${name}`),
]
  .filter((name) => name.endsWith(".md"))
  .map((name) => ({ name, text: readFileSync(join(root, name), "utf8") }));
const blocksIn = (text, language) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\`$`, "gm"))].map((match) => match[1]);

/** A project in which chatc is installed, with the packages that the examples import. */
function project(files) {
  const folder = folderWith({ "chat.jinja": "{{ messages[0].content }}", ...files });
  mkdirSync(join(folder, "node_modules/.bin"), { recursive: true });
  symlinkSync(root, join(folder, "node_modules/chatc"), "junction");
  symlinkSync(CLI, join(folder, "node_modules/.bin/chatc"));
  for (const name of ["esbuild", "openai", "@langchain", "langchain", "ai", "zod"])
    symlinkSync(join(root, "node_modules", name), join(folder, "node_modules", name), "junction");
  return folder;
}

for (const { name, text } of pages) {
  for (const [index, code] of blocksIn(text, "js").entries()) {
    // A client's example needs a server; the service's own tests make the same calls.
    if (code.includes("baseURL") || code.includes("endpoint:")) continue;
    (code.includes(DEFAULT_MODEL) ? modelTest : test)(`${name}, example ${index + 1}`, async () => {
      const checked = code.replace(/^( *)(.+); \/\/ => (.+)$/gm, "$1same($2, $3);");
      const cwd = project({ "example.mjs": `import { deepStrictEqual as same } from "node:assert";\n${checked}` });
      if (code.includes('"./smollm.js"')) await chatc(["compile", "chat.jinja", "-o", "smollm.js"], { cwd });
      const { status, stderr } = await runNode(["example.mjs"], {
        cwd,
        env: { HF_HUB_OFFLINE: process.env.HF_HUB_OFFLINE ?? "" },
      });
      assert.is(status, 0, stderr);
    });
  }
}

test("the README's steps take a new template into a model's folder, and chat with it", () => {
  const steps = blocksIn(pages[0].text, "sh").find((block) => block.includes("chatc save"));
  const cwd = project({});
  cpSync(join(root, "test/fixtures/models/smollm2"), join(cwd, "my-model"), { recursive: true });
  const env = {
    ...process.env,
    PATH: join(cwd, "node_modules/.bin") + delimiter + process.env.PATH,
    CHATC_CACHE: folderWith(),
  };
  const { status, stdout, stderr } = spawnSync("sh", ["-ec", steps], { cwd, env, input: "Hi\n", encoding: "utf8" });
  assert.is(status, 0, stderr);
  assert.match(stdout, "<|im_start|>user\nHi<|im_end|>");
  assert.is(
    readFileSync(join(cwd, "my-model/chat_template.jinja"), "utf8"),
    readFileSync(join(cwd, "my.jinja"), "utf8"),
  );
  assert.match(stderr, /tokens/);
});

test("every command and flag in the manual's examples exists", async () => {
  const commands = pages.flatMap(({ text }) => [
    ...blocksIn(text, "sh")
      .join("")
      .matchAll(/\bchatc ([a-z]+) (.*)/g),
  ]);
  assert.ok(commands.length > 10);
  for (const name of new Set(commands.map((match) => match[1]))) {
    const uses = commands.filter((match) => match[1] === name);
    const { stdout } = await chatc([name, "--help"]);
    assert.match(stdout, `Usage: chatc ${name}`);
    for (const flag of uses.flatMap((use) => use[2].split(/[|#]/)[0].match(/--[\w-]+/g) ?? []))
      assert.match(stdout, flag);
  }
});

test("every link leads to a file and a heading, and the README lists every page", () => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  for (const { name, text } of pages) {
    if (name !== "README.md") assert.match(pages[0].text, `(${name})`);
    for (const [link, path, anchor] of text
      .replace(/```.*?```|`[^`\n]*`/gs, "")
      .matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
      const file = path ? join(root, dirname(name), path) : join(root, name);
      assert.ok(existsSync(file), `${name} ${link}`);
      const headings =
        anchor && [...readFileSync(file, "utf8").matchAll(/^#+ (.*)/gm)].map((match) => anchorOf(match[1]));
      assert.ok(!anchor || headings.includes(anchor), `${name} ${link}`);
    }
  }
});

test.run();
