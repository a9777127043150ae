import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { HumanMessage, ToolMessage } from "@langchain/core/messages";
import { StringOutputParser } from "@langchain/core/output_parsers";
import { ChatPromptTemplate } from "@langchain/core/prompts";
import { tool } from "@langchain/core/tools";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { ChatcModel, ChatcPromptTemplate } from "../../integrations/langchain/index.ts";
import { printed, runNode } from "../cli/chatc.ts";
import { call, JSON_CALLS, PARAMETERS, scriptedModel } from "../server/support.ts";
import { folderWith } from "../support/hub.ts";
import { DEFAULT_MODEL, modelTest } from "../support/model.ts";
import { root } from "../support/needs.ts";
import { until } from "../support/until.ts";

const messages = [["human", "What is the capital of {country}?"]];
const PROMPT = "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n";
const weather = tool(({ city }) => `Cold in ${city}`, { name: "weather", description: "Tells it", schema: PARAMETERS });

async function collect(stream) {
  const pieces = [];
  for await (const piece of await stream) pieces.push(piece);
  return pieces;
}

test("the prompt template gives the model's text, and a chat model gets it templated once", async () => {
  const prompt = new ChatcPromptTemplate({ template: JSON_CALLS, messages });
  assert.is(await prompt.format({ country: "France" }), PROMPT);
  assert.is(await (await prompt.partial({ country: "France" })).format({}), PROMPT);
  const bare = new ChatcPromptTemplate({ template: JSON_CALLS, tools: [weather] });
  assert.match(await bare.format({ messages: [new HumanMessage("{a}")] }), /"name": "weather".*\{a\}/s);

  const { model, seen } = await scriptedModel(() => "Paris");
  const chain = prompt.pipe(new ChatcModel({ model })).pipe(new StringOutputParser());
  assert.is(await chain.invoke({ country: "France" }), "Paris");
  const pieces = await collect(chain.stream({ country: "France" }));
  assert.ok(pieces.filter(Boolean).length > 1);
  assert.is(pieces.join(""), "Paris");
  assert.equal(seen.prompts, [PROMPT, PROMPT]);
});

test("the built prompt template works without onnxruntime-node", async () => {
  const manifest = readFileSync(join(root, "package.json"), "utf8");
  const cwd = folderWith({ "package.json": manifest });
  cpSync(join(root, "dist"), join(cwd, "dist"), { recursive: true });
  for (const name of [...Object.keys(JSON.parse(manifest).dependencies), "@langchain/core"]) {
    const link = join(cwd, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(root, "node_modules", name), link, "junction");
  }
  const script = `import { ChatcPromptTemplate } from "chatc/langchain";
    const prompt = new ChatcPromptTemplate(${JSON.stringify({ template: JSON_CALLS, messages })});
    process.stdout.write(await prompt.format({ country: "France" }));`;
  assert.equal(await runNode(["--input-type=module", "-e", script], { cwd }), printed(PROMPT));
});

test("tools are called, streamed and not, and their results go back", async () => {
  const calls = call('{"city": "Oslo"}') + call('{"city": "Bern"}');
  const { model, seen } = await scriptedModel((prompt) => (prompt.includes("<result>") ? "Cold" : calls));
  const chat = new ChatcModel({ model });
  const bound = chat.bindTools([weather]);
  const streamed = (await collect(bound.stream("Weather?"))).reduce((all, chunk) => all.concat(chunk));
  for (const reply of [await bound.invoke("Weather?"), streamed]) {
    assert.equal(
      reply.tool_calls.map(({ args }) => args),
      [{ city: "Oslo" }, { city: "Bern" }],
    );
    assert.is(reply.response_metadata.finish_reason, "tool_calls");
    assert.is(reply.usage_metadata.input_tokens, seen.jobs[0].prompt.length);
    const results = await Promise.all(reply.tool_calls.map((one) => weather.invoke(one)));
    assert.ok(results.every(ToolMessage.isInstance));
    assert.is((await bound.invoke([new HumanMessage("Weather?"), reply, ...results])).content, "Cold");
    assert.ok(seen.prompts.at(-1).includes(calls) && seen.prompts.at(-1).includes("<result>Cold in Bern"));
  }
  assert.equal(await chat.withStructuredOutput(PARAMETERS, { name: "weather" }).invoke("Where?"), { city: "Oslo" });
  assert.equal((await chat.bindTools([weather], { tool_choice: "none" }).invoke("Hi")).tool_calls, []);
  const forced = chat.bindTools([weather], { tool_choice: "any" }).invoke("Hi");
  assert.match((await forced.catch((error) => error)).message, "can't force");
});

test("a call's options win over the model's, and a signal stops the reply", async () => {
  const { model, seen } = await scriptedModel((prompt) => (prompt.includes("long") ? "slow".repeat(200) : "a,b;c"));
  const chat = new ChatcModel({ model, stop: [","] });
  assert.equal([(await chat.invoke("Hi")).content, (await chat.invoke("Hi", { stop: [";"] })).content], ["a", "a,b"]);
  const leave = new AbortController();
  const reply = chat.invoke("long", { signal: leave.signal }).catch((error) => error);
  await until(() => seen.running === 1);
  leave.abort();
  assert.is((await reply).name, "AbortError");
  await until(() => seen.running === 0);
});

modelTest("a chain runs on the default model, streamed and not", async () => {
  const model = new ChatcModel({ model: DEFAULT_MODEL, device: "cpu", temperature: 0, maxNewTokens: 12 });
  const chain = ChatPromptTemplate.fromMessages(messages).pipe(model).pipe(new StringOutputParser());
  const text = await chain.invoke({ country: "France" });
  assert.match(text, "Paris");
  assert.is((await collect(chain.stream({ country: "France" }))).join(""), text);
  await model.dispose();
});

test.run();
