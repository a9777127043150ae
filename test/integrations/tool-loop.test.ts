// Each real client has a tiny random model call a tool and then answer. Only the constraints make that work.
import { once } from "node:events";
import { generateText, Output, stepCountIs, tool } from "ai-7";
import { createAgent, createMiddleware, tool as langchainTool } from "langchain";
import { zodFunction, zodResponseFormat } from "openai/helpers/zod";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { z } from "zod";
import { loadModel } from "../../inference/index.ts";
import { chatc } from "../../integrations/ai-sdk/index.ts";
import { ChatcModel } from "../../integrations/langchain/index.ts";
import { CLI, startNode } from "../cli/chatc.ts";
import { variant } from "../inference/support.ts";
import { clientOf, JSON_CALLS } from "../server/support.ts";
import { watched } from "./support.ts";

const folder = variant("smollm2", { "config.json": { max_position_embeddings: 2048 } });
const Place = z.object({ city: z.enum(["Oslo", "Bern"]) });
const Advice = z.object({ coat: z.boolean() });
const QUESTION = { role: "user", content: "Do I need a coat?" };
const WEATHER = { name: "weather", description: "Tells it" };

/** `loop` gets the tool's function, and gives the final answer. */
async function checkLoop(loop) {
  const places = [];
  const answer = await loop((place) => {
    places.push(place);
    return `Cold in ${place.city}`;
  });
  assert.is(places.length, 1);
  Place.parse(places[0]);
  Advice.parse(answer);
}

for (const [label, options] of [
  ["the template's tools", { template: JSON_CALLS }],
  ["emulated tools", { emulateTools: true }],
]) {
  const withModel = (loop) => async () => {
    const loaded = await loadModel(folder, { device: "cpu", threads: 1, ...options });
    const { model, asked } = watched(loaded);
    await checkLoop((run) => loop(model, run)).finally(() => loaded.dispose());
    assert.equal(
      asked.map(({ request }) => request.messages.map(({ role }) => role).join()),
      ["user", "user,assistant,tool"],
    );
    assert.match(asked[1].request.messages[2].content, "Cold in");
  };

  test(
    `the AI SDK, with ${label}`,
    withModel(async (model, execute) => {
      const { output } = await generateText({
        model: chatc(model, { parallelToolCalls: false }),
        messages: [QUESTION],
        tools: { weather: tool({ inputSchema: Place, execute }) },
        output: Output.object({ schema: Advice }),
        prepareStep: ({ stepNumber }) => ({ toolChoice: stepNumber ? "none" : "required" }),
        stopWhen: stepCountIs(2),
        seed: 1,
      });
      return output;
    }),
  );

  test(
    `LangChain's createAgent, with ${label}`,
    withModel(async (model, run) => {
      const callFirst = createMiddleware({
        name: "callFirst",
        wrapModelCall: (step, next) => next({ ...step, toolChoice: step.messages.length > 1 ? "none" : "required" }),
      });
      const agent = createAgent({
        model: new ChatcModel({ model, parallelToolCalls: false, seed: 1 }),
        tools: [langchainTool(run, { ...WEATHER, schema: Place })],
        responseFormat: Advice,
        middleware: [callFirst],
      });
      return (await agent.invoke({ messages: [QUESTION] })).structuredResponse;
    }),
  );
}

test("openai, against chatc serve", async () => {
  const flags = ["--emulate-tools", "--port", "0", "--device", "cpu", "--threads", "1"];
  const server = startNode([CLI, "serve", folder, ...flags]);
  const closed = once(server, "close");
  let log = "";
  const url = await new Promise((resolve, reject) => {
    closed.then(() => reject(new Error(log)));
    server.stderr.on("data", (text) => {
      log += text;
      const found = /Listening on (\S+)\n/.exec(log);
      if (found) resolve(found[1]);
    });
  });
  const { completions } = clientOf(url).chat;
  await checkLoop(async (run) => {
    const body = { model: "any", seed: 1, tools: [zodFunction({ ...WEATHER, parameters: Place })] };
    const forced = { messages: [QUESTION], tool_choice: "required", parallel_tool_calls: false };
    const message = await completions.stream({ ...body, ...forced }).finalMessage();
    const results = message.tool_calls.map(({ id, function: called }) => ({
      role: "tool",
      tool_call_id: id,
      content: run(JSON.parse(called.arguments)),
    }));
    const answering = { tool_choice: "none", response_format: zodResponseFormat(Advice, "advice") };
    const { choices } = await completions.parse({ ...body, ...answering, messages: [QUESTION, message, ...results] });
    return choices[0].message.parsed;
  }).finally(() => {
    server.kill();
    return closed;
  });
});

test.run();
