import { once } from "node:events";
import { Agent, get, request } from "node:http";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { withSpecialTokens } from "../../inference/tokenizer/post-processor.ts";
import { until } from "../support/until.ts";
import { all, ask, bothWays, call, post, SLOW, THINKING, WEATHER, withServer } from "./support.ts";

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
    for (const { choices } of await bothWays(client, { ...request, parallel_tool_calls: false }))
      assert.is(choices[0].message.tool_calls.length, 1);
    const [none] = await bothWays(client, { ...request, tool_choice: "none" });
    assert.is(none.choices[0].message.tool_calls, undefined);
    assert.match(none.choices[0].message.content, "Oslo");
    assert.is(none.choices[0].finish_reason, "stop");
    assert.not.match(seen.prompts.at(-1), "weather");
  });
});

test("n gives each choice its own seed, and counts the prompt once", () =>
  withServer(
    (_, { seed }) => `Seed ${seed}${"!".repeat(9 - Math.abs(seed % 9))}`,
    async ({ client, seen }) => {
      const singles = [];
      for (const seed of [5, 6, 7]) singles.push(await client.chat.completions.create({ ...ask("Hi"), seed }));
      const written = singles.reduce((sum, { usage }) => sum + usage.completion_tokens, 0);
      for (const { choices, usage } of await bothWays(client, { ...ask("Hi"), seed: 5, n: 3 })) {
        assert.equal(
          choices.map(({ index, message, finish_reason }) => [index, message.content, finish_reason]),
          singles.map(({ choices: [{ message }] }, index) => [index, message.content, "stop"]),
        );
        assert.equal([usage.prompt_tokens, usage.completion_tokens], [singles[0].usage.prompt_tokens, written]);
      }
      await client.chat.completions.create({ ...ask("Hi"), seed: Number.MAX_SAFE_INTEGER, n: 2 });
      assert.is(seen.jobs.at(-1).seed, 0);
    },
  ));

test("a choice that fails stops the others", () =>
  withServer(
    (_, { seed }) => (seed === 2 ? assert.unreachable() : SLOW),
    async ({ chat, seen }) => {
      assert.is((await post(chat, { ...ask("Hi"), n: 4, seed: 0 })).status, 500);
      await until(() => seen.running === 0);
    },
    { onError() {} },
  ));

test("fields that ask for nothing are accepted, and reach no template", () =>
  withServer(
    () => "Yes",
    async ({ client, seen }) => {
      const neutral = { stop: "", functions: [], function_call: "auto", n: 1, response_format: { type: "text" } };
      for (const { choices } of await bothWays(client, { ...ask("Hi"), ...neutral }))
        assert.is(choices[0].message.content, "Yes");
      assert.is(seen.prompts[0], "Hi");
    },
    { template: compile("{{ messages[0].content }}{{ functions }}{{ function_call }}{{ n }}{{ stop }}") },
  ));

test("a call's name is streamed before its arguments, which come in pieces", () => {
  const values = '{"city": "Llanfairpwllgwyngyll", "days": 3}';
  return withServer(
    () => call(values),
    async ({ client }) => {
      const chunks = await all(await client.chat.completions.create({ ...ask("?"), tools: [WEATHER], stream: true }));
      const [first, ...rest] = chunks.flatMap(({ choices }) => choices[0].delta.tool_calls ?? []);
      assert.equal(first, { index: 0, id: first.id, type: "function", function: { name: "weather", arguments: "" } });
      assert.ok(rest.length > 2 && rest.every((piece) => piece.index === 0 && !piece.id && !piece.function.name));
      assert.is(rest.map((piece) => piece.function.arguments).join(""), values);
    },
  );
});

test("where one call is allowed, one that breaks off doesn't take its place", () =>
  withServer(
    () => `\n<call>{"name": "weather", "arguments": {"city": ]</call> Sorry.${call('{"city": "Oslo"}').repeat(2)}`,
    async ({ client }) => {
      const request = { ...ask("?"), tools: [WEATHER], parallel_tool_calls: false };
      const calls = (await bothWays(client, request)).map(({ choices }) => choices[0].message.tool_calls);
      assert.equal(
        calls.map((some) => some.map((one) => one.function.arguments.includes("Oslo"))),
        [[true], [false, true]],
      );
    },
  ));

