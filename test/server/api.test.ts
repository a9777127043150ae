import { once } from "node:events";
import { get } from "node:http";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { withSpecialTokens } from "../../inference/tokenizer/post-processor.ts";
import { until } from "../support/until.ts";
import { ask, call, post, WEATHER, withServer } from "./support.ts";

const SLOW = "slow".repeat(200);
const bothWays = async ({ chat: { completions } }, request) => [
  await completions.create(request),
  await completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion(),
];

test("text, usage, options and prefill are the same streamed and not", () =>
  withServer(
    () => "Héllo, world",
    async ({ client, seen, url }) => {
      const { count } = await post(`${url}/tokenize`, ask("Hi"));
      for (const { choices, usage, model } of await bothWays(client, ask("Hi"))) {
        assert.equal([choices[0].message.content, choices[0].finish_reason, model], ["Héllo, world", "stop", "tiny"]);
        assert.equal([usage.prompt_tokens, usage.total_tokens], [count, count + usage.completion_tokens]);
      }
      const messages = [...ask("Hi").messages, { role: "assistant", content: "Well" }];
      const options = {
        stop: [","],
        seed: 3,
        top_k: -1,
        min_p: 0.1,
        repetition_penalty: 1.2,
        max_completion_tokens: 50,
      };
      for (const { choices } of await bothWays(client, { messages, ...options }))
        assert.is(choices[0].message.content, "Héllo");
      assert.match(seen.prompts.at(-1), /assistant\nWell$/);
      const { seed, limit, sampling } = seen.jobs.at(-1);
      assert.equal([seed, limit, sampling.topK, sampling.minP, sampling.repetitionPenalty], [3, 50, 0, 0.1, 1.2]);
      for (const { choices } of await bothWays(client, { ...ask("Hi"), max_tokens: 1 }))
        assert.is(choices[0].finish_reason, "length");
    },
  ));

test("calls go out as JSON text and come back in history, encoded once", () => {
  const values = ['{"city": "Oslo", "id": 12345678901234567890}', '{"city": "Bern"}'];
  const script = (prompt) => (prompt.includes("<result>") ? "Cold" : values.map(call).join(""));
  return withServer(script, async ({ client, seen }) => {
    const request = { ...ask("Weather?"), tools: [WEATHER] };
    for (const { choices } of await bothWays(client, request)) {
      const { message, finish_reason } = choices[0];
      assert.equal([finish_reason, message.content], ["tool_calls", null]);
      assert.equal(
        message.tool_calls.map((one) => one.function.arguments),
        values,
      );
      const results = message.tool_calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "-3" }));
      const next = await client.chat.completions.create({
        ...request,
        messages: [...request.messages, message, ...results],
      });
      assert.is(next.choices[0].message.content, "Cold");
      assert.ok(seen.prompts.at(-1).includes(values.map(call).join("")));
    }
    const [single] = await bothWays(client, { ...request, parallel_tool_calls: false });
    assert.is(single.choices[0].message.tool_calls.length, 1);
    const [none] = await bothWays(client, { ...request, tool_choice: "none" });
    assert.is(none.choices[0].message.tool_calls, undefined);
    assert.match(none.choices[0].message.content, "Oslo");
    assert.is(none.choices[0].finish_reason, "stop");
    assert.not.match(seen.prompts.at(-1), "weather");
  });
});

test("reasoning is apart from content, and variables keep their floats and key order", () => {
  const template = compile(
    "{{ x }}{% for m in messages %}<|turn|>{{ m.role }}\n{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>" +
      "{% endif %}{{ m.content }}<|end|>{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}",
  );
  return withServer(
    () => "<think>Hm</think>Yes",
    async ({ chat, seen }) => {
      const body =
        '{"messages": [{"role": "user", "content": "?"}], "top_p": 1.0, "presence_penalty": 0.0, "chat_template_kwargs": {"x": {"b": 1.0, "1": 2}}}';
      const { message } = (await post(chat, body)).choices[0];
      assert.equal([message.reasoning_content, message.content], ["Hm", "Yes"]);
      assert.ok(seen.prompts[0].startsWith("{'b': 1.0, '1': 2}"));
    },
    { template },
  );
});

