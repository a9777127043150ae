import Anthropic from "@anthropic-ai/sdk";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { loadPromptModel } from "../../inference/model/load.ts";
import { json, standIn, stream } from "../inference/endpoint-servers.ts";
import { until } from "../support/until.ts";
import { all, ask, post, SLOW, scriptedModel, TINY, WEATHER, withServer } from "./support.ts";

const KEY = "key-of-the-test";
const keyed = { headers: { "x-api-key": KEY } };
const message = (content) => ({ ...ask(content), max_tokens: 50 });
const anthropicOf = (baseURL, apiKey = KEY) => new Anthropic({ baseURL, apiKey, authToken: null, maxRetries: 0 });
const statusOf = async (url, init) => (await fetch(url, init)).status;

test("every error on the Messages routes has Anthropic's shape", () =>
  withServer(
    (prompt) => (prompt.includes("wait") ? SLOW : "Hi"),
    async ({ url, seen }) => {
      const route = `${url}/v1/messages?beta=true`;
      const typeOf = async (answer) => {
        const { status, type, error } = await answer;
        assert.equal([type, Object.keys(error)], ["error", ["type", "message"]]);
        return `${status} ${error.type}`;
      };
      assert.is(await typeOf(post(route, {})), "401 authentication_error");
      assert.is(await typeOf(post(route, "{", keyed)), "400 invalid_request_error");
      assert.is(await typeOf(post(`${url}/v1/messages/batches`, {}, keyed)), "404 not_found_error");
      assert.is(await typeOf(post(route, {}, { ...keyed, method: "PUT" })), "405 invalid_request_error");
      assert.is(await typeOf(post(route, message("a".repeat(2e5)), keyed)), "413 request_too_large");
      const leave = new AbortController();
      const waiting = post(`${url}/v1/chat/completions`, ask("wait"), { ...keyed, signal: leave.signal });
      await until(() => seen.running, "the reply has begun");
      assert.is(await typeOf(post(route, message("Hi"), keyed)), "429 rate_limit_error");
      leave.abort();
      await waiting.catch(() => {});
      const refusal = await anthropicOf(url, "wrong")
        .messages.create(message("Hi"))
        .catch((error) => error);
      assert.instance(refusal, Anthropic.AuthenticationError);
      assert.match(refusal.requestID, /^req_\w{32}$/);
    },
    { apiKeys: [KEY], maxQueue: 1 },
  ));

test("each request has one line in the log, with its id and none of its text", () =>
  withServer(
    (prompt) => (prompt.includes("wait") ? SLOW : "secret reply"),
    async ({ url, chat, log, seen }) => {
      const idOf = async (to, body, id, signal) => {
        const headers = { ...keyed.headers, ...(id && { "x-request-id": id }) };
        const response = await fetch(to, { method: "POST", body: JSON.stringify(body), headers, signal });
        await response.text();
        return response.headers.get("x-request-id");
      };
      const ids = [
        await idOf(chat, { ...ask("secret"), model: "secret", n: 2 }, "mine-1"),
        await idOf(`${chat}?secret`, { ...ask("secret"), stream: true }, 'a "secret"'),
        await idOf(chat, { ...ask("Hi"), secret_token: "secret" }, KEY),
        await idOf(`${url}/secret`, {}),
      ];
      const leave = new AbortController();
      const left = idOf(chat, { ...ask("wait"), stream: true }, "left", leave.signal).catch(() => "left");
      await until(() => seen.running, "the reply has begun");
      leave.abort();
      ids.push(await left);
      await until(() => log.length === 5, "all are logged");
      assert.is(ids[0], "mine-1");
      assert.equal(
        log.map((line) => [line.request_id, line.status, line.error]),
        [[200], [200], [400, "forbidden"], [404, "invalid_request_error"], [499]].map(([status, error], index) => [
          ids[index],
          status,
          error,
        ]),
      );
      assert.is(log[0].completion_tokens, 2 * log[1].completion_tokens);
      assert.equal([log[0].model, log[0].route, log[3].route], ["tiny", "/v1/chat/completions", "other"]);
      assert.not.match(JSON.stringify(log), new RegExp(`secret|${KEY}`));
    },
    { apiKeys: [KEY] },
  ));

