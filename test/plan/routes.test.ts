// Every route plans a chat alike, and gives a model the same ids for it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { AIMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { chatc as aiSdkModel } from "../../integrations/ai-sdk/index.ts";
import { ChatcModel, ChatcPromptTemplate } from "../../integrations/langchain/index.ts";
import { chatc } from "../cli/chatc.ts";
import { folderWith, linesOf, rowsIn } from "../dataset/support.ts";
import { failure } from "../integrations/support.ts";
import { ask, call, JSON_CALLS, PARAMETERS, post, scriptedModel, TINY, withServer } from "../server/support.ts";

/** It has words of its own for thinking, prints reasoning, and pairs results with calls only by their order. */
const SOURCE =
  `{% if thinking_effort is defined and thinking_effort not in ["low", "max"] %}{{ raise_exception("No such effort") }}{% endif -%}
{{ "Don't think. " if thinking_mode == "disabled" else "Effort: " ~ thinking_effort ~ ". " }}${readFileSync(JSON_CALLS, "utf8")}`.replace(
    "'\\n' + (message.content or '')",
    "'\\n' + ('<think>' + message.reasoning_content + '</think>' if message.reasoning_content else '') + (message.content or '')",
  );

const FUNCTIONS = ["weather", "tides"].map((name) => ({
  name,
  description: `Gives the ${name}.`,
  parameters: PARAMETERS,
}));
const TOOLS = FUNCTIONS.map((described) => ({ type: "function", function: described }));
const CALLS = [
  { id: "a", name: "weather", args: { city: "Oban" } },
  { id: "b", name: "tides", args: { city: "Wick" } },
];
/** A template that prints JSON text as it is shows its spaces, so these are the ones that it gives an object. */
const asWritten = ({ city }) => `{"city": "${city}"}`;
const RESULTS = [
  ["b", "Ebbing"],
  ["a", "Rain"],
];
const [SYSTEM, QUESTION, THOUGHT] = ["Be brief.", "Can we sail?", "I need both."];
const ANSWER = { role: "assistant", content: "No." };

const MESSAGES = [
  { role: "system", content: SYSTEM },
  { role: "user", content: QUESTION },
  {
    role: "assistant",
    content: null,
    reasoning_content: THOUGHT,
    tool_calls: CALLS.map(({ id, name, args }) => ({
      id,
      type: "function",
      function: { name, arguments: asWritten(args) },
    })),
  },
  ...RESULTS.map(([id, content]) => ({ role: "tool", tool_call_id: id, content })),
];
const INPUT = [
  { role: "user", content: [{ type: "input_text", text: QUESTION }] },
  { type: "reasoning", content: [{ type: "reasoning_text", text: THOUGHT }] },
  ...CALLS.map(({ id, name, args }) => ({ type: "function_call", call_id: id, name, arguments: asWritten(args) })),
  ...RESULTS.map(([id, output]) => ({ type: "function_call_output", call_id: id, output })),
];
const LANGCHAIN = [
  new SystemMessage(SYSTEM),
  new HumanMessage(QUESTION),
  new AIMessage({ content: "", tool_calls: CALLS, additional_kwargs: { reasoning_content: THOUGHT } }),
  ...RESULTS.map(([id, content]) => new ToolMessage({ tool_call_id: id, content })),
];
const AI_SDK = [
  { role: "system", content: SYSTEM },
  { role: "user", content: [{ type: "text", text: QUESTION }] },
  {
    role: "assistant",
    content: [
      { type: "reasoning", text: THOUGHT },
      ...CALLS.map(({ id, name, args }) => ({ type: "tool-call", toolCallId: id, toolName: name, input: args })),
    ],
  },
  {
    role: "tool",
    content: RESULTS.map(([id, value]) => ({ type: "tool-result", toolCallId: id, output: { type: "text", value } })),
  },
];

const SETTINGS = [
  { effort: "xhigh", choice: "auto", has: ["Effort: max.", "Gives the tides."] },
  { effort: "minimal", choice: "required", has: ["Effort: low.", "Gives the tides."] },
  { effort: "none", choice: "none", has: ["Don't think."], lacks: "Gives the" },
];

