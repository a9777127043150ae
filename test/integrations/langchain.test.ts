import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { StringOutputParser } from "@langchain/core/output_parsers";
import { ChatPromptTemplate } from "@langchain/core/prompts";
import { tool } from "@langchain/core/tools";
import { createAgent, toolStrategy } from "langchain";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { z } from "zod";
import { formats } from "../../chat/index.ts";
import { ChatcModel, ChatcPromptTemplate } from "../../integrations/langchain/index.ts";
import { printed, runNode } from "../cli/chatc.ts";
import { call, JSON_CALLS, PARAMETERS, scriptedModel } from "../server/support.ts";
import { folderWith } from "../support/hub.ts";
import { DEFAULT_MODEL, modelTest } from "../support/model.ts";
import { root } from "../support/needs.ts";
import { until } from "../support/until.ts";
import { collect, EXACT, failure, watched } from "./support.ts";

const messages = [["human", "What is the capital of {country}?"]];
const PROMPT = "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n";
const weather = tool(({ city }) => `Cold in ${city}`, { name: "weather", description: "Tells it", schema: PARAMETERS });

const joined = async (stream) => (await collect(stream)).reduce((all, chunk) => all.concat(chunk));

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
  const streamed = await joined(bound.stream("Weather?"));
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
  assert.equal((await chat.bindTools([weather], { tool_choice: "none" }).invoke("Hi")).tool_calls, []);
});

test("a call streams in chunks, and goes back as the model wrote it unless it was edited", async () => {
  const { model, seen } = await scriptedModel(() => call(EXACT));
  const bound = new ChatcModel({ model }).bindTools([weather]);
  const chunks = (await collect(bound.stream("Weather?"))).flatMap((chunk) => chunk.tool_call_chunks);
  assert.equal([chunks[0].name, chunks.length > 2, chunks.map(({ args }) => args).join("")], ["weather", true, EXACT]);

  const { content, tool_calls: calls, additional_kwargs: extra } = await joined(bound.stream("Weather?"));
  for (const [args, printed] of [
    [calls[0].args, EXACT],
    [{ city: "Rome" }, '{"city": "Rome"}'],
  ]) {
    const stored = new AIMessage({ content, tool_calls: [{ ...calls[0], args }], additional_kwargs: extra });
    await bound.invoke([new HumanMessage("Weather?"), stored, await weather.invoke(stored.tool_calls[0])]);
    assert.match(seen.prompts.at(-1), call(printed));
  }
});

test("a streamed call that is cut off anywhere is no call", async () => {
  const written = call('{"city": "O\\"\\u00e5", "n": [1, true]}');
  const { model, tokenizer } = await scriptedModel(() => written);
  const bound = new ChatcModel({ model }).bindTools([weather]);
  const lengthTo = (text) => tokenizer.encoder.encode(written.slice(0, written.indexOf(text))).length;
  const limits = Array.from({ length: lengthTo("]}") - lengthTo('{"city') }, (_, at) => lengthTo("]}") - at);
  const replies = await Promise.all(limits.map((maxNewTokens) => joined(bound.stream("Hi", { maxNewTokens }))));
  for (const reply of replies) assert.equal([reply.tool_calls, reply.invalid_tool_calls.length], [[], 1]);
});

test("the stream of content blocks keeps text and a call apart", async () => {
  const { model } = await scriptedModel((prompt) => (prompt.includes("<result>") ? "Cold" : `Wait.${call(EXACT)}`));
  const agent = createAgent({ model: new ChatcModel({ model }), tools: [weather] });
  const run = await agent.streamEvents({ messages: [new HumanMessage("Weather?")] }, { version: "v3" });
  assert.equal(
    (await run.output).messages.map(({ text }) => text),
    ["Weather?", "Wait.", "Cold in Oslo", "Cold"],
  );
});

