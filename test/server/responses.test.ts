import { test } from "uvu";
import * as assert from "uvu/assert";
import { until } from "../support/until.ts";
import { all, call, PARAMETERS, post, SLOW, THINKING, withServer } from "./support.ts";

const TOOL = { type: "function", name: "weather", parameters: PARAMETERS, strict: true };

async function bothWays({ responses }, request) {
  return [await responses.parse(request), await responses.stream(request).finalResponse()];
}

test("a response has the chat's prompt, text and usage, streamed and not", () =>
  withServer(
    () => "Héllo",
    async ({ client, seen }) => {
      const messages = [
        { role: "system", content: "Be brief" },
        { role: "user", content: "Hi" },
      ];
      const chat = await client.chat.completions.create({ messages });
      for (const input of ["Hi", [{ role: "user", content: [{ type: "input_text", text: "Hi" }] }]]) {
        const request = { instructions: "Be brief", input, temperature: 0.5, metadata: { 2: "b" } };
        for (const { status, output_text, usage, metadata, temperature } of await bothWays(client, request)) {
          assert.equal([status, output_text, metadata, temperature], ["completed", "Héllo", { 2: "b" }, 0.5]);
          assert.equal([usage.input_tokens, usage.total_tokens], [chat.usage.prompt_tokens, chat.usage.total_tokens]);
          assert.equal([seen.prompts.at(-1), seen.jobs.at(-1).sampling.temperature], [seen.prompts[0], 0.5]);
        }
      }
      for (const cut of await bothWays(client, { input: "Hi", max_output_tokens: 1 })) {
        assert.equal([cut.status, cut.incomplete_details], ["incomplete", { reason: "max_output_tokens" }]);
        assert.equal([cut.output_text, cut.output[0].status], ["H", "incomplete"]);
      }
    },
  ));

test("calls and their outputs go back in as one turn", () => {
  const values = ['{"city": "Oslo"}', '{"city": "Bern"}'];
  const reply = `Let me look.${values.map(call).join("")}`;
  return withServer(
    (prompt) => (prompt.includes("<result>") ? "Cold" : reply),
    async ({ client, seen }) => {
      const input = [{ role: "user", content: "Weather?" }];
      for (const { output, tools } of await bothWays(client, { input, tools: [TOOL] })) {
        const [message, ...calls] = output;
        assert.equal([message.content[0].text, tools], ["Let me look.", [TOOL]]);
        assert.equal(
          calls.map((one) => [one.type, one.status, one.name, one.arguments, one.parsed_arguments]),
          values.map((text) => ["function_call", "completed", "weather", text, JSON.parse(text)]),
        );
        const results = calls.map(({ call_id }, index) => ({
          type: "function_call_output",
          call_id,
          output: `-${index}`,
        }));
        const next = await client.responses.create({ input: [...input, ...output, ...results], tools: [TOOL] });
        assert.is(next.output_text, "Cold");
        assert.ok(seen.prompts.at(-1).includes(reply));
        assert.match(seen.prompts.at(-1), /<result>-0.*<result>-1/s);
      }
      const events = await all(client.responses.stream({ input, tools: [TOOL] }));
      const deltas = events.filter((event) => event.output_index === 1 && event.type.endsWith("arguments.delta"));
      assert.is(deltas.map(({ delta }) => delta).join(""), values[0]);
    },
  );
});

test("a streamed call that is cut off is an incomplete item", () =>
  withServer(
    () => call(`{"city": "${"Oslo".repeat(99)}"}`),
    async ({ client }) => {
      const request = { input: "?", tools: [TOOL], max_output_tokens: 60, stream: true };
      const events = await all(await client.responses.create(request));
      const closed = events.filter(({ type }) => type === "response.output_item.done").map(({ item }) => item);
      assert.equal(closed, events.at(-1).response.output);
      assert.equal(
        closed.map(({ type, status }) => `${status} ${type}`),
        ["incomplete function_call", "incomplete message"],
      );
    },
  ));

