import { join } from "node:path";
import * as ai6 from "ai";
import * as ai7 from "ai-7";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { z } from "zod";
import { chatc, createChatc } from "../../integrations/ai-sdk/index.ts";
import { variant } from "../inference/support.ts";
import { call, PARAMETERS, scriptedModel } from "../server/support.ts";
import { root } from "../support/needs.ts";
import { until } from "../support/until.ts";
import { collect, EXACT, failure, watched } from "./support.ts";

const REASONING = join(root, "conformance/cases/templates/reasoning.jinja");
globalThis.AI_SDK_LOG_WARNINGS = false;

async function scripted(script, template, settings) {
  const { model: loaded, seen } = await scriptedModel(script, template);
  const { model, asked } = watched(loaded);
  return { model: chatc(model, settings), seen, asked };
}

const withoutRepeats = (parts) => parts.map(({ type }) => type).filter((type, at, all) => type !== all[at - 1]);

for (const [version, ai] of Object.entries({ 6: ai6, 7: ai7 })) {
  const { generateText, streamText, Output } = ai;
  const weather = ai.tool({ inputSchema: ai.jsonSchema(PARAMETERS), execute: ({ city }) => ({ cold: city }) });
  const loop = { tools: { weather }, stopWhen: ai.stepCountIs(3), prompt: "Weather?" };
  const calling = (calls) => (prompt) => (prompt.includes("<result>") ? "Cold" : calls);

  test(`${version}: reasoning, text and usage are the same streamed and not`, async () => {
    const { model, seen } = await scripted(() => "Hm, well.</think>Paris", REASONING);
    const whole = await generateText({ model, system: "Be brief.", prompt: "Where?" });
    assert.match(seen.prompts[0], "<｜System｜>Be brief.<｜User｜>Where?<｜Assistant｜><think>");
    const streamed = streamText({ model, system: "Be brief.", prompt: "Where?" });
    assert.equal(withoutRepeats(await collect(streamed.fullStream)).slice(2, -2), [
      ...["reasoning-start", "reasoning-delta", "reasoning-end"],
      ...["text-start", "text-delta", "text-end"],
    ]);
    for (const result of [whole, streamed]) {
      const { inputTokens, outputTokens, inputTokenDetails } = await result.usage;
      assert.equal(
        [await result.reasoningText, await result.text, await result.finishReason, await result.warnings],
        ["Hm, well.", "Paris", "stop", []],
      );
      assert.equal([inputTokens, inputTokenDetails.noCacheTokens], Array(2).fill(seen.jobs[0].prompt.length));
      assert.ok(outputTokens > 5);
    }
  });

  test(`${version}: calls stream in pieces, and go back as the model wrote them`, async () => {
    const calls = call(EXACT) + call('{"city": "Bern"}');
    const { model, seen } = await scripted(calling(`Wait.${calls}`));
    const whole = await generateText({ model, ...loop });
    const streamed = streamText({ model, ...loop });
    const parts = await collect(streamed.fullStream);
    const [first] = parts.filter(({ type }) => type === "tool-call");
    const deltas = parts.filter(({ type, id }) => type === "tool-input-delta" && id === first.toolCallId);
    assert.ok(deltas.length > 1);
    assert.is(deltas.map(({ delta }) => delta).join(""), EXACT);
    for (const result of [whole, streamed]) {
      const steps = await result.steps;
      assert.equal(
        steps.map(({ text, finishReason, toolCalls }) => [
          text,
          finishReason,
          toolCalls.map(({ input }) => input.city),
        ]),
        [
          ["Wait.", "tool-calls", ["Oslo", "Bern"]],
          ["Cold", "stop", []],
        ],
      );
    }
    assert.is(seen.prompts[1], seen.prompts[3]);
    assert.ok(seen.prompts[1].startsWith(`${seen.prompts[0]}Wait.${calls}`), seen.prompts[1]);
    assert.match(seen.prompts[1], '<result>{"cold":"Bern"}</result>');

    const history = structuredClone(whole.steps[0].response.messages);
    history[0].content.find(({ type }) => type === "tool-call").input.city = "Rome";
    await generateText({ model, tools: loop.tools, messages: [{ role: "user", content: "Weather?" }, ...history] });
    assert.match(seen.prompts.at(-1), '"city": "Rome"');
  });

  test(`${version}: a call that is cut off is not run`, async () => {
    const { model } = await scripted(calling(call(EXACT)));
    const result = streamText({ model, ...loop, maxOutputTokens: 50 });
    await collect(result.fullStream);
    assert.equal([await result.toolCalls, await result.finishReason], [[], "length"]);
  });

  test(`${version}: settings become options, and those that can't are warned of`, async () => {
    const settings = { temperature: 0.1, topK: 3, minP: 0.2, variables: { a: 1, b: 1 } };
    const { model, asked } = await scripted(() => call(EXACT), undefined, settings);
    const { warnings } = await generateText({
      model,
      prompt: "Hi",
      ...{ temperature: 0.5, topP: 0.9, seed: 4, presencePenalty: 1, frequencyPenalty: 0.5 },
      maxOutputTokens: 99,
      stopSequences: ["!"],
      headers: { "x-trace": "1" },
      tools: {
        weather: { ...weather, inputExamples: [{ input: { city: "Oslo" } }] },
        search: { type: "provider", id: "other.search", args: {}, inputSchema: z.object({}) },
      },
      toolChoice: { type: "tool", toolName: "weather" },
      providerOptions: { chatc: { topK: 7, variables: { b: 2 }, dtype: "fp16" } },
    });
    const [{ request, options }] = asked;
    assert.equal([request.a, request.b, request.tools.length], [1, 2, 1]);
    assert.equal(options, {
      ...{ temperature: 0.5, topK: 7, topP: 0.9, minP: 0.2, seed: 4, presencePenalty: 1, frequencyPenalty: 0.5 },
      ...{ maxNewTokens: 99, stop: ["!"], callPieces: false, signal: undefined },
      toolChoice: { type: "function", function: { name: "weather" } },
    });
    assert.equal(
      warnings.map(({ feature }) => feature),
      ["providerOptions.chatc.dtype", "headers", "inputExamples of weather", "tool search"],
    );
  });

  test(`${version}: output asks for a response format`, async () => {
    const { model, asked } = await scripted(() => '{"city": "Oslo"}');
    const output = Output.object({ schema: z.object({ city: z.string() }) });
    assert.equal((await generateText({ model, prompt: "Where?", output })).output, { city: "Oslo" });
    const partial = await collect(streamText({ model, prompt: "Where?", output }).partialOutputStream);
    assert.equal([partial.length > 1, partial.at(-1)], [true, { city: "Oslo" }]);
    await generateText({ model, prompt: "Where?", output: Output.json() });
    const formats = asked.map(({ options }) => options.responseFormat);
    assert.equal([formats[0].json_schema.schema.required, formats[2]], [["city"], { type: "json_object" }]);
  });

  test(`${version}: text files are read, others refused, and a last assistant's message is continued`, async () => {
    const { model, seen } = await scripted(() => " is");
    const withFile = (mediaType, data) => ({ role: "user", content: [{ type: "file", mediaType, data }] });
    const bytes = Buffer.from("Søk");
    const messages = [
      withFile("text/plain", bytes),
      { role: "assistant", content: "Yes" },
      withFile("text/csv", bytes.toString("base64")),
      { role: "assistant", content: "It" },
    ];
    assert.is((await generateText({ model, messages })).text, " is");
    assert.match(seen.prompts[0], /\nSøk<.*\nSøk<.*assistant\nIt$/s);
    const error = await failure(generateText({ model, messages: [withFile("application/pdf", bytes)] }));
    assert.ok(ai.UnsupportedFunctionalityError.isInstance(error));
    assert.match(error.message, "application/pdf");
  });

  test(`${version}: a signal stops the reply, and an error reaches onError`, async () => {
    const { model, seen } = await scripted(() => "slow".repeat(200));
    for (const start of [
      async (call) => assert.is((await failure(generateText(call))).name, "AbortError"),
      async (call) => assert.is((await collect(streamText(call).fullStream)).at(-1).type, "abort"),
    ]) {
      const leave = new AbortController();
      const ended = start({ model, prompt: "Hi", abortSignal: leave.signal });
      await until(() => seen.running === 1);
      leave.abort();
      await ended;
      await until(() => seen.running === 0);
    }
    const errors = [];
    await collect(streamText({ model, prompt: "Hi", topP: 2, onError: ({ error }) => errors.push(error) }).textStream);
    assert.match(errors[0].message, "topP");
  });
}