test("bad requests get a status and OpenAI's error, streamed or not, and never reach the model", () =>
  withServer(
    () => "",
    async ({ chat, url, seen }) => {
      const refusals = [
        [{ messages: [] }, 400, "template_request"],
        [ask("x".repeat(3000)), 400, "context_length_exceeded"],
        [ask("x".repeat(2e5)), 413, "body_too_large"],
        [{ max_tokens: 0 }, 400, "invalid_value"],
        [{ n: 2 }, 400, "unsupported"],
        [{ n: { toString: 1 } }, 400, "unsupported"],
        [{ tool_choice: "required" }, 400, "unsupported"],
        [{ response_format: { type: "json_object" } }, 400, "unsupported"],
        [{ chat_template: "Hi" }, 400, "forbidden"],
        [{ eos_token: "x" }, 400, "forbidden"],
        ...["messages", "tools", "my_token", "chat_template"].map((name) => [
          { chat_template_kwargs: { [name]: "x" } },
          400,
          "forbidden",
        ]),
      ];
      for (const [fields, ...expected] of refusals) {
        for (const stream of [false, true]) {
          const { status, error } = await post(chat, { ...ask("Hi"), stream, ...fields });
          assert.equal([status, error.code], expected, error.message);
        }
      }
      assert.match((await post(chat, { ...ask("Hi"), top_p: 2 })).error.message, /^top_p must be a number from 0 to 1/);
      assert.is((await post(chat, "{")).error.code, "invalid_json");
      assert.equal([(await post(`${url}/nothing`, {})).status, (await fetch(chat)).status], [404, 405]);
      assert.equal(seen.prompts, []);
    },
  ));

test("web pages are refused, and a key is needed everywhere but /health", async () => {
  await withServer(
    () => "",
    async ({ chat, url }) => {
      assert.is((await post(chat, ask("Hi"), { headers: { origin: "https://page.example" } })).status, 403);
      for (const [host, status] of [
        ["page.example", 403],
        ["localhost", 200],
      ]) {
        const [response] = await once(get(`${url}/v1/models`, { headers: { host } }), "response");
        assert.is(response.resume().statusCode, status);
      }
    },
  );
  await withServer(
    () => "",
    async ({ chat, url, client }) => {
      for (const headers of [{}, { authorization: "Bearer wrong" }])
        assert.is((await post(chat, ask("Hi"), { headers })).status, 401);
      assert.is((await fetch(`${url}/health`)).status, 200);
      assert.is((await client.models.list()).data[0].id, "tiny");
    },
    { apiKey: "sesame" },
  );
});

test("a full queue refuses, and a client that leaves stops its reply and frees its place", () =>
  withServer(
    () => SLOW,
    async ({ chat, seen }) => {
      for (const stream of [false, true]) {
        const leave = new AbortController();
        const reply = post(chat, { ...ask("Hi"), stream }, { signal: leave.signal }).catch(() => {});
        await until(() => seen.running === 1);
        assert.is((await post(chat, ask("Hi"))).status, 429);
        leave.abort();
        await reply;
        await until(() => seen.running === 0);
      }
    },
    { maxQueue: 1 },
  ));

test("closing lets a short reply end, and tells a long one why it stops", () =>
  withServer(
    (prompt) => (prompt.includes("long") ? SLOW : "slow"),
    async ({ chat, seen, close }) => {
      const replies = Promise.all([post(chat, ask("short")), post(chat, ask("long"))]);
      await until(() => seen.running === 2);
      close();
      const [short, long] = await replies;
      assert.equal([short.choices[0].message.content, long.status, long.error.code], ["slow", 503, "shutting_down"]);
    },
  ));

test("plain text gets the tokens of the tokenizer's post-processor", () => {
  const single = [{ SpecialToken: { id: "<s>" } }, { Sequence: { id: "A" } }];
  const processors = [{ type: "ByteLevel" }, { single, special_tokens: { "<s>": { ids: [1] } } }];
  assert.equal(withSpecialTokens([7, 8], { processors }), [1, 7, 8]);
});

test("the server's own failure goes to its owner, and the client hears only that there was one", () => {
  const errors = [];
  const failure = new Error("secret");
  return withServer(
    () => {
      throw failure;
    },
    async ({ chat }) => {
      assert.is((await post(chat, "{")).status, 400);
      const { status, error } = await post(chat, ask("Hi"));
      assert.equal([status, error.message, errors], [500, "The server failed. Its log says why.", [failure]]);
    },
    { onError: (error) => errors.push(error) },
  );
});

test.run();
