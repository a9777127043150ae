import Anthropic from "@anthropic-ai/sdk";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { startServer } from "../../server/server.ts";
import { ENDING, OWN_FAMILY, QUESTION, resultFor, STEPS, testAgentLoop, withAgentServer } from "./agent-loop.ts";
import { all, PARAMETERS, post, scriptedModel } from "./support.ts";

const WEATHER = { name: "weather", description: "Today's weather", input_schema: PARAMETERS };
const CACHED = { cache_control: { type: "ephemeral", ttl: "1h" } };

const clientOf = (url) => new Anthropic({ baseURL: url, apiKey: "made-up", authToken: null, maxRetries: 0 }).messages;
const text = (words, more = {}) => ({ type: "text", text: words, ...more });
const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const ask = (more = {}) => ({ model: "any", max_tokens: 500, messages: [user("Hi")], ...more });
const use = (id, city) => ({ type: "tool_use", id, name: "weather", input: { city } });
const result = (id, content, more = {}) => ({ type: "tool_result", tool_use_id: id, content, ...more });
const call = (values) => `<call>{"name": "weather", "arguments": ${values}}</call>`;
const turn = (role, words) => `<|turn|>${role}\n${words}<|end|>`;
const OPENING = "<|turn|>assistant\n";

const said = ({ content }) => content.map((block) => [block.type, block.text ?? block.thinking ?? block.input]);

/** One server for all tests. It writes `script.reply`, and then its end token. */
const script = { reply: "" };
let server = null;
let stop = null;
let stopped = null;
test.before(async () => {
  await new Promise((started, failed) => {
    const hold = (given) => {
      server = { ...given, client: clientOf(given.url), route: `${given.url}/v1/messages` };
      started();
      return new Promise((done) => (stop = done));
    };
    stopped = withAgentServer(OWN_FAMILY, hold, () => `${script.reply}<|end|>`).catch(failed);
  });
});
test.after(async () => {
  stop();
  await stopped;
});

/** The whole message, once the streamed one has proved to be the same. */
async function answerTo(request, reply = "Hello") {
  script.reply = reply;
  const [whole, streamed] = [await server.client.create(request), await server.client.stream(request).finalMessage()];
  for (const field of ["stop_reason", "stop_sequence", "ignored_tools"]) assert.equal(streamed[field], whole[field]);
  assert.equal(said(streamed), said(whole));
  return whole;
}

async function promptOf(request) {
  const { usage } = await answerTo(request);
  const { max_tokens: _, ...counted } = request;
  const { length } = server.jobs.at(-1).prompt;
  assert.equal(await server.client.countTokens(counted), { input_tokens: length });
  assert.is(usage.input_tokens + usage.cache_read_input_tokens, length);
  return server.prompts.at(-1);
}

for (const [how, remind] of Object.entries({
  plain: (answer) => [user([answer])],
  "with system reminders": (answer) => [user([answer]), { role: "system", content: "Keep going." }],
}))
  testAgentLoop(`Anthropic's client runs a streamed tool loop, ${how}`, async ({ url, jobs }) => {
    const messages = [user(QUESTION)];
    for (const step of [...STEPS, ENDING]) {
      const system = [text(`x-anthropic-billing-header: cch=${messages.length};`), text("Be brief.", CACHED)];
      const request = ask({ system, messages, tools: [WEATHER], thinking: { type: "adaptive" } });
      const message = await clientOf(url).stream(request).finalMessage();
      const last = step.city ? ["tool_use", { city: step.city }] : ["text", step.answer];
      assert.equal(said(message), [["thinking", step.thought], last]);
      assert.is(message.stop_reason, step.city ? "tool_use" : "end_turn");
      assert.ok(message.usage.cache_read_input_tokens >= 0.9 * (jobs.at(-2)?.prompt.length ?? 0));
      const { id, input } = message.content[1];
      if (step.city) messages.push(assistant(message.content), ...remind(result(id, resultFor(input.city))));
    }
  });

test("a stream's blocks come one after another, each with an id of its own", async () => {
  script.reply = `<think>Hm</think>Both.${call('{"city": "Oslo"}')}${call('{"city": "Oslo"}')}`;
  const events = await all(await server.client.create(ask({ tools: [WEATHER], stream: true })));
  const names = events.map(({ type, index = "", delta }) => `${delta?.type ?? type}${index}`);
  const block = (index, ...deltas) => ["content_block_start", ...deltas, "content_block_stop"].map((n) => n + index);
  assert.equal(
    names.filter((name, index) => name !== names[index - 1]),
    [
      "message_start",
      ...block(0, "thinking_delta", "signature_delta"),
      ...block(1, "text_delta"),
      ...block(2, "input_json_delta"),
      ...block(3, "input_json_delta"),
      "message_delta",
      "message_stop",
    ],
  );
  assert.is(new Set(events.flatMap((event) => event.content_block?.id ?? [])).size, 2);
  const { input_tokens, cache_read_input_tokens } = events[0].message.usage;
  assert.is(input_tokens + cache_read_input_tokens, server.jobs.at(-1).prompt.length);
});

