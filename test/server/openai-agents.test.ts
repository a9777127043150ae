// OpenAI's own clients run a tool loop, and send back what they were given in their own ways.
import {
  Agent,
  OpenAIChatCompletionsModel,
  OpenAIResponsesModel,
  Runner,
  setTracingDisabled,
  tool,
  toolNamespace,
} from "@openai/agents";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { ENDING, OWN_FAMILY, QUESTION, resultFor, STEPS, testAgentLoop, withAgentServer } from "./agent-loop.ts";
import { all, clientOf, PARAMETERS, WEATHER } from "./support.ts";

// Traces would be sent to OpenAI.
setTracingDisabled(true);

const THOUGHTS = [...STEPS, ENDING].map(({ thought }) => thought);
const weather = () =>
  tool({
    name: "weather",
    description: "The weather in a city",
    parameters: { ...PARAMETERS, additionalProperties: false },
    execute: ({ city }) => resultFor(city),
  });

async function runAgent(model, tools) {
  const agent = new Agent({ name: "Forecaster", model, tools, modelSettings: { reasoning: { effort: "high" } } });
  const result = await new Runner({ tracingDisabled: true }).run(agent, QUESTION, { stream: true });
  await all(result);
  await result.completed;
  return result;
}

testAgentLoop("openai's Responses client runs a tool loop", async ({ url }) => {
  const request = { tools: [{ type: "function", ...WEATHER.function, strict: false }], reasoning: { effort: "high" } };
  const input = [{ role: "user", content: QUESTION }];
  for (const { thought, city, answer } of [...STEPS, ENDING]) {
    const { output, output_text } = await clientOf(url)
      .responses.stream({ ...request, input })
      .finalResponse();
    assert.equal([output.length, output[0].content[0].text, output_text], [2, thought, answer ?? ""]);
    if (!city) break;
    assert.equal(JSON.parse(output[1].arguments), { city });
    input.push(...output, { type: "function_call_output", call_id: output[1].call_id, output: resultFor(city) });
  }
});

testAgentLoop("openai's chat client runs a tool loop", async ({ url }) => {
  const messages = [{ role: "user", content: QUESTION }];
  for (const { thought, city, answer } of [...STEPS, ENDING]) {
    const stream = clientOf(url).chat.completions.stream({ messages, tools: [WEATHER], reasoning_effort: "high" });
    const deltas = (await all(stream)).map(({ choices }) => choices[0].delta);
    const [reasoning, reasoning_content] = ["reasoning", "reasoning_content"].map((name) =>
      deltas.map((delta) => delta[name] ?? "").join(""),
    );
    const { content, tool_calls } = await stream.finalMessage();
    assert.equal([reasoning, reasoning_content, content], [thought, thought, answer ?? null]);
    if (!city) break;
    assert.equal(JSON.parse(tool_calls[0].function.arguments), { city });
    messages.push({ role: "assistant", content, reasoning, reasoning_content, tool_calls });
    messages.push({ role: "tool", tool_call_id: tool_calls[0].id, content: resultFor(city) });
  }
});

for (const Model of [OpenAIResponsesModel, OpenAIChatCompletionsModel]) {
  testAgentLoop(`an agent on ${Model.name} runs a tool loop`, async ({ url, prompts }) => {
    const { finalOutput, newItems } = await runAgent(new Model(clientOf(url), "any"), [weather()]);
    assert.is(finalOutput, ENDING.answer);
    const thoughts = newItems.filter(({ type }) => type === "reasoning_item");
    assert.equal(
      thoughts.map(({ rawItem }) => (rawItem.rawContent ?? rawItem.providerData.content)[0].text),
      THOUGHTS,
    );
    assert.is(prompts.at(-1).split(THOUGHTS[0]).length, 2);
  });
}

test("an agent runs the tools of a namespace", () => {
  const script = (prompt) => {
    const step = STEPS.find(({ result }) => !prompt.includes(result));
    return step ? OWN_FAMILY.call(step.city).replace("weather", "sky__weather") : OWN_FAMILY.answer(ENDING.answer);
  };
  return withAgentServer(
    OWN_FAMILY,
    async ({ url, prompts }) => {
      const tools = toolNamespace({ name: "sky", description: "All about the sky", tools: [weather()] });
      const { finalOutput } = await runAgent(new OpenAIResponsesModel(clientOf(url), "any"), [...tools]);
      assert.is(finalOutput, ENDING.answer);
      assert.is(prompts.at(-1).split('<call>{"name": "sky__weather"').length, STEPS.length + 1);
    },
    script,
  );
});

test("a whole chat reply has its reasoning under both names, which reaches the next prompt once", () =>
  withAgentServer(OWN_FAMILY, async ({ url, prompts }) => {
    const ask = (...more) =>
      clientOf(url).chat.completions.create({
        messages: [{ role: "user", content: QUESTION }, ...more],
        tools: [WEATHER],
      });
    const { reasoning, reasoning_content, ...message } = (await ask()).choices[0].message;
    assert.equal([reasoning, reasoning_content], [THOUGHTS[0], THOUGHTS[0]]);
    const result = { role: "tool", tool_call_id: message.tool_calls[0].id, content: STEPS[0].result };
    for (const fields of [{ reasoning }, { reasoning_content }, { reasoning, reasoning_content }]) {
      await ask({ ...message, ...fields }, result);
      assert.equal([prompts.at(-1), prompts.at(-1).split(reasoning).length], [prompts[1], 2]);
    }
  }));

test("min_tokens reaches the engine on each of OpenAI's routes", () =>
  withAgentServer(
    OWN_FAMILY,
    async ({ url, jobs }) => {
      const client = clientOf(url);
      await client.chat.completions.create({ messages: [{ role: "user", content: "Hi" }], min_tokens: 1 });
      await client.responses.create({ input: "Hi", min_tokens: 2 });
      await client.completions.create({ prompt: "Hi", min_tokens: 3 });
      assert.equal(
        jobs.map((job) => job.minNewTokens),
        [1, 2, 3],
      );
    },
    () => "Hello there<|end|>",
  ));

test.run();
