// What the playground holds: that no text is lost, and that its special tokens, tokenizer and model are the ones shown.
import { once } from "node:events";
import { readFileSync, utimesSync } from "node:fs";
import { get } from "node:http";
import { basename, dirname, join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { readLink } from "../../playground/page/link.ts";
import { fixture, recorded, variant } from "../inference/support.ts";
import { browserTest } from "../support/browser.ts";
import { root } from "../support/needs.ts";
import { closeAll, closePages, open as openPage, serve, staticSite } from "../support/playground.ts";
import { until } from "../support/until.ts";

const REQUEST = '{"messages": [{"role": "user", "content": "Hi"}]}';
const TOKENIZER = readFileSync(fixture("smollm2", "tokenizer.json"));
const config = (chat_template, tokens = {}) => JSON.stringify({ chat_template, ...tokens });

/** In the page, this holds back the calls of one method of the workers, so that a race always goes the same way. */
const HOLD_CALLS = `
  const post = Worker.prototype.postMessage;
  window.held = [];
  Worker.prototype.postMessage = function (call) {
    if (call.method === window.holding) held.push([this, call]);
    else post.call(this, call);
  };
  window.release = () => {
    window.holding = undefined;
    for (const [worker, call] of held.splice(0).reverse()) post.call(worker, call);
  };`;

const folder = variant("smollm2", { "config.json": { max_position_embeddings: 48 } });
let server = null;
const servedModel = () => (server ??= serve([folder]));

/** On a server of the tiny model, a page without a state starts from the model. */
async function open(state, url = staticSite()) {
  const opened = await openPage({
    url: await url,
    state: state && { template: "mine", request: REQUEST, ...state },
    script: HOLD_CALLS,
  });
  const { page } = opened;
  const linked = () => readLink(new URL(page.url()).hash);
  return {
    ...opened,
    linked,
    saved: (key, value) => until(async () => (await linked())?.[key] === value, `the link's ${key} is ${value}`),
    hold: (method) => page.evaluate(`window.holding = "${method}"`),
    held: (count = 1) => until(() => page.evaluate(`held.length >= ${count}`)),
    release: () => page.evaluate("release()"),
    tokens: (name = "Special tokens") => page.getByRole("region", { name, exact: true }),
  };
}

browserTest("Format keeps what is typed just before and while it runs, and its error clears", async () => {
  const { page, box, press, sees, shows, hold, held, release } = await open({ template: "{{1}}" });
  await hold("format");
  await press("Format");
  await held();
  await box("Template").fill("{{1}}{{2}}");
  await release();
  await sees("You typed while Format ran");
  assert.is(await box("Template").textContent(), "{{1}}{{2}}");
  // No frame is drawn between the key and the click.
  await page.evaluate(`document.execCommand("insertText", false, "{{3}}");
    queueMicrotask(() => document.querySelector(".template .row > button").click())`);
  await shows("Template", "{{- 1 }}{{- 2 }}{{- 3 }}");
  await box("Template").fill("{{ 1 + }}");
  await press("Format");
  await page.locator(".status.error").waitFor();
  await box("Template").fill("{{ 1 }}");
  await page.locator(".status.error").waitFor({ state: "detached" });
});

browserTest("a load that ends late keeps the edits made meanwhile, and gives way to a later load", async () => {
  const { box, press, sees, shows, load, hold, held, release } = await open({});
  await hold("load");
  await load("llama2");
  await held();
  await box("Template").fill("edited");
  await release();
  await sees("You made edits while llama2 was loading");
  assert.is(await box("Template").textContent(), "edited");
  await press("Use its template");
  await shows("Template", "[INST]");
  await hold("load");
  await load("chatlm");
  await load("vicuna");
  await load("chatml");
  await held(3);
  await release();
  await sees("Loaded the template of chatml");
  await shows("Prompt", "<|im_start|>user");
});

browserTest("whatever replaces a text can be undone, and Redo brings back what was typed after it", async () => {
  const state = { other: "second", chat: ["Q", "A"], named: { a: "A", b: "B" }, specialTokens: { bos_token: "<b>" } };
  const { page, box, press, tab, shows, load, drop, linked, saved } = await open({
    ...state,
    template: "{{messages[0].contnet}}",
  });
  await press("Show me");
  await page.getByLabel("Samples").selectOption("Tools");
  await press("Format");
  await shows("Template", "{{- messages");
  await page.getByLabel("Named templates").selectOption("b");
  await press("Remove bos_token");
  await drop("request.json", '[{"role": "user", "content": "dropped"}]');
  await shows("Request", "dropped");
  await tab("Compare");
  await press("Use the smallest");
  await press("Copy the first");
  await tab("Chat");
  await press("Clear");
  await load("chatml");
  await shows("Template", "<|im_start|>");
  await box("Template").fill("typed after");
  for (let step = 0; step < 10; step++) await press("Undo");
  await saved("request", REQUEST);
  const { template, other, chat, named, specialTokens } = await linked();
  assert.equal({ template, other, chat, named, specialTokens }, { ...state, template: "{{messages[0].contnet}}" });
  for (let step = 0; step < 10; step++) await press("Redo");
  await shows("Template", "typed after");
});

browserTest("a dropped file goes where it belongs, or is refused with what was expected", async () => {
  const { box, tab, sees, shows, drop, dropAll } = await open({});
  await drop("notes.txt", "Buy milk");
  await sees(/No template is in notes\.txt\.\s+Expected a Jinja template/);
  assert.is(await box("Template").textContent(), "mine");
  await dropAll({
    "README.md": "# Tiny",
    "tokenizer_config.json": config("theirs", { bos_token: "<b>" }),
    "fixed.jinja": "{{ bos_token }}fixed",
  });
  await shows("Prompt", /^<b>fixed$/);
  await tab("Compare");
  await dropAll({ "second.jinja": "second" }, "Second template");
  await shows("Second template", "second");
  assert.is(await box("Template").textContent(), "{{ bos_token }}fixed");
});

browserTest("a 19-digit number in the request or the reply leaves every view working", async () => {
  const number = "1234567890123456789";
  const call = `{"type": "function", "function": {"name": "f", "arguments": {"id": ${number}}}}`;
  const { box, tab, shows, sees, press, page, errors } = await open({
    template: undefined,
    reply: `<tool_call>{"name": "f", "arguments": {"id": ${number}}}</tool_call>`,
  });
  await box("Request").fill(
    `[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "", "tool_calls": [${call}]}]`,
  );
  await shows("Prompt", number);
  await tab("Reply");
  await page.getByRole("region", { name: "Parsed reply" }).getByText(number).waitFor();
  await tab("Compare");
  await press("Copy the first");
  await sees("The prompts are the same.");
  assert.equal(errors, []);
});

browserTest("special tokens are shown, edited and linked, and each template has only its own", async () => {
  const { page, press, tab, sees, shows, drop, dropAll, tokens, linked } = await open({
    template: "{{ bos_token }}a{{ eos_token }}{{ add_bos_token }}",
  });
  await sees("The template reads bos_token and eos_token, which have no value");
  await press("Use <s> and </s>");
  await shows("Prompt", /^<s>a<\/s>$/);
  assert.is(await page.getByRole("note").count(), 0);
  await tokens().getByRole("textbox", { name: "eos_token" }).fill("<e>");
  await tokens().getByLabel("Name of a special token").fill("sep");
  await press("Add");
  await until(async () => (await linked()).specialTokens.sep === "");
  await page.reload();
  await shows("Prompt", /^<s>a<e>$/);

  await dropAll({
    "tokenizer.json": TOKENIZER,
    "tokenizer_config.json": config("{{ eos_token }}b", { eos_token: "<|end|>" }),
  });
  await shows("Prompt", /^<\|end\|>b$/);
  await drop("bare.jinja", "{{ eos_token }}c");
  await shows("Prompt", /^c$/);
  await press("Use those of tokenizer.json, tokenizer_config.json");
  await shows("Prompt", /^<\|end\|>c$/);

  await tab("Compare");
  await dropAll(
    { "tokenizer_config.json": config("{{ eos_token }}c{{ bos_token }}", { eos_token: "THEIRS" }) },
    "Second template",
  );
  await page.locator("pre ins", { hasText: "THEIRS" }).first().waitFor();
  await sees("The second template reads bos_token, which has no value");
  await tokens("Second special tokens").getByRole("textbox", { name: "eos_token" }).fill("<|end|>");
  await sees("The prompts are the same.");
});

browserTest("after a crash or a time-out no clean check is claimed, and the tokenizer comes back", async () => {
  const { page, box, tab, sees, hold, held, release, drop } = await open({ tab: "Tokens" });
  await drop("tokenizer.json", TOKENIZER);
  await sees(/\d+ tokens by tokenizer\.json/);
  await page.clock.install();
  for (const [end, reason] of [
    [() => page.evaluate('held[0][0].dispatchEvent(new ErrorEvent("error"))'), "The worker failed"],
    [() => page.clock.fastForward(21_000), "This takes over 20 seconds"],
  ] as const) {
    await hold("analyze");
    await box("Template").fill(reason.length.toString());
    await held();
    await end();
    await sees(reason);
    assert.match(await page.getByLabel("Findings").textContent(), /^check didn't finish/);
    await release();
  }
  await box("Template").fill("again");
  await tab("Tokens");
  await sees(/\d+ tokens by tokenizer\.json/);
});

browserTest("a reload brings back this tab's tokenizer, not another's of the same name", async () => {
  const other = JSON.parse(String(TOKENIZER));
  other.added_tokens.push({ ...other.added_tokens[0], id: 9999, content: "only one token" });
  const state = { template: "only one token", tab: "Tokens" };
  const first = await open(state);
  await first.drop("tokenizer.json", TOKENIZER);
  const count = await first.page.getByText(/^\d+ tokens$/).textContent();
  await first.saved("tokenizer", "tokenizer.json");
  const second = await open(state);
  await second.drop("tokenizer.json", JSON.stringify(other));
  await second.sees(/^1 tokens?$/);
  await first.page.reload();
  assert.is(await first.page.getByText(/^\d+ tokens?$/).textContent(), count);
  await second.drop("tokenizer.json", TOKENIZER);
  await second.sees(count);
});

browserTest("a served model is fetched once, has no path in the link, and a late Stop keeps the chat", async () => {
  const { page, box, press, tab, sees, shows, linked, saved } = await open(null, servedModel());
  const { messages, text } = recorded("smollm2", "expected.json").chat;
  let downloads = 0;
  page.on("request", (one) => {
    if (one.method() === "GET" && one.url().endsWith("model.safetensors")) downloads++;
  });
  await shows("Prompt", "<|turn|>system");
  await tab("Tokens");
  await sees(/\d+ tokens by/);
  await tab("Chat");
  await press("Load the model");
  await sees(`${basename(folder)} is ready`);
  assert.ok(await page.evaluate("crossOriginIsolated"));
  await box("Message").fill(messages[0].content);
  await press("Send");
  const stop = await page
    .getByRole("button", { name: /^(Stop|Clear)$/ })
    .first()
    .elementHandle();
  await sees(/^\d+ tokens in/);
  await stop.click({ force: true });
  assert.is(await page.locator(".assistant").textContent(), text);

  await box("Message").fill("unsent");
  await box("Request").fill(REQUEST);
  await tab("Prompt");
  await shows("Prompt", "Hi");
  await tab("Reply");
  await box("What the model wrote").fill("pasted");
  await press("Generate from the prompt");
  await page.locator('button[title="Undo generating the reply"]').click();
  await sees(/^(\d+ tokens in|Stopped)/);
  assert.is(await box("What the model wrote").inputValue(), "pasted");
  await tab("Chat");
  await saved("tab", "Chat");
  assert.not.match(JSON.stringify(await linked()), dirname(folder));

  await page.reload();
  assert.is(await box("Message").inputValue(), "unsent");
  await press("Load the model");
  await sees(/is ready/);
  assert.is(downloads, 1);
  utimesSync(join(folder, "model.safetensors"), 0, 0);
  await press("Load the model");
  await until(() => downloads === 2);
});

test("the server gives only a model's files, and only to its own name", async () => {
  const served = await servedModel();
  const statusOf = async (path, headers = {}) =>
    (await once(get(served + path, { headers }), "response"))[0].resume().statusCode;
  const statuses = [
    statusOf("source/config.json"),
    statusOf("source/expected.json"),
    statusOf("start.json", { host: "other.example" }),
  ];
  assert.equal(await Promise.all(statuses), [200, 404, 403]);
});

browserTest("the Model box names the model that was opened", async () => {
  const { page, box, press, sees, drop } = await open({ tab: "Chat" }, servedModel());
  const gguf = readFileSync(join(root, "test/fixtures/gguf/llama.gguf"));
  await drop("dropped.gguf", gguf);
  await sees("Loaded the template and tokenizer of dropped.gguf");
  assert.is(await box("Model").inputValue(), "dropped.gguf");
  await press("Load the model");
  await sees("dropped.gguf is ready");
  await page.getByLabel("GGUF").setInputFiles({ name: "picked.gguf", mimeType: "", buffer: gguf });
  assert.is(await box("Model").inputValue(), "picked.gguf");
});

browserTest("findings come by severity and then line, and an editor can be searched", async () => {
  const template = "{{ messages[0].contnet }}\n{{ messages[0].rol }}\n{{ messages | nosuchfilter if tools }}\nneedle";
  const { page, box, sees } = await open({ template });
  await sees("warning, line 2");
  const places = await page.locator(".findings li > button:first-child").allTextContents();
  assert.equal([...new Set(places)].slice(0, 3), ["error, line 3", "warning, line 1", "warning, line 2"]);
  await box("Template").press("ControlOrMeta+f");
  await page.keyboard.type("needle");
  assert.is(await page.locator(".cm-searchMatch").textContent(), "needle");
});

browserTest("a link of format 1 opens whole", async () => {
  const link = readFileSync(join(root, "test/fixtures/playground-link-1.txt"), "utf8").trim();
  const { page, box, tab, shows } = await openPage({ url: (await servedModel()) + link });
  // Its second template has the first's special tokens.
  await page.locator("pre", { hasText: /^<b>/ }).locator("ins", { hasText: "second" }).first().waitFor();
  assert.ok(await page.getByLabel("adapt").isChecked());
  assert.equal(await page.getByLabel("Named templates").locator("option:enabled").allTextContents(), [
    "default",
    "tool_use",
  ]);
  await tab("Prompt");
  await shows("Prompt", "<b>Grüße 你好<e>");
  await tab("Reply");
  assert.is(await box("What the model wrote").inputValue(), "A reply");
  await tab("Chat");
  assert.is(await box("Model").inputValue(), "acme/tiny");
});

test.after.each(closePages);
test.after(closeAll);
test.run();
