// Requests in the shapes that Codex sends.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { InputDecoder } from "../../server/custom-tools.ts";
import { chatBodyOf } from "../../server/responses/request.ts";
import { Tools } from "../../server/responses/tools.ts";
import { OWN_FAMILY, withAgentServer } from "./agent-loop.ts";
import { all, clientOf, post, withServer } from "./support.ts";

const GRAMMAR = 'start: "*** Begin Patch" LF hunk+\nhunk: /(.+)/ LF';
const PATCH = '*** Begin Patch\n+say("é\\n", `😀`)\n\t*** End Patch\n';
const APPLY = {
  type: "custom",
  name: "apply_patch",
  description: "Edits files.",
  format: { type: "grammar", syntax: "lark", definition: GRAMMAR },
};
const fn = (name) => ({ type: "function", name, strict: false, parameters: { type: "object", properties: {} } });
const group = (name, ...tools) => ({ type: "namespace", name, description: `Tools of ${name}.`, tools });
const message = (role, ...texts) => ({
  type: "message",
  role,
  content: texts.map((text) => ({ type: role === "assistant" ? "output_text" : "input_text", text })),
});
const called = (name, values = {}) => `<call>${JSON.stringify({ name, arguments: values })}</call>`;
const namesIn = (prompt) => JSON.parse(/tools\n(.*?)<\|end/.exec(prompt)[1]).map((tool) => tool.function.name);

const REQUEST = {
  model: "any",
  instructions: "You are a coding agent.",
  input: [message("developer", "Sandbox is on.", "Ask first."), message("user", "cwd is /app"), message("user", "Fix")],
  tools: [fn("read"), APPLY, { type: "web_search", external_web_access: false }, group("mcp__docs", fn("read"))],
  tool_choice: "auto",
  parallel_tool_calls: true,
  reasoning: { summary: "auto" },
  store: false,
  stream_options: { reasoning_summary_delivery: "sequential_cutoff" },
  include: ["reasoning.encrypted_content"],
  prompt_cache_key: "thread-1",
  client_metadata: { "x-codex-window-id": "window-1" },
  text: { verbosity: "low" },
};

/** The model writes the reply that `say` was last given. */
function withModel(body) {
  let reply = "Done";
  const say = (text) => (reply = text);
  const run = ({ url, prompts }) => body({ url, prompts, say, client: clientOf(url) });
  return withAgentServer(OWN_FAMILY, run, () => `${reply}<|end|>`);
}

const streamed = async ({ responses }, request) => all(await responses.create({ ...request, stream: true }));
const doneItems = (events) => events.filter(({ type }) => type === "response.output_item.done").map(({ item }) => item);

test("a turn with reasoning, a custom call and a namespace's call goes back whole", () =>
  withModel(async ({ client, prompts, say }) => {
    say(`<think>Plan it</think>On it.${called("apply_patch", { input: PATCH })}${called("mcp__docs__read")}`);
    const events = await streamed(client, REQUEST);
    assert.equal(namesIn(prompts[0]), ["read", "apply_patch", "mcp__docs__read"]);
    assert.ok(prompts[0].includes(JSON.stringify(GRAMMAR).slice(1, -1)));
    assert.match(prompts[0], /Tools of mcp__docs.*coding agent.*Sandbox is on.*Ask first.*cwd is.*Fix/s);
    const deltas = events.filter(({ type }) => type === "response.custom_tool_call_input.delta");
    assert.ok(deltas.length > 5);
    assert.is(deltas.map(({ delta }) => delta).join(""), PATCH);
    assert.is(events.find(({ type }) => type === "response.custom_tool_call_input.done").input, PATCH);
    assert.equal(doneItems(events), events.at(-1).response.output);

    for (const { output, tools, ignored_tools } of [events.at(-1).response, await client.responses.create(REQUEST)]) {
      const [thought, text, patch, read] = output;
      assert.equal([ignored_tools, tools], [["web_search"], REQUEST.tools.toSpliced(2, 1)]);
      assert.equal([patch.type, patch.name, patch.input], ["custom_tool_call", "apply_patch", PATCH]);
      assert.equal([read.type, read.namespace, read.name], ["function_call", "mcp__docs", "read"]);
      const results = [
        { type: "custom_tool_call_output", call_id: patch.call_id, output: "Patched" },
        { type: "function_call_output", call_id: read.call_id, output: message("user", "Page 1", "Page 2").content },
      ];
      const summary = [{ type: "summary_text", text: "Plan it" }];
      for (const form of [thought, { ...thought, content: null }, { type: "reasoning", summary, content: null }]) {
        const input = [...REQUEST.input, form, { ...text, phase: "commentary" }, patch, read, ...results];
        await client.responses.create({ ...REQUEST, input });
        const prompt = prompts.at(-1);
        assert.ok(prompt.startsWith(`${prompts[0]}<think>Plan it</think>On it.<call>{"name": "apply_patch"`));
        assert.ok(prompt.includes(`{"input": ${JSON.stringify(PATCH)}}`));
        assert.match(prompt, /"mcp__docs__read", "arguments".*Patched.*Page 1.*Page 2/s);
      }
    }
  }));