test("reasoning is an item of its own, in numbered events, and goes back in", () =>
  withServer(
    () => "<think>Hm</think>Yes",
    async ({ client, url, seen }) => {
      const events = await all(await client.responses.create({ input: "?", stream: true }));
      assert.ok(events.every((event, index) => event.sequence_number === index));
      const types = events.map(({ type }) => type.replace("response.", ""));
      const item = (text) =>
        `output_item.added content_part.added ${text}.delta ${text}.done content_part.done output_item.done`;
      assert.is(
        types.filter((type, index) => type !== types[index - 1]).join(" "),
        `created in_progress ${item("reasoning_text")} ${item("output_text")} completed`,
      );
      const { output, usage } = events.at(-1).response;
      assert.equal(output[0].content, [{ type: "reasoning_text", text: "Hm" }]);
      assert.is(usage.output_tokens_details.reasoning_tokens, 2);
      const input = [{ role: "user", content: "?" }, ...output, { role: "user", content: "!" }];
      await client.responses.create({ input, reasoning: { effort: "none" } });
      assert.match(seen.prompts.at(-1), /assistant\n<think>Hm<\/think>Yes<\|end\|>.*<think><\/think>$/s);
      const raw = await fetch(`${url}/v1/responses`, { method: "POST", body: '{"input": "?", "stream": true}' });
      assert.match(await raw.text(), /^event: response.created\ndata: /);
    },
    { template: THINKING },
  ));

test("what needs storage or a hosted tool is refused, under the field's own name", () =>
  withServer(
    () => "",
    async ({ client, url, seen }) => {
      const image = { type: "input_image", image_url: "data:," };
      const refusals = [
        [{ previous_response_id: "resp_1" }, "previous_response_id", /stores nothing/],
        [{ conversation: "conv_1" }, "conversation", /stores nothing/],
        [{ background: true }, "background", /stores nothing/],
        [{ input: [{ type: "item_reference", id: "msg_1" }] }, "input[0]", /store: false/],
        [{ tools: [TOOL, { type: 1 }] }, "tools[1].type", /must be a type/],
        [
          { tools: [{ type: "namespace", name: "a", tools: [{ type: "custom" }] }] },
          "tools[0].tools[0].name",
          /string/,
        ],
        [{ tools: [{ type: "custom", name: "a", format: { type: "grammar" } }] }, "tools[0].format", /lark/],
        [{ tools: [{ type: "web_search" }], tool_choice: "required" }, "tool_choice", /no tools/],
        [{ tool_choice: { type: "file_search" } }, "tool_choice", /"file_search".*runs no tool/],
        [{ input: [{ type: "image_generation_call" }] }, "input[0]", /"image_generation_call"/],
        [{ input: [{ type: "compaction", encrypted_content: "x" }] }, "input[0]", /encrypted summaries/],
        [{ input: [{ role: "user", content: [image] }] }, "input[0].content[0]", /only text/],
        [{ input: [{ type: "reasoning", summary: [], encrypted_content: "x" }] }, "input[0]", /encrypted/],
        [{ input: [{ type: "function_call_output", output: "" }] }, "input[0].call_id", /must be a string/],
        [{ input: [null] }, "input[0].role", /must be a string/],
        [{ input: null }, "input", /string or a list/],
        [{ input: "x".repeat(3000) }, "input", /context window/],
        [{ max_output_tokens: 0 }, "max_output_tokens", /^max_output_tokens must/],
        [{ text: { format: { type: "json_schema" } } }, "text.format", /schema/],
      ];
      for (const [fields, param, message] of refusals) {
        for (const stream of [false, true]) {
          const { status, error } = await post(`${url}/v1/responses`, { input: "Hi", stream, ...fields });
          assert.equal([status, error.param], [400, param]);
          assert.match(error.message, message);
        }
      }
      assert.equal(seen.prompts, []);
      assert.match((await client.responses.retrieve("resp_1").catch(Object)).message, /^404 .*stores no responses/);
    },
  ));

test("a stream that fails midway throws in the client", () =>
  withServer(
    () => SLOW,
    async ({ client, seen, close }) => {
      const failure = client.responses.stream({ input: "Hi" }).finalResponse().catch(Object);
      await until(() => seen.running === 1);
      close();
      const { code, status } = await failure;
      assert.equal([code, status], ["shutting_down", undefined]);
    },
    { isOwn: true },
  ));

test.run();
