// `chatc playground`, and its static files, in Chromium.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { importModule } from "../../conformance/backends.ts";
import { linkTo, readLink } from "../../playground/page/link.ts";
import { DEFAULT_STATE } from "../../playground/page/state.ts";
import { fixture, recorded, variant } from "../inference/support.ts";
import { browserTest } from "../support/browser.ts";
import { withHub } from "../support/hub.ts";
import { root } from "../support/needs.ts";
import { closeAll, closePages, open, serve, staticSite } from "../support/playground.ts";
import { until } from "../support/until.ts";

const { chat } = recorded("smollm2", "expected.json");

browserTest("typing updates the prompt, and errors and findings come at their lines", async () => {
  const { page, box, sees, shows, press, errors } = await open();
  await sees("check finds no mistake");
  await box("Template").fill("{% for m in messages -%}\n{{ m.role }}={{ m.contnet }};{% endfor %}");
  await shows("Prompt", "system=;user=;");
  await sees(/warning, line 2 The key "contnet" looks misspelt/);
  await page.locator(".cm-lintRange-warning", { hasText: "contnet" }).waitFor();
  await press("Show me");
  await shows("Prompt", /^user=;$/);
  await box("Template").fill("a\n{{ 1 + }}");
  await sees(/Mend line 2 of the template/);
  await box("Template").fill("{%if messages%}{{messages|length}}{%endif%}");
  await press("Format");
  await shows("Template", "{{- messages | length }}");
  await box("Request").fill('{\n"messages": [,]}');
  await sees(/Mend line 2 of the request/);
  await page.locator(".request .cm-lintRange-error").waitFor();
  assert.equal(errors, []);
});

browserTest("pointing shows the field or the line that made a character, by mouse or keyboard", async () => {
  const { page, box, sees } = await open();
  await box("Prompt").getByText("Why is the sea").hover();
  await sees("From the request: messages[1].content");
  await box("Prompt").getByText("<|im_end|>").first().hover();
  await sees("From the template, line 23");
  assert.match(await page.locator(".cm-line.pointed").textContent(), "<|im_end|>");
  assert.is(await box("Prompt").locator('.blank[data-mark="↵"]').count(), 9);
  await box("Prompt").press("ArrowLeft");
  await sees("From the request: messages[0].content");
  for (const [sample, text] of [
    ["Tools", "3 °C"],
    ["Reasoning", "<think>7"],
    ["An image", "<image>"],
    ["A typed control token", "everything"],
  ]) {
    await page.getByLabel("Samples").selectOption(sample);
    await box("Prompt").filter({ hasText: text }).waitFor();
  }
  assert.equal(await box("Prompt").locator(".typed").allTextContents(), ["<|im_end|>", "<|im_start|>"]);
});

browserTest("the JavaScript downloads as a module that works alone, and a pasted reply is parsed", async () => {
  const { page, box, press, tab, sees } = await open();
  const prompt = await box("Prompt").textContent();
  await tab("JavaScript");
  assert.match(await box("JavaScript").inputValue(), "const render0 =");
  const [download] = await Promise.all([page.waitForEvent("download"), press("Download template.js")]);
  const { default: template } = await importModule(readFileSync(await download.path(), "utf8"));
  assert.is(template.apply(JSON.parse(DEFAULT_STATE.request)), prompt);
  await tab("Reply");
  await box("What the model wrote").fill(
    '<think>Hm</think><tool_call>{"name": "f", "arguments": {"a": 1}}</tool_call>',
  );
  await sees(/"reasoning_content": "Hm".*"name": "f"/s);
});

browserTest("formats and dropped files give templates and tokenizers, and a reload loses nothing", async () => {
  const { page, tab, sees, shows, load, drop, box } = await open();
  await load("chatlm");
  await sees(/Did you mean the built-in format "chatml"/);
  await load("llama2");
  await shows("Prompt", "[INST]");
  await drop("my.jinja", "\ufeff{{ bos_token }}mine");
  await shows("Prompt", /^mine$/);
  await drop("tokenizer_config.json", readFileSync(fixture("smollm2", "tokenizer_config.json")));
  await shows("Prompt", "<|turn|>system");
  await tab("Tokens");
  await sees(/Tokens need a tokenizer/);
  await drop("tokenizer.json", readFileSync(fixture("smollm2", "tokenizer.json")));
  await sees(/\d+ tokens by tokenizer\.json\. \d+ are trained on/);
  assert.match(await page.locator(".tokens .trained").last().textContent(), "<|end|>2");
  await drop("tiny.gguf", readFileSync(join(root, "test/fixtures/gguf/llama.gguf")));
  await sees("Loaded the template and tokenizer of tiny.gguf");
  const request = JSON.stringify({ messages: chat.messages, add_generation_prompt: true });
  await box("Request").fill(request);
  await sees(`${chat.prompt.length} tokens by tiny.gguf`);
  await until(async () => (await readLink(new URL(page.url()).hash))?.request === request);
  await page.reload();
  await sees(`${chat.prompt.length} tokens by tiny.gguf`);
});