test("Codex's own fields are no template variables", async () => {
  const template = compile(
    "{{ client_metadata }}{{ include }}{{ reasoning }}{{ prompt_cache_key }}{{ text }}{{ access_programs }}{{ store }}" +
      "{{ verbosity }}{% for m in messages %}<|turn|>{{ m.content }}<|end|>{% endfor %}",
  );
  const request = { ...REQUEST, instructions: null, input: "Hi", tools: [], access_programs: { a: 1 } };
  const check = async ({ client, seen }) => {
    await client.responses.create(request);
    assert.equal(seen.prompts, ["low<|turn|>Hi<|end|>"]);
  };
  await withServer(() => "", check, { template });
});

test("tools with the same name stay apart, in calls, history and tool_choice", () =>
  withModel(async ({ client, prompts, say }) => {
    const tools = [group("a", fn("x"), fn("b__c")), group("a__b", fn("x"), { type: "custom", name: "c" }), fn("a__x")];
    const flat = ["a__x_2", "a__b__c", "a__b__x", "a__b__c_2", "a__x"];
    say(flat.map((name) => called(name, name === "a__b__c_2" ? { input: "t" } : {})).join(""));
    const { output } = await client.responses.create({ input: "?", tools });
    assert.equal(namesIn(prompts[0]), flat);
    assert.equal(
      output.map(({ namespace = "", name }) => `${namespace}.${name}`),
      ["a.x", "a.b__c", "a__b.x", "a__b.c", ".a__x"],
    );
    const choiceOf = (choice) => chatBodyOf({ input: "?", tools, tool_choice: choice }, new Tools()).tool_choice;
    const named = (name) => ({ type: "function", function: { name } });
    const among = (mode, ...names) => ({ type: "allowed_tools", allowed_tools: { mode, tools: names.map(named) } });
    assert.equal(choiceOf({ type: "function", namespace: "a__b", name: "x" }), named("a__b__x"));
    assert.equal(choiceOf({ type: "function", name: "a.x" }), named("a__x_2"));
    assert.equal(choiceOf({ type: "custom", name: "c" }), named("a__b__c_2"));
    assert.equal(choiceOf({ type: "function", name: "x" }), among("required", "a__x_2", "a__b__x"));
    const allowed = [{ type: "namespace", name: "a" }, { type: "web_search" }];
    assert.equal(choiceOf({ type: "allowed_tools", mode: "auto", tools: allowed }), among("auto", "a__x_2", "a__b__c"));
  }));

test("a search that the client runs loads tools for the next turn", () =>
  withModel(async ({ client, prompts, say }) => {
    const parameters = { type: "object", properties: { query: { type: "string" } } };
    const search = { type: "tool_search", execution: "client", description: "Finds tools.", parameters };
    const first = [{ type: "additional_tools", role: "developer", tools: [group("functions", fn("read")), search] }];
    const input = [...first, message("user", "Book it")];
    say(called("tool_search", { query: "calendar" }));
    const [item] = doneItems(await streamed(client, { input }));
    assert.equal([item.type, item.execution, item.arguments], ["tool_search_call", "client", { query: "calendar" }]);
    const found = [group("calendar", { ...fn("book"), defer_loading: true })];
    input.push(item, { type: "tool_search_output", call_id: item.call_id, execution: "client", tools: found });
    say(called("calendar__book"));
    const { output } = await client.responses.create({ input });
    assert.equal([output[0].namespace, output[0].name], ["calendar", "book"]);
    assert.equal(namesIn(prompts[1]), ["read", "tool_search", "calendar__book"]);
    assert.match(prompts[1], /"query": "calendar".*tool\n\{"tools": \["calendar__book"\]\}/s);
  }));