test("7: reasoning sets the template's variables, or is warned of", async () => {
  const { model, seen } = await scripted(() => "Yes", REASONING);
  for (const reasoning of ["none", "high"])
    assert.equal((await ai7.generateText({ model, prompt: "Hi", reasoning })).warnings, []);
  assert.match(seen.prompts[0], /<think><\/think>$/);
  assert.match(seen.prompts[1], /^\[effort: high\].*<think>$/s);
  const plain = await scripted(() => "Yes");
  const { warnings } = await ai7.generateText({ model: plain.model, prompt: "Hi", reasoning: "low" });
  assert.is(warnings[0].feature, "reasoning");
});

test("cancelling the stream stops the reply", async () => {
  const { model, seen } = await scripted(() => "slow".repeat(200));
  const { stream } = await model.doStream({ prompt: [{ role: "user", content: [{ type: "text", text: "Hi" }] }] });
  for await (const { type } of stream) if (type === "text-delta") break;
  assert.is(seen.running, 0);
});

test("a model that is named again is loaded once, also through a registry, until dispose", async () => {
  const folder = variant("smollm2");
  const provider = createChatc({ device: "cpu", threads: 1, maxNewTokens: 2 });
  const registry = ai7.createProviderRegistry({ local: provider }, { separator: ">" });
  const cached = async (model) =>
    (await ai7.generateText({ model, prompt: "Hello there. ".repeat(9) })).usage.inputTokenDetails.cacheReadTokens;
  assert.is(await cached(provider(folder)), 0);
  assert.ok((await cached(provider(folder, { temperature: 0, onProgress() {} }))) > 0);
  assert.ok((await cached(registry.languageModel(`local>${folder}`))) > 0);
  await provider.dispose();
  assert.is(await cached(provider(folder)), 0);
  await provider.dispose();

  assert.throws(() => provider.embeddingModel("any"), ai7.NoSuchModelError.isInstance);
  assert.throws(() => provider(Promise.resolve()), /awaited result of loadModel/);
  assert.is((await failure(cached(provider(join(folder, "none"))))).code, "not-found");
});

test.run();