test("/metrics needs the key, and counts the replies of every dialect", () =>
  withServer(
    (prompt) =>
      prompt.includes("weather") ? '```json\n{"name": "weather", "arguments": {"city": "Oslo"}}\n```' : "Hi there",
    async ({ url, chat, log }) => {
      assert.is(await statusOf(`${url}/metrics`), 401);
      await post(chat, { ...ask("Hi"), tools: [WEATHER] }, keyed);
      await post(`${url}/v1/responses`, { input: "Hi" }, keyed);
      await post(`${url}/v1/completions`, { prompt: "Hi", n: 2 }, keyed);
      await until(() => log.length === 4, "all are counted");
      const lines = (await (await fetch(`${url}/metrics`, keyed)).text()).split("\n");
      const written = log.reduce((sum, line) => sum + (line.completion_tokens ?? 0), 0);
      for (const line of [
        'requests_total{route="/metrics",status="401"} 1',
        'requests_total{route="/v1/responses",status="200"} 1',
        'replies_total{model="tiny"} 4',
        'recovered_replies_total{model="tiny"} 1',
        'time_to_first_token_seconds_count{model="tiny"} 4',
        'tokens_per_second_count{model="tiny"} 4',
        `completion_tokens_total{model="tiny"} ${written}`,
        "queue_used 0",
      ])
        assert.ok(lines.includes(`chatc_${line}`), line);
    },
    { apiKeys: [KEY] },
  ));

test("an endpoint's refusals keep their status, and /health follows it without flooding it", async () => {
  const models = json({ data: [{ id: "served", owned_by: "vllm", max_model_len: 500 }] });
  const behind = await standIn({ "/v1/models": models });
  const answer = (how) => Object.assign(behind.routes, { "/v1/completions": how });
  const errors = [];
  const model = await loadPromptModel(TINY, { endpoint: behind.url });
  await withServer(
    model,
    async ({ url, chat }) => {
      for (const [status, wait, expected] of [
        [400, null, 400],
        [429, "7", 429],
        [503, "9", 503],
        [401, null, 502],
        [500, null, 502],
      ]) {
        answer((response) => response.writeHead(status, wait ? { "retry-after": wait } : {}).end("{}"));
        const response = await fetch(chat, { method: "POST", body: JSON.stringify(ask("Hi")) });
        assert.equal([response.status, response.headers.get("retry-after")], [expected, wait]);
        assert.not.match(await response.text(), behind.url);
      }
      answer(stream([{ choices: [{ token_ids: model.tokenizer.encodeText("Hi there") }] }]));
      const cut = await all(await anthropicOf(url).messages.create({ ...message("Hi"), stream: true })).catch(
        (error) => error,
      );
      assert.is(cut.error?.error.type, "overloaded_error");

      const [before, start] = [behind.requests.length, Date.now()];
      for (let count = 0; count < 50; count++) assert.is(await statusOf(`${url}/health`), 200);
      assert.ok(behind.requests.length - before <= 1 + (Date.now() - start) / 500);
      behind.routes["/v1/models"] = json({}, 503);
      await until(async () => (await statusOf(`${url}/health`)) === 503, "/health fails");
      behind.routes["/v1/models"] = models;
      await until(async () => (await statusOf(`${url}/health`)) === 200, "/health recovers");
      await behind.kill();
      assert.is((await post(chat, ask("Hi"))).status, 503);
      await until(async () => (await statusOf(`${url}/health`)) === 503, "/health fails again");
    },
    { onError: (error) => errors.push(error) },
  ).finally(behind.kill);
  assert.equal(errors, []);
});

test("a request's choices share one reading of it", async () => {
  const template = compile(
    "{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}<|turn|>assistant\n",
  );
  const { model, tokenizer, seen } = await scriptedModel(() => "Hi", template);
  const prepare = tokenizer.prepare.bind(tokenizer);
  let prepared = 0;
  tokenizer.prepare = (...given) => ++prepared && prepare(...given);
  await withServer(model, async ({ chat }) => {
    assert.is((await post(chat, { ...ask("Hi"), n: 5, seed: 3 })).choices.length, 5);
    assert.equal([prepared, seen.jobs.map(({ seed }) => seed)], [1, [3, 4, 5, 6, 7]]);
  });
});

test("tools or a format of too many values are refused before they are read", () =>
  withServer(
    () => "Hi",
    async ({ chat }) => {
      const schema = { prefixItems: Array(100_000).fill({}) };
      const fields = { tools: schema.prefixItems, response_format: { type: "json_schema", json_schema: { schema } } };
      for (const [field, value] of Object.entries(fields)) {
        const { status, error } = await post(chat, { ...ask("Hi"), [field]: value });
        assert.equal([status, error.param, error.code], [400, field, "too_large"]);
      }
    },
    { maxBodySize: 1e6 },
  ));

test.run();
