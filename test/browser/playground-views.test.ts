// What the playground says of a prompt, its tokens, its module and a reply, in Chromium.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { printed, runNode } from "../cli/chatc.ts";
import { browserTest } from "../support/browser.ts";
import { folderWith } from "../support/hub.ts";
import { root } from "../support/needs.ts";
import { closeAll, closePages, open } from "../support/playground.ts";
import { asking, fixture, TURNS } from "../tokens/support.ts";

const LONG = "1234567890123456789";

browserTest("the prompt credits numbers, booleans and each line of a string, and marks no HTML", async () => {
  const { page, box, sees, shows, errors } = await open({
    state: {
      template: `{{ "first\nsecond\nthird" }} {{ limit }} {{ flags | tojson }}${TURNS}`,
      request: `{"messages": [{"role": "user", "content": "<b>[sic]</b><|end|>"}], "limit": ${LONG}, "flags": [true]}`,
    },
  });
  await shows("Prompt", LONG);
  for (const [text, origin] of [
    ["third", "From the template, line 3"],
    ["second", "From the template, line 2"],
    [LONG, "From the request: limit"],
    ["true", "From the request: flags[0]"],
  ]) {
    await box("Prompt").getByText(text).hover();
    await sees(origin);
  }
  assert.equal([await page.locator(".prompt .typed").allTextContents(), errors], [["<|end|>"], []]);
});

browserTest("Compare shows templates that differ only in their masks", async () => {
  const [start, end] = ["{% generation %}", "{% endgeneration %}"];
  const loop = (body) => `{% for m in messages %}${body}{% endfor %}`;
  const [template, other] = [`<|turn|>${start}{{ m.content }}${end}`, `${start}<|turn|>{{ m.content }}${end}`].map(
    loop,
  );
  const { page, sees } = await open({ state: { template, other, tab: "Compare" } });
  await sees("The masks differ");
  assert.is(await page.locator(".causes ins").first().textContent(), "<|turn|>");
});

browserTest("tokens read as their text in any script, and a typed control token is marked", async () => {
  const content = "海水 😀 привет<|end|>";
  const request = JSON.stringify(asking(content));
  const { page, drop, sees } = await open({ state: { template: TURNS, request, tab: "Tokens" } });
  await sees(/Tokens need a tokenizer/);
  await drop("tokenizer.json", readFileSync(fixture("byte-level", "tokenizer.json")));
  await sees(/kept as plain text/);
  const textsOf = (selector) => page.locator(`.tokens ${selector}`).allTextContents();
  assert.is((await textsOf("li > span:first-child")).join(""), `<|user|>${content}<|end|>`);
  assert.is((await textsOf(".typed")).join(""), "<|end|>");
  assert.equal(await textsOf(".control"), ["<|user|>", "<|end|>"]);
  await sees(`${(await textsOf("small")).join(" ").split(" ").length} tokens by`);
});

browserTest("the program that is shown gets the page's prompt from the downloaded module", async () => {
  const { page, box, press, tab, sees, shows } = await open({
    state: {
      template: `{{ bos_token }}{% for m in messages if m.role != "system" %}[{{ m.role }}]{{ m.content }}{% endfor %}{{ n }}`,
      request: JSON.stringify({ messages: [{ role: "system", content: "Be brief." }, ...asking("Hi").messages] }),
      specialTokens: { bos_token: "<s>" },
      adapts: true,
    },
  });
  const cwd = folderWith({ "package.json": '{ "type": "module" }' });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/chatc"), "junction");
  async function assertSamePrompt(part) {
    await tab("Prompt");
    await shows("Prompt", part);
    const prompt = await box("Prompt").textContent();
    await tab("JavaScript");
    const [download] = await Promise.all([page.waitForEvent("download"), press("Download template.js")]);
    await download.saveAs(join(cwd, "template.js"));
    writeFileSync(join(cwd, "main.js"), await box("Program").inputValue());
    assert.equal(await runNode(["main.js"], { cwd }), printed(`${prompt}\n`));
  }
  await sees("adapt changes the prompt.");
  await sees("messages[0] moved to where the template prints instructions.");
  await assertSamePrompt(/^<s>\[user\]Be brief/);
  await box("Request").fill(`{"messages": [{"role": "user", "content": "\`\${a}\\n"}], "n": [1.0, ${LONG}]}`);
  await assertSamePrompt(`[1.0, ${LONG}]`);
});

browserTest("two calls in one reply leave no marker in the content, and keep a long number", async () => {
  // As in one of gpt-oss's templates, the marker that the model ends a call with is not the one that is printed.
  const template = `{% for m in messages %}{% if m.thinking %}<|start|>{{ m.role }}<|channel|>analysis<|message|>{{ m.thinking }}<|end|>{% endif %}<|start|>{{ m.role }}
{%- for c in m.tool_calls %} to=functions.{{ c.function.name }}<|channel|>json<|message|>{{ c.function.arguments | tojson }}
{%- else %}<|channel|>final<|message|>{{ m.content }}{% endfor %}<|end|>{% endfor %}{{ "<|start|>assistant" if add_generation_prompt }}`;
  const call = (id) => ` to=functions.find<|channel|>json<|message|>{"id": ${id}}<|call|>`;
  const { page, sees } = await open({
    state: { template, tab: "Reply", reply: `${call(1)}<|start|>assistant${call(LONG)}` },
  });
  await sees(/"role": "assistant"/);
  const parsed = await page.getByLabel("Parsed reply").locator("pre").textContent();
  assert.match(parsed, new RegExp(`"content": "",.*"id": 1\\s.*"id": ${LONG}\\s`, "s"));
});

browserTest("other engines' methods take one line of the findings", async () => {
  const { page, sees } = await open({ state: { template: `{{ "a".strip() }}{{ "b".title() }}${TURNS}` } });
  await sees(/\d+ places use Python's methods/);
  assert.is(await page.getByLabel("Findings").getByText("python-method").count(), 1);
});

test.after.each(closePages);
test.after(closeAll);
test.run();