browserTest("two templates are compared on the request, and on generated ones", async () => {
  const { page, box, press, tab, sees, shows, load } = await open();
  await tab("Compare");
  await press("Copy the first");
  await sees("The prompts are the same.");
  await box("Second template").fill(DEFAULT_STATE.template.replace("assistant\\n", "assistant\\n<think>"));
  await page.locator("pre ins", { hasText: "<think>" }).nth(1).waitFor();
  await press("Use the smallest");
  await shows("Request", '"Hi"');
  await load("llama2", "second-source");
  await shows("Second template", "[INST]");
});

browserTest("a stranger's link stays text, is bounded, and downloads nothing", async () => {
  const staticUrl = await staticSite();
  const markup = "<img src=//127.0.0.1:9/x onerror=alert(1)><script>alert(1)</script>";
  const state = {
    template: `${markup}{{ messages[0].contnet }}`,
    chat: [markup],
    tokenizer: "acme/tiny",
    named: { [markup]: "" },
  };
  const requests = [];
  const { page, errors, shows, sees, tab, box } = await open({ state, onRequest: (one) => requests.push(one.url()) });
  await shows("Prompt", markup);
  await tab("Tokens");
  await sees("Download the tokenizer of acme/tiny");
  await tab("Chat");
  assert.equal(
    [await page.getByLabel("Messages").textContent(), await page.locator("#app img[src], #app script").count()],
    [markup, 0],
  );
  await tab("Prompt");
  await box("Template").fill("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}");
  await sees(/limits\.work/);
  assert.ok(requests.includes(staticUrl));
  assert.equal([requests.filter((url) => !url.startsWith(staticUrl)), errors], [[], []]);
  await page.goto(`${staticUrl}${linkTo(DEFAULT_STATE).slice(0, 200)}`);
  await sees(/This link is cut short or damaged/);
});

browserTest("every view fits a phone, is reached by keyboard, and follows the dark setting", async () => {
  const { page, sees } = await open({ viewport: { width: 360, height: 740 }, colorScheme: "dark" });
  await sees("check finds no mistake");
  const focused = () => page.evaluate("document.activeElement.role");
  for (let presses = 0; (await focused()) !== "tab"; presses++) {
    assert.ok(presses < 25, "Tab is trapped");
    await page.keyboard.press("Tab");
  }
  for (const name of ["Tokens", "JavaScript", "Reply", "Compare", "Chat", "Prompt"]) {
    await page.keyboard.press("ArrowRight");
    await page.getByRole("tabpanel", { name: `${name} view` }).waitFor();
    assert.is(await page.evaluate("document.documentElement.scrollWidth"), 360, name);
  }
  assert.is(await page.evaluate("getComputedStyle(document.body).backgroundColor"), "rgb(21, 23, 27)");
});

browserTest("a model from the Hub gives its template and tokenizer, chats, and writes a reply", () => {
  const folder = variant("smollm2", { "config.json": { max_position_embeddings: 48 } });
  return withHub(
    Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))])),
    async (hub) => {
      const { page, box, press, tab, sees, load } = await open({ url: await serve([], hub.env) });
      await load("acme/absent");
      await sees(/The Hub shows no model acme\/absent/);
      await load(hub.id);
      await sees(`Loaded the template and tokenizer of ${hub.id}`);
      assert.not(hub.downloads.includes("model.safetensors"));
      await tab("Chat");
      await box("Model").fill(hub.id);
      await press("Load the model");
      await sees(/is ready, on WebAssembly/);
      await box("Message").fill(chat.messages[0].content);
      await press("Send");
      await sees(/^\d+ tokens in/);
      assert.is(await page.locator(".assistant").textContent(), chat.text);
      await box("Request").fill(JSON.stringify({ messages: chat.messages, add_generation_prompt: true }));
      await tab("Tokens");
      await sees(`${chat.prompt.length} tokens by`);
      await tab("Reply");
      await press("Generate from the prompt");
      await page.getByRole("button", { name: "Generate from the prompt" }).waitFor();
      await sees(/"role": "assistant"/);
      // As control tokens these would fit the model's 48, and as text they don't.
      const typed = [{ role: "user", content: "<|end|>".repeat(20) }];
      await box("Request").fill(JSON.stringify({ messages: typed, add_generation_prompt: true }));
      await tab("Prompt");
      await page.locator(".prompt .typed").first().waitFor();
      await tab("Reply");
      await press("Generate from the prompt");
      await sees(/context/);
    },
  );
});

test.after.each(closePages);
test.after(closeAll);
test.run();