test("a connection serves the next request after a body that is too large", () =>
  withServer(
    () => "Yes",
    async ({ chat }) => {
      const agent = new Agent({ keepAlive: true, maxSockets: 1 });
      for (const headers of [{}, { "transfer-encoding": "chunked" }]) {
        async function statusOf(content) {
          const sent = request(chat, { method: "POST", agent, headers }).end(JSON.stringify(ask(content)));
          const [response] = await once(sent, "response");
          return response.resume().statusCode;
        }
        assert.equal([await statusOf("x".repeat(2e5)), await statusOf("Hi")], [413, 200]);
      }
      agent.destroy();
    },
  ));

test("allowed_tools hides the other tools", () =>
  withServer(
    () => "",
    async ({ url }) => {
      const tools = [WEATHER, { type: "function", function: { name: "clock" } }];
      const tool_choice = { type: "allowed_tools", allowed_tools: { mode: "auto", tools: [tools[1]] } };
      const { prompt } = await post(`${url}/apply-template`, { ...ask("Hi"), tools, tool_choice });
      assert.equal([prompt.includes("weather"), prompt.includes("clock")], [false, true]);
    },
  ));

test("reasoning is apart from content, and variables keep their floats and key order", () => {
  return withServer(
    () => "<think>Hm</think>Yes",
    async ({ chat, seen }) => {
      const body =
        '{"messages": [{"role": "user", "content": "?"}], "top_p": 1.0, "presence_penalty": 0.0, "chat_template_kwargs": {"x": {"b": 1.0, "1": 2}}}';
      const { message } = (await post(chat, body)).choices[0];
      assert.equal([message.reasoning_content, message.content], ["Hm", "Yes"]);
      assert.ok(seen.prompts[0].startsWith("{'b': 1.0, '1': 2}"));
      await post(chat, { ...ask("?"), reasoning_effort: "none" });
      assert.match(seen.prompts[1], /<think><\/think>$/);
    },
    { template: THINKING },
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
        [{ n: 0 }, 400, "invalid_value"],
        [{ n: 65 }, 400, "invalid_value"],
        [{ n: { toString: 1 } }, 400, "invalid_value"],
        [{ n: 3, logit_bias: { 9999: 1 } }, 400, "invalid_value"],
        [{ tool_choice: "any" }, 400, "invalid_value"],
        [
          { tool_choice: { type: "allowed_tools", allowed_tools: { mode: "auto", tools: [WEATHER] } } },
          400,
          "invalid_value",
        ],
        [{ response_format: { type: "json_schema" } }, 400, "invalid_value"],
        [{ functions: [WEATHER.function] }, 400, "unsupported"],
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
      const { error } = await post(chat, { ...ask("Hi"), tool_choice: "required" });
      assert.match(`${error.param}: ${error.message}`, /^tool_choice: tool_choice asks for a call/);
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
    { apiKeys: ["sesame"] },
  );
});

test("the pages of an allowed origin may call, and can read refusals too", async () => {
  const origin = "http://localhost:5173";
  const allowedOf = ({ status, headers }) => [status, headers.get("access-control-allow-origin")];
  const send = (url, from, body = ask("Hi")) =>
    fetch(url, { method: "POST", headers: { origin: from }, body: JSON.stringify(body) });
  await withServer(
    () => "Yes",
    async ({ chat }) => {
      assert.equal(allowedOf(await send(chat, origin)), [200, origin]);
      assert.equal(allowedOf(await send(chat, origin, { ...ask("Hi"), stream: true })), [200, origin]);
      assert.equal(allowedOf(await send(chat, origin, {})), [400, origin]);
      assert.equal(allowedOf(await send(chat, "http://localhost:5174")), [403, null]);
    },
    { cors: [origin] },
  );
  await withServer(
    () => "",
    async ({ chat }) => {
      const asked = { "access-control-request-method": "POST", "access-control-request-headers": "authorization" };
      const preflight = await fetch(chat, { method: "OPTIONS", headers: { origin, ...asked } });
      assert.equal(allowedOf(preflight), [204, "*"]);
      assert.is(preflight.headers.get("access-control-allow-headers"), "authorization");
      assert.equal(allowedOf(await send(chat, origin)), [401, "*"]);
    },
    { cors: ["*"], apiKeys: ["sesame"] },
  );
});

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
    { isOwn: true },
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
