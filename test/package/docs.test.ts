// Checks the manual's examples, commands and links. In a js block, a line that ends in `// => VALUE` must give that value.
// The guides' blocks depend on each other, so guides.test.ts runs those.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { createProgram } from "../../cli/program.ts";
import { CLI, chatc, runNode } from "../cli/chatc.ts";
import { folderWith } from "../support/hub.ts";
import { binIn, linkPackages } from "../support/installed.ts";
import { DEFAULT_MODEL, modelTest } from "../support/model.ts";
import { root } from "../support/needs.ts";
import { codeIn, isGuide, pages, readPage } from "./manual.ts";

/** A project in which chatc is installed, with the packages that the examples import. */
function project(files) {
  const folder = folderWith({ "package.json": '{ "type": "module" }', ...files });
  mkdirSync(join(folder, "node_modules/.bin"), { recursive: true });
  symlinkSync(root, join(folder, "node_modules/chatc"), "junction");
  symlinkSync(CLI, binIn(folder));
  linkPackages(folder, ["esbuild", "openai", "@langchain", "langchain", "ai", "zod"]);
  return folder;
}

const examples = pages
  .filter((page) => !isGuide(page))
  .flatMap(({ name, text }) =>
    codeIn(text, "js").map((code, index) => ({ title: `${name}, example ${index + 1}`, code })),
  )
  // A client's example needs a server; the service's own tests make the same calls.
  .filter(({ code }) => !code.includes("baseURL") && !code.includes("endpoint:"));

/** Each example is a module of its own, and all run in one process. That must end by itself, as a user's program would. */
async function runExamples(chosen) {
  const modules = chosen.map(({ code }, index) => [
    `${index}.mjs`,
    `import { deepStrictEqual as same } from "node:assert";\n${code.replace(/^( *)(.+); \/\/ => (.+)$/gm, "$1same($2, $3);")}`,
  ]);
  const main = `
    for (const [index, title] of ${JSON.stringify(chosen.map(({ title }) => title))}.entries()) {
      await import("./" + index + ".mjs").catch((error) => {
        console.error(title, error);
        process.exitCode = 1;
      });
    }
    console.log("\\nAll have run.");`;
  const cwd = project({ ...Object.fromEntries(modules), "main.mjs": main, "chat.jinja": "{{ messages[0].content }}" });
  if (chosen.some(({ code }) => code.includes('"./smollm.js"'))) {
    await chatc(["compile", "chat.jinja", "-o", "smollm.js"], { cwd });
  }
  const env = { HF_HUB_OFFLINE: process.env.HF_HUB_OFFLINE ?? "" };
  const { status, stdout, stderr } = await runNode(["main.mjs"], { cwd, env });
  assert.is(status, 0, stderr);
  assert.match(stdout, "All have run.");
  assert.ok(chosen.length > 5);
}

const namesModel = ({ code }) => code.includes(DEFAULT_MODEL);
test("the examples that need no model run", () => runExamples(examples.filter((example) => !namesModel(example))));
modelTest("the examples that name a model run", () => runExamples(examples.filter(namesModel)));

test("the README's steps take a new template into a model's folder, and chat with it", () => {
  const steps = codeIn(readPage("README.md").text, "sh").find((block) => block.includes("chatc save"));
  const [template] = codeIn(readPage("docs/guides/write-a-template.md").text, "jinja");
  const cwd = project({ "my.jinja": template });
  cpSync(join(root, "test/fixtures/models/smollm2"), join(cwd, "my-model"), { recursive: true });
  const env = {
    ...process.env,
    PATH: join(cwd, "node_modules/.bin") + delimiter + process.env.PATH,
    CHATC_CACHE: folderWith(),
  };
  const { status, stdout, stderr } = spawnSync("sh", ["-ec", steps], { cwd, env, input: "Hi\n", encoding: "utf8" });
  assert.is(status, 0, stderr);
  assert.match(stdout, "<|im_start|>user\nHi<|im_end|>");
  assert.is(readFileSync(join(cwd, "my-model/chat_template.jinja"), "utf8"), template);
  assert.match(stderr, /tokens/);
});

test("every command and flag in the manual's examples exists", () => {
  const { commands } = createProgram();
  const uses = pages.flatMap(({ text }) => [
    ...codeIn(text, "sh")
      .join("")
      .replaceAll("\\\n", " ")
      .matchAll(/\bchatc ([a-z]+)\b([^|#\n]*)/g),
  ]);
  assert.ok(uses.length > 10);
  for (const [use, name, rest] of uses) {
    const command = commands.find((one) => one.name() === name);
    assert.ok(command, use);
    const options = [command, ...command.commands].flatMap((one) => one.createHelp().visibleOptions(one));
    for (const flag of rest.match(/--[\w-]+/g) ?? []) {
      assert.ok(
        options.some(({ long }) => long === flag),
        `${flag} in ${use}`,
      );
    }
  }
});

test("the index lists every page", () => {
  const index = readPage("docs/README.md");
  const unlisted = pages
    .map(({ name }) => name)
    .filter((name) => name.startsWith("docs/") && name !== index.name)
    .filter((name) => !index.text.includes(`(${name.slice("docs/".length)})`));
  assert.equal(unlisted, []);
});

test("every link leads to a file and a heading", () => {
  const withoutBlocks = (text) => text.replace(/```.*?```/gs, "");
  const anchorsIn = (file) =>
    [...withoutBlocks(readFileSync(file, "utf8")).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/\]\(.*?\)|[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...pages, readPage("CONTRIBUTING.md"), readPage("CHANGELOG.md")].flatMap(({ name, text }) =>
    [
      ...withoutBlocks(text)
        .replace(/`[^`\n]*`/g, "")
        .matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g),
    ]
      .filter(([, path, anchor]) => {
        const file = path ? join(root, dirname(name), path) : join(root, name);
        return !existsSync(file) || (anchor && !anchorsIn(file).includes(anchor));
      })
      .map(([link]) => `${name} ${link}`),
  );
  assert.equal(broken, []);
});

test.run();