test("the items of a thread that began with another model reach the prompt", () =>
  withModel(async ({ client, prompts }) => {
    const letter = [
      { type: "input_text", text: "Task:" },
      { type: "encrypted_content", encrypted_content: "count the files" },
    ];
    const input = [
      message("user", "Look"),
      { type: "context_compaction" },
      { type: "web_search_call", status: "completed", action: { type: "search", query: "fjords" } },
      { type: "local_shell_call", call_id: "c1", status: "completed", action: { type: "exec", command: ["ls"] } },
      { type: "function_call_output", call_id: "c1", output: "a.txt" },
      { type: "function_call_output", name: "timer", output: "Time is up" },
      { type: "agent_message", author: "/root", recipient: "/root/helper", content: letter },
      { type: "configuration_update", reasoning: { effort: "none" } },
    ];
    await client.responses.create({ input, tools: [fn("read")], reasoning: { effort: "high" } });
    assert.match(prompts[0], /web_search.*fjords.*completed.*local_shell.*"ls".*a\.txt.*Time is up/s);
    assert.match(prompts[0], /from \/root to \/root\/helper:\nTask:\ncount the files.*<think><\/think>$/s);
  }));

test("a custom call that is cut off is never done, so that no client runs half of it", () =>
  withModel(async ({ client, say }) => {
    say(called("apply_patch", { input: "rm -r /app/cache ".repeat(30) }));
    const events = await streamed(client, { ...REQUEST, max_output_tokens: 70 });
    const [item] = events.at(-1).response.output;
    assert.equal([item.type, item.status], ["custom_tool_call", "incomplete"]);
    assert.not.ok(doneItems(events).some(({ type }) => type === "custom_tool_call"));
  }));

test("any regular expression is taken, and told to the model", () =>
  withModel(async ({ url, prompts }) => {
    for (const definition of ["[0-9]+", "(?P<year>[0-9]{4})(?i:ad)"]) {
      const tool = { type: "custom", name: "year", format: { type: "grammar", syntax: "regex", definition } };
      assert.is((await post(`${url}/v1/responses`, { input: "?", tools: [tool] })).status, 200);
      assert.ok(prompts.at(-1).includes(`regular expression:\\n${definition}`));
    }
  }));

test("an error names a tool by its place in the request", () => {
  const template = compile(
    "{% for tool in tools or [] if tool.function.name != 'a__x' %}{{ tool | tojson }}{% endfor %}" +
      "{% for m in messages %}<|turn|>{{ m.content }}{{ m.tool_calls | tojson if m.tool_calls }}<|end|>{% endfor %}",
  );
  const check = async ({ url }) => {
    const tools = [{ type: "web_search" }, fn("v"), group("a", fn("w"), fn("x"))];
    const { error } = await post(`${url}/v1/responses`, { input: "?", tools });
    assert.ok(error.message.includes("tools[2].tools[1]"), error.message);
  };
  return withServer(() => "", check, { template });
});

test("a custom tool's text is unescaped wherever its pieces are cut", () => {
  const json = String.raw`{ "input": "a\\\"\n\u00e9\ud83d\ude00\\u0041" }`;
  for (let size = 1; size <= json.length; size++) {
    const decoder = new InputDecoder();
    const pieces = json.match(new RegExp(`.{1,${size}}`, "g")).map((piece) => decoder.push(piece));
    assert.is(pieces.join(""), JSON.parse(json).input);
    assert.ok(pieces.every((piece) => piece.isWellFormed()));
  }
});

test("a chat takes custom tools too", () =>
  withModel(async ({ client, prompts, say }) => {
    const format = { type: "grammar", grammar: { syntax: "lark", definition: GRAMMAR } };
    const tools = [{ type: "custom", custom: { name: "apply_patch", format } }];
    const request = { messages: [{ role: "user", content: "Fix" }], tools };
    say(called("apply_patch", { input: PATCH }));
    const { message: reply } = (await client.chat.completions.create(request)).choices[0];
    const chunks = await all(await client.chat.completions.create({ ...request, stream: true }));
    const pieces = chunks.flatMap(({ choices }) => choices[0].delta.tool_calls ?? []);
    for (const calls of [reply.tool_calls, pieces])
      assert.equal(
        calls.map(({ type, custom }) => [type, custom]),
        [["custom", { name: "apply_patch", input: PATCH }]],
      );
    const result = { role: "tool", tool_call_id: reply.tool_calls[0].id, content: "Patched" };
    const tool_choice = { type: "custom", custom: { name: "apply_patch" } };
    await client.chat.completions.create({ tools, tool_choice, messages: [...request.messages, reply, result] });
    assert.ok(prompts.at(-1).includes(`{"input": ${JSON.stringify(PATCH)}}`));
  }));

test.run();