test("a call that breaks off is no tool_use block", async () => {
  const reply = call('{"city": "Oslo"}') + call(`{"city": "${"o".repeat(200)}"}`);
  const message = await answerTo(ask({ tools: [WEATHER], max_tokens: 130 }), reply);
  assert.is(message.stop_reason, "max_tokens");
  assert.equal(
    message.content.map(({ type }) => type),
    ["tool_use", "text"],
  );
});

test("a call's numbers are as the model wrote them", async () => {
  script.reply = call('{"city": "Oslo", "id": 12345678901234567890, "x": 1.0}');
  const response = await fetch(server.route, { method: "POST", body: JSON.stringify(ask({ tools: [WEATHER] })) });
  assert.match(await response.text(), '"id": 12345678901234567890, "x": 1.0}');
});

test("the stop reason names the sequence that came", async () => {
  for (const [stop_sequences, sequence, words] of [
    [["never", "wo", "two"], "two", "one "],
    [["\n"], "\n", "one two"],
    [["<think>"], "<think>", "one two\nthree"],
  ]) {
    const message = await answerTo(ask({ stop_sequences }), "one two\nthree<think>more");
    assert.equal([message.stop_reason, message.stop_sequence], ["stop_sequence", sequence]);
    assert.is(message.content[0].text.trim(), words.trim());
  }
  const plain = await answerTo(ask({ stop_sequences: ["never"] }));
  assert.equal([plain.stop_reason, plain.stop_sequence], ["end_turn", null]);
  assert.equal((await answerTo(ask(), "")).content, []);
});

test("a full context window is told apart from max_tokens", async () => {
  script.reply = "x".repeat(500);
  const request = ask({ max_tokens: 128_000, messages: [user("y".repeat(19_900))] });
  assert.is((await post(server.route, request)).stop_reason, "model_context_window_exceeded");
  const { status, error } = await post(server.route, ask({ messages: [user("y".repeat(21_000))] }));
  assert.is(status, 400);
  assert.match(error.message, /^prompt is too long/);
});

test("a last assistant's message is continued, and the reply has only the new text", async () => {
  const message = await answerTo(ask({ messages: [user("Hi"), assistant([text("It is")])] }), " warm");
  assert.equal(said(message), [["text", " warm"]]);
  assert.ok(server.prompts.at(-1).endsWith(`${OPENING}It is`));
});

test("what is meant for Anthropic's service leaves the prompt as it is", async () => {
  const plain = await promptOf(ask({ system: "Be brief.", tools: [WEATHER] }));
  const extras = {
    ...CACHED,
    messages: [user([text("Hi", CACHED), text("")]), { role: "system", content: [], output_config: {} }],
    tools: [
      { type: "web_search_20250305", name: "web_search", max_uses: 8 },
      { ...WEATHER, ...CACHED, type: "custom", defer_loading: true, eager_input_streaming: true },
    ],
    metadata: { user_id: "someone" },
    context_management: { edits: [{ type: "clear_thinking_20251015", keep: "all" }] },
    documents: "a field of some later release",
    add_generation_prompt: false,
  };
  const header = "x-anthropic-billing-header: cc_version=2.1; cch=1f3a9;";
  for (const system of [[text(header), text("Be brief.", CACHED)], `${header}\nBe brief.`])
    assert.is(await promptOf(ask({ ...extras, system })), plain);
  assert.equal((await answerTo(ask(extras))).ignored_tools, ["web_search_20250305"]);
  assert.is(await promptOf(ask({ system: [text(header)] })), turn("user", "Hi") + OPENING);
});

test("a history reaches the prompt whole and in order", async () => {
  const messages = [
    user([{ type: "document", title: "Notes", source: { type: "text", data: "It rains." } }, text("Where?")]),
    assistant([{ type: "redacted_thinking", data: "secret" }, text("Looking."), use("a", "Oslo")]),
    assistant([use("b", "Lima"), use("c", "Rome")]),
    user([
      result("b", [text("Sunny", CACHED), { type: "tool_reference", tool_name: "weather" }]),
      result("a", "No such city", { is_error: true, ...CACHED }),
      result("c", []),
      text("<system-reminder>Be kind.</system-reminder>\n"),
      text("Thanks"),
    ]),
    { role: "system", content: "Gone.", clear_at: "next_user_message" },
    assistant([]),
    user("More"),
    { role: "system", content: [text("Last words.")], clear_at: "next_user_message" },
  ];
  const calls = ["Oslo", "Lima", "Rome"].map((city) => call(`{"city": "${city}"}`)).join("");
  const turns = [
    turn("user", "Notes\nIt rains.\nWhere?"),
    turn("assistant", `Looking.${calls}`),
    turn("tool", "Error: No such city"),
    turn("tool", "Sunny\nThe tool weather is available."),
    turn("tool", "<system-reminder>Be kind.</system-reminder>"),
    turn("user", "Thanks"),
    turn("assistant", ""),
    turn("user", "More"),
    turn("user", "Last words."),
  ];
  assert.is(await promptOf(ask({ messages })), turns.join("") + OPENING);
});