test("the library, serve, dataset, LangChain and the AI SDK give the same ids", async () => {
  const template = compile(SOURCE);
  const requests = SETTINGS.map(({ effort, choice }) => ({
    messages: MESSAGES,
    tools: TOOLS,
    reasoning_effort: effort,
    tool_choice: choice,
  }));
  const { cwd } = folderWith({ "t.jinja": SOURCE });
  const input = linesOf(requests.map((request) => ({ ...request, messages: [...MESSAGES, ANSWER] })));
  const dataset = await chatc(["dataset", join(cwd, "t.jinja"), "-", "--tokenizer", TINY], { input });
  assert.is(dataset.status, 0, dataset.stderr);
  const { model, tokenizer, seen: own } = await scriptedModel(() => "No.", template);

  async function check({ url, chat, seen }, index) {
    const [request, { effort, choice, has, lacks }] = [requests[index], SETTINGS[index]];
    const { ids } = tokenizer.encode(request, { adapt: true });
    const text = tokenizer.decode(ids);
    for (const part of [...has, `<think>${THOUGHT}</think>`, "<result>Rain</result>\n<result>Ebbing</result>"])
      assert.match(text, part);
    if (lacks) assert.not.match(text, lacks);

    const idsOf = async ({ jobs }, work) => {
      jobs.length = 0;
      await work();
      return jobs[0]?.prompt;
    };
    const tools = FUNCTIONS.map((described) => ({ type: "function", ...described }));
    const sdkTools = tools.map(({ parameters, ...rest }) => ({ ...rest, inputSchema: parameters }));
    const variables = { reasoning_effort: effort, tool_choice: choice };
    const routes = {
      generate: await idsOf(own, () => model.generate(request)),
      options: await idsOf(own, () =>
        model.generate({ messages: MESSAGES, tools: TOOLS, think: effort }, { toolChoice: choice }),
      ),
      chat: await idsOf(seen, () => post(chat, request)),
      responses: await idsOf(seen, () =>
        post(`${url}/v1/responses`, {
          instructions: SYSTEM,
          input: INPUT,
          tools,
          tool_choice: choice,
          reasoning: { effort },
        }),
      ),
      tokenize: (await post(`${url}/tokenize`, request)).tokens,
      applyTemplate: tokenizer.encodeText((await post(`${url}/apply-template`, request)).prompt),
      dataset: rowsIn(dataset.stdout)[index].input_ids.slice(0, ids.length),
      langchain: await idsOf(own, () =>
        new ChatcModel({ model, reasoningEffort: effort }).bindTools(TOOLS, { tool_choice: choice }).invoke(LANGCHAIN),
      ),
      promptTemplate: tokenizer.encodeText(
        await new ChatcPromptTemplate({ template, tools: TOOLS, variables }).format({ messages: LANGCHAIN }),
      ),
      aiSdk: await idsOf(own, () =>
        aiSdkModel(model).doGenerate({
          prompt: AI_SDK,
          tools: sdkTools,
          toolChoice: { type: choice },
          reasoning: effort,
        }),
      ),
    };
    for (const [route, got] of Object.entries(routes)) assert.equal(got, ids, `${route}, ${effort}`);
  }
  await withServer(
    () => "No.",
    async (server) => {
      for (const index of SETTINGS.keys()) await check(server, index);
    },
    { template },
  );
});