test("the options of bindTools become chatc's", async () => {
  const { model, asked } = watched((await scriptedModel(() => call(EXACT))).model);
  const named = { type: "function", function: { name: "weather" } };
  for (const choice of ["any", "required", "auto", "weather", named])
    await new ChatcModel({ model })
      .bindTools([weather], { tool_choice: choice, parallel_tool_calls: false, strict: true })
      .invoke("Hi");
  assert.equal(
    asked.map(({ options }) => options.toolChoice),
    ["required", "required", "auto", named, named],
  );
  assert.equal([asked[0].options.parallelToolCalls, asked[0].request.tools[0].function.strict], [false, true]);
});

const Place = z.object({ city: z.string() });
const answering = (prompt) => (prompt.includes("You can call") ? call('{"city": "Oslo"}') : '{"city": "Oslo"}');

test("withStructuredOutput takes each method, with zod or JSON Schema, whole, streamed or with the raw reply", async () => {
  const { model, asked } = watched((await scriptedModel(answering)).model);
  const chat = new ChatcModel({ model });
  const forced = { type: "function", function: { name: "weather" } };
  for (const [method, toolChoice, format] of [
    [undefined, forced],
    ["functionCalling", forced],
    ["jsonSchema", undefined, "json_schema"],
    ["jsonMode", undefined, "json_object"],
  ]) {
    for (const schema of [Place, PARAMETERS, { name: "weather", parameters: PARAMETERS }]) {
      const extract = (includeRaw) => chat.withStructuredOutput(schema, { name: "weather", method, includeRaw });
      const [whole, pieces, { raw, parsed }] = await Promise.all([
        extract(false).invoke("Where?"),
        collect(extract(false).stream("Where?")),
        extract(true).invoke("Where?"),
      ]);
      assert.equal([whole, pieces.at(-1), parsed], Array(3).fill({ city: "Oslo" }));
      assert.is(raw.type, "ai");
      const { request, options } = asked.at(-1);
      assert.equal([options.toolChoice, options.responseFormat?.type], [toolChoice, format]);
      const sent = request.tools?.[0].function.parameters ?? options.responseFormat.json_schema?.schema;
      assert.equal(sent?.required, method === "jsonMode" ? undefined : ["city"]);
    }
  }
  const growing = await collect(chat.withStructuredOutput(PARAMETERS, { method: "jsonSchema" }).stream("Where?"));
  assert.equal(growing.at(-2), { city: "Osl" });
  assert.throws(() => chat.withStructuredOutput(Place, { method: "guess" }), /jsonSchema, jsonMode, functionCalling/);
});

test("withStructuredOutput needs no tools of the template, and rejects a reply that is cut off or unfit", async () => {
  const { model } = await scriptedModel(answering, formats.chatml);
  const chat = new ChatcModel({ model });
  assert.equal(await chat.withStructuredOutput(Place).invoke("Where?"), { city: "Oslo" });
  const short = { maxNewTokens: 12 };
  const extract = chat.withStructuredOutput(PARAMETERS);
  for (const reply of [() => extract.invoke("Where?", short), () => collect(extract.stream("Where?", short))])
    assert.match((await failure(reply())).message, "ran out of tokens");
  assert.is((await chat.withStructuredOutput(PARAMETERS, { includeRaw: true }).invoke("Where?", short)).parsed, null);
  const elsewhere = Place.refine(({ city }) => city !== "Oslo");
  assert.match((await failure(chat.withStructuredOutput(elsewhere).invoke("Where?"))).message, "Failed to parse");
});

test("an agent calls its tool and then answers, in text, in a response format or by a call", async () => {
  const Advice = z.object({ coat: z.boolean() }).meta({ title: "advice" });
  const byCall = '\n<call>{"name": "advice", "arguments": {"coat": true}}</call>';
  for (const [responseFormat, answer] of [
    [undefined, "Yes"],
    [Advice, '{"coat": true}'],
    [toolStrategy(Advice), byCall],
  ]) {
    const { model } = await scriptedModel((prompt) => (prompt.includes("<result>Cold in Oslo") ? answer : call(EXACT)));
    const agent = createAgent({ model: new ChatcModel({ model }), tools: [weather], responseFormat });
    const { messages: said, structuredResponse } = await agent.invoke({ messages: [new HumanMessage("A coat?")] });
    assert.equal(structuredResponse ?? said.at(-1).text, responseFormat ? { coat: true } : "Yes");
  }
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