test("a system message may add and withdraw tools", async () => {
  const definition = { name: "clock", input_schema: { type: "object" }, input_examples: [{ zone: "UTC" }] };
  const content = [
    { type: "tool_addition", tool: { type: "tool_definition", definition } },
    { type: "tool_removal", tool: { type: "tool_reference", name: "weather" } },
  ];
  const prompt = await promptOf(ask({ tools: [WEATHER], messages: [user("Hi"), { role: "system", content }] }));
  assert.match(prompt, /"name": "clock", "description": "Example input: .*UTC/);
  assert.not.match(prompt, WEATHER.description);
});

test("thinking is switched, and what the client asks not to see still comes back", async () => {
  const off = { thinking: { type: "disabled" }, output_config: { effort: "high" } };
  assert.ok((await promptOf(ask(off))).endsWith("<think></think>"));
  assert.ok((await promptOf(ask({ thinking: { type: "enabled", budget_tokens: 1024 } }))).endsWith(OPENING));
  const request = ask({ tools: [WEATHER], thinking: { type: "adaptive", display: "omitted" } });
  const { content } = await answerTo(request, `<think>Überlegen</think>${call('{"city": "Oslo"}')}`);
  assert.is(content[0].thinking, "");
  const messages = [user("Hi"), assistant(content), user([result(content[1].id, "Cold")])];
  assert.match(await promptOf({ ...request, messages }), "<think>Überlegen</think>");
});

test("tool_choice and a format hold the reply", async () => {
  const twice = call('{"city": "Oslo"}') + call('{"city": "Lima"}');
  for (const [tool_choice, count] of [
    [{ type: "any" }, 2],
    [{ type: "auto", disable_parallel_tool_use: true }, 1],
    [{ type: "tool", name: "weather" }, 1],
    [{ type: "none" }, 0],
  ]) {
    const { content } = await answerTo(ask({ tools: [WEATHER], tool_choice }), twice);
    assert.is(content.filter(({ type }) => type === "tool_use").length, count);
  }
  const format = { type: "json_schema", schema: PARAMETERS };
  for (const fields of [{}, { output_config: { format } }, { output_format: format }]) {
    await answerTo(ask(fields), '{"city": "Oslo"}');
    assert.is(server.jobs.at(-1).constraint !== undefined, Object.keys(fields).length > 0);
  }
});

test("an error names the caller's field", async () => {
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "" } };
  const search = { type: "web_search_20250305", name: "web_search" };
  const withResult = (content) => [user("Hi"), assistant([use("a", "Oslo")]), user([result("a", content)])];
  for (const [field, fields] of [
    ["messages", { messages: [] }],
    ["messages[0].role", { messages: [{ role: "tool", content: "Hi" }] }],
    ["messages[0].content", { messages: [user(5)] }],
    ["messages[0].content[0].text", { messages: [user([{ type: "text" }])] }],
    ["messages[0].content[1] is not supported: its type is image", { messages: [user([text("Hi"), image])] }],
    ["messages[2].content[0].content[0] is not supported", { messages: withResult([image]) }],
    [
      "messages[1].content[1] has no result",
      { system: "S", messages: [user("Hi"), assistant([text(""), use("a", "b")])] },
    ],
    ["system", { system: 5 }],
    ["tools[1].input_schema", { tools: [search, { name: "weather" }] }],
    ["tool_choice", { tools: [search], tool_choice: { type: "tool", name: "web_search" } }],
    ["tool_choice", { tools: [WEATHER], tool_choice: { type: "tool", name: "clock" } }],
    ["stop_sequences", { stop_sequences: [5] }],
    ["max_tokens", { max_tokens: "many" }],
    ["thinking.type", { thinking: { type: "deep" } }],
    ["output_config.effort", { output_config: { effort: 3 } }],
    [
      "The schema of output_config.format",
      { output_config: { format: { type: "json_schema", schema: { $ref: "#/nowhere" } } } },
    ],
  ]) {
    const { status, error } = await post(server.route, ask({ ...fields, stream: true }));
    assert.is(status, 400, field);
    assert.ok(error.message.startsWith(field), `${field}: ${error.message}`);
  }
});

test("tokens are counted without weights", async () => {
  const { tokenizer } = await scriptedModel(() => "");
  const served = { name: "tiny", template: tokenizer.template, tokenizer, contextLength: 10 };
  const settings = { host: "127.0.0.1", port: 0, maxBodySize: 1e5, maxQueue: 8, clientTimeout: 60 };
  const { url, close, closed } = await startServer(settings, async () => [served], { onError: console.error });
  try {
    const { ids } = tokenizer.encode({ messages: [user("Hi")], add_generation_prompt: true });
    assert.equal(await clientOf(url).countTokens(ask()), { input_tokens: ids.length });
  } finally {
    close();
    await closed;
  }
});

test.run();