test("a tool choice counts in each API's shape", async () => {
  const { model, seen } = await scriptedModel(() => call('{"city": "A"}') + call('{"city": "B"}'));
  const callsFor = async (fields) =>
    (await model.generate({ ...ask("Hi"), tools: TOOLS, ...fields })).message.tool_calls?.length;
  assert.is(await callsFor({ tool_choice: { type: "any" } }), 2);
  assert.is(await callsFor({ tool_choice: { type: "any", disable_parallel_tool_use: true } }), 1);
  assert.is(await callsFor({ tool_choice: { type: "tool", name: "weather" } }), 1);
  assert.is(await callsFor({ function_call: { name: "weather" } }), 1);
  assert.is(await callsFor({ parallel_tool_calls: false }), 1);
  assert.is(await callsFor({ tool_choice: { type: "none" } }), undefined);
  assert.is(
    await callsFor({ tool_choice: { type: "allowed_tools", allowed_tools: { mode: "auto", tools: [TOOLS[0]] } } }),
    2,
  );
  assert.ok(seen.prompts.at(-1).includes("the weather") && !seen.prompts.at(-1).includes("the tides"));
  assert.match((await failure(callsFor({ function_call: { name: "x" } }))).message, 'function_call names "x"');
});

test("a final assistant message without content is continued from nothing, and one with open calls is refused", async () => {
  const { model, seen } = await scriptedModel(() => "Yes", compile(SOURCE));
  const replyAfter = async (last) =>
    (await model.generate({ messages: [MESSAGES[1], { role: "assistant", ...last }] })).message;
  for (const last of [{ content: null }, {}, { content: [] }, { content: "" }]) {
    assert.equal(await replyAfter(last), { role: "assistant", content: "Yes" });
    assert.ok(seen.prompts.at(-1).endsWith("assistant\n"), seen.prompts.at(-1));
  }
  const thought = { role: "assistant", reasoning_content: "Hm" };
  assert.equal(await replyAfter({ ...thought, content: null }), { ...thought, content: "Yes" });
  assert.ok(seen.prompts.at(-1).endsWith("<think>Hm</think>"));
  assert.match((await failure(replyAfter(MESSAGES[2]))).message, "messages[1].tool_calls[0] has no result");
});

test("media that the model won't see are refused by the caller's name for them", async () => {
  const template = compile(
    "{% for m in messages %}<{{ m.role }}>{% if m.content is string %}{{ m.content }}{% else %}" +
      "{% for part in m.content %}{{ part.text or '<image>' }}{% endfor %}{% endif %}{% endfor %}",
  );
  const image = { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } };
  const { model } = await scriptedModel(() => "", template);
  const said = async (work) => (await failure(work)).message;
  for (const role of ["system", "user", "assistant", "tool"]) {
    const messages = [MESSAGES[1], { role, content: [{ type: "text", text: "See" }, image] }, MESSAGES[1]];
    assert.match(await said(model.generate({ messages })), "messages[1].content[1] is not supported");
  }
  assert.match(
    await said(new ChatcModel({ model }).invoke([new HumanMessage({ content: [image] })])),
    "messages[0].content[0]",
  );
  const prompt = [{ role: "user", content: [{ type: "file", mediaType: "image/png", data: "AAAA" }] }];
  assert.match(await said(aiSdkModel(model).doGenerate({ prompt })), "prompt[0].content[0] is a file");
  await withServer(
    () => "",
    async ({ url, chat }) => {
      const paramOf = async (route, body) => (await post(route, body)).error.param;
      assert.is(await paramOf(chat, ask([image])), "messages[0].content[0]");
      const input = [{ type: "function_call_output", call_id: "a", output: [{ type: "input_image" }] }];
      assert.is(await paramOf(`${url}/v1/responses`, { input }), "input[0].output[0]");
      // The template prints no calls, which only `adapt` finds out.
      assert.match(
        (await post(`${url}/v1/responses`, { instructions: SYSTEM, input: INPUT })).error.message,
        "drop input[2]",
      );
    },
    { template },
  );
});

test("a request is rendered once on its way to a reply", async () => {
  let renderings = 0;
  const count = (text) => {
    if (text === QUESTION) renderings++;
    return text;
  };
  const source = `{{ "" if count(messages[1].content if messages[1] else "") }}${SOURCE}`;
  const { model } = await scriptedModel(() => "No.", compile(source, { globals: { count } }));
  await model.generate({ messages: MESSAGES, tools: TOOLS, reasoning_effort: "high" });
  assert.is(renderings, 1);
});

test.run();
