import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { CLI, chatc, startNode } from "../cli/chatc.ts";
import { folderWith } from "../support/hub.ts";
import { DEFAULT_MODEL, modelTest } from "../support/model.ts";
import { ask, bothWays, clientOf, JSON_CALLS, PARAMETERS, post, TINY, WEATHER } from "./support.ts";

async function withCommand(args, body, signal = "SIGTERM") {
  const child = startNode([CLI, "serve", ...args, "--port", "0", "--device", "cpu"]);
  const closed = once(child, "close");
  let log = "";
  const url = await new Promise((resolve, reject) => {
    closed.then(() => reject(new Error(log)));
    child.stderr.on("data", (text) => {
      log += text;
      const found = /Listening on (\S+)\n/.exec(log);
      if (found) resolve(found[1]);
    });
  });
  try {
    await body(url);
  } finally {
    child.kill(signal);
  }
  const [status] = await closed;
  // Windows has no signals to catch.
  if (process.platform !== "win32") assert.is(status, 0);
  assert.ok(log.endsWith(`${url}\n`), log);
}

/** How many times /health answers before `work` is done. */
async function healthChecksDuring(url, work) {
  let [count, done] = [0, false];
  const finished = work.finally(() => {
    done = true;
  });
  for (; !done; count++) assert.equal(await (await fetch(`${url}/health`)).json(), { status: "ok" });
  await finished;
  return count;
}

test("--var holds on every route, unless the request says otherwise in any words", () => {
  // What a template raises comes back to the client, also from the routes that generate.
  const source =
    "{% if messages[0].content == 'Tell' %}{{ raise_exception(mark ~ ' ' ~ enable_thinking) }}{% endif %}" +
    "{% for m in messages %}{{ m.content }}{% endfor %}{% if enable_thinking is false %}<think></think>{% endif %}";
  const template = join(folderWith({ "tell.jinja": source }), "tell.jinja");
  const args = [TINY, "--template", template, "--var", "enable_thinking=false", "--var", "mark=ours"];
  return withCommand(args, async (url) => {
    for (const route of ["/v1/chat/completions", "/v1/responses", "/apply-template", "/tokenize"]) {
      const body = route === "/v1/responses" ? { input: "Tell" } : ask("Tell");
      const told = async (fields) => (await post(url + route, { ...body, ...fields })).error.message;
      assert.match(await told({ reasoning: { summary: "auto" } }), "ours False");
      assert.match(await told({ mark: "mine", reasoning_effort: "high" }), "mine True");
      assert.match(await told({ reasoning: { effort: "low" } }), "ours True");
      assert.match(await told({ chat_template_kwargs: { mark: "mine", enable_thinking: true } }), "mine True");
    }
  });
});

test("templates are served by name, and say what they lack", () => {
  const file = join(folderWith({ "plain.jinja": "{{ bos_token }}{{ messages[0].content }}{{ mark }}" }), "plain.jinja");
  const args = [file, `acme/calls=${JSON_CALLS}`, TINY, "--no-weights", "--special-tokens", "bos_token=<s>"];
  args.push("--cors", "https://Page.example:443/");
  return withCommand(
    args,
    async (url) => {
      const to = (route, model, body = ask("Hi")) => post(url + route, { ...body, model, mark: "!" });
      assert.equal(
        (await clientOf(url).models.list()).data.map(({ id }) => id),
        ["plain", "acme/calls", "smollm2"],
      );
      assert.is((await clientOf(url).models.retrieve("acme/calls")).id, "acme/calls");
      assert.is((await (await fetch(`${url}/v1/models/acme/calls`)).json()).id, "acme/calls");
      assert.is((await fetch(`${url}/v1/models/acme`)).status, 404);
      assert.is((await post(`${url}/v1/models/acme/calls`, {})).status, 405);
      const { headers } = await fetch(`${url}/v1/models`, { headers: { origin: "https://page.example" } });
      assert.is(headers.get("access-control-allow-origin"), "https://page.example");
      assert.is((await to("/apply-template", "plain")).prompt, "<s>Hi!");
      assert.is((await to("/apply-template", file)).status, 404);
      assert.is((await to("/tokenize", "acme/calls")).error.code, "no_tokenizer");
      assert.is((await to("/v1/chat/completions", "smollm2")).error.code, "no_weights");
      const { prompt } = await to("/apply-template", "smollm2");
      assert.is(prompt, "<|turn|>user\nHi<|end|>\n<|turn|>assistant\n");
      for (const text of [{ prompt }, { content: prompt }])
        assert.equal(await to("/tokenize", "smollm2", text), await to("/tokenize", "smollm2"));
      const { max_position_embeddings } = JSON.parse(readFileSync(join(TINY, "config.json"), "utf8"));
      assert.is((await to("/tokenize", "smollm2")).max_model_len, max_position_embeddings);
      const taken = await chatc(["serve", file, "--port", new URL(url).port]);
      assert.is(taken.status, 1);
      assert.match(taken.stderr, /address already in use. Choose another with --port/);
    },
    "SIGINT",
  );
});

function tinyWith(file, change) {
  const folder = folderWith();
  cpSync(TINY, folder, { recursive: true });
  const path = join(folder, file);
  writeFileSync(path, change(readFileSync(path, "utf8")));
  return folder;
}

test("plain text gets the post-processor's tokens where the request asks for them", () => {
  const post_processor = {
    type: "TemplateProcessing",
    single: [{ SpecialToken: { id: "start" } }, { Sequence: { id: "A" } }],
    special_tokens: { start: { ids: [1] } },
  };
  const folder = tinyWith("tokenizer.json", (text) => JSON.stringify({ ...JSON.parse(text), post_processor }));
  return withCommand([folder], async (url) => {
    const { tokens } = await post(`${url}/tokenize`, { content: "Hi" });
    assert.equal((await post(`${url}/tokenize`, { prompt: "Hi" })).tokens, [1, ...tokens]);
    const chat = await post(`${url}/tokenize`, ask("Hi"));
    assert.equal((await post(`${url}/tokenize`, { ...ask("Hi"), add_special_tokens: true })).tokens, [
      1,
      ...chat.tokens,
    ]);
    const promptTokens = async (fields) => (await post(`${url}/v1/completions`, fields)).usage.prompt_tokens;
    assert.is(await promptTokens({ prompt: "Hi" }), tokens.length + 1);
    assert.is(await promptTokens({ prompt: "Hi", add_special_tokens: false }), tokens.length);
  });
});

test("--cors takes only an origin", async () => {
  for (const text of ["localhost:5173", "https://page.example/app"])
    assert.match((await chatc(["serve", TINY, "--cors", text])).stderr, "an origin with no path");
});

test("--no-weights is offered only where it would help", async () => {
  const failureWith = async (file) => (await chatc(["serve", tinyWith(file, () => "{"), "--port", "0"])).stderr;
  assert.match(await failureWith("config.json"), /config\.json.*--no-weights/s);
  const failure = await failureWith("tokenizer.json");
  assert.match(failure, "tokenizer.json");
  assert.not.match(failure, "--no-weights");
});

test("/health answers while a large request renders", () =>
  withCommand([TINY, "--no-weights"], async (url) => {
    const messages = Array.from({ length: 40_000 }, (_, index) => ({ role: "user", content: `${index}` }));
    const work = post(`${url}/tokenize`, { messages }).then(({ count }) => assert.ok(count > messages.length));
    assert.ok((await healthChecksDuring(url, work)) > 20);
  }));

test("50 clients, some leaving or sending bad JSON, each get their own reply or a refusal", () =>
  withCommand([TINY], async (url) => {
    const { completions } = clientOf(url).chat;
    const request = (index) => ({ ...ask(`Client ${index}`), seed: index, temperature: 1, max_tokens: 12 });
    const textOf = ({ choices }) => choices[0].message.content ?? "";
    const replies = new Map();
    async function visit(index) {
      if (index % 5 === 0) assert.is((await post(`${url}/v1/chat/completions`, '{"messages": [')).status, 400);
      else if (index % 5 === 1) {
        for await (const _ of await completions.create({ ...request(index), max_tokens: 400, stream: true })) break;
      } else if (index % 2) replies.set(index, textOf(await completions.create(request(index))));
      else replies.set(index, textOf(await completions.stream(request(index)).finalChatCompletion()));
    }
    await healthChecksDuring(url, Promise.all(Array.from({ length: 50 }, (_, index) => visit(index))));
    assert.is(new Set(replies.values()).size, 30);
    for (const [index, text] of replies) assert.is(text, textOf(await completions.create(request(index))));
  }));

test("logprobs, a bias and cached tokens come in OpenAI's shapes, streamed and not", () =>
  withCommand([TINY], async (url) => {
    const { completions } = clientOf(url).chat;
    const options = { max_tokens: 20, logprobs: true, top_logprobs: 2, frequency_penalty: 0.5, presence_penalty: -0.5 };
    const request = { ...ask("Hi"), ...options, logit_bias: { 2: -100 } };
    const whole = await completions.create(request);
    const streamed = await completions
      .stream({ ...request, stream_options: { include_usage: true } })
      .finalChatCompletion();
    const [scored, again] = [whole, streamed].map(({ choices }) => choices[0].logprobs.content);
    assert.equal([scored.length, scored[0].top_logprobs.length], [20, 2]);
    assert.equal(
      again.map(({ bytes }) => bytes),
      scored.map(({ bytes }) => bytes),
    );
    const cached = [whole, streamed].map(({ usage }) => usage.prompt_tokens_details.cached_tokens);
    assert.equal(cached, [0, whole.usage.prompt_tokens - 1]);
    for (const [field, value] of [
      ["logit_bias", { 9999: 1 }],
      ["top_logprobs", 21],
      ["presence_penalty", 3],
    ]) {
      const { status, error } = await post(`${url}/v1/chat/completions`, { ...request, [field]: value });
      assert.equal([status, error.param], [400, field]);
    }
  }));

test("a completion of a chat's prompt is that chat's reply, with the same log probabilities", () =>
  withCommand([TINY], async (url) => {
    const { chat, completions } = clientOf(url);
    const options = { max_tokens: 12, temperature: 1, seed: 4, logit_bias: { 0: -100, 1: -100, 2: -100 } };
    const { prompt } = await post(`${url}/apply-template`, ask("Hi"));
    const replies = await chat.completions.create({ ...ask("Hi"), ...options, n: 2, logprobs: true });
    const { choices, usage } = await completions.create({ prompt, ...options, n: 2, logprobs: 2 });
    assert.is.not(choices[0].text, choices[1].text);
    assert.equal(
      [usage.total_tokens, replies.usage.prompt_tokens_details.cached_tokens],
      [replies.usage.total_tokens, 0],
    );
    for (const { index, text, logprobs } of choices) {
      const { message, logprobs: scored } = replies.choices[index];
      assert.is(text, message.content);
      assert.equal([logprobs.text_offset[0], logprobs.tokens.length], [0, 12]);
      for (const [at, { token, logprob }] of scored.content.entries()) {
        assert.ok(Math.abs(logprobs.token_logprobs[at] - logprob) < 1e-3);
        assert.ok(logprobs.tokens[at] === token && token in logprobs.top_logprobs[at]);
      }
    }
  }));

/** With room for a description of tools. */
const roomyTiny = () =>
  tinyWith("config.json", (text) => JSON.stringify({ ...JSON.parse(text), max_position_embeddings: 2048 }));

test("a model of random weights gives forced calls and JSON that fit, in both APIs, with emulated tools", () =>
  withCommand([roomyTiny(), "--emulate-tools", "--temperature", "1", "--seed", "1"], async (url) => {
    const client = clientOf(url);
    const cities = ["Oslo", "Bern"];
    const schema = { ...PARAMETERS, properties: { city: { enum: cities } }, additionalProperties: false };
    const [named, format] = [
      { name: "weather", parameters: schema, strict: true },
      { name: "place", schema, strict: true },
    ];
    const fits = (text) => assert.ok(cities.includes(JSON.parse(text).city), text);
    const forced = { tool_choice: "required", parallel_tool_calls: false };
    const calling = { ...ask("?"), ...forced, tools: [{ type: "function", function: named }], n: 2 };
    for (const { choices, usage } of await bothWays(client, calling)) {
      assert.is(usage.prompt_tokens, (await post(`${url}/tokenize`, calling)).count);
      for (const { message, finish_reason } of choices) {
        assert.equal([finish_reason, message.content, message.tool_calls.length], ["tool_calls", null, 1]);
        fits(message.tool_calls[0].function.arguments);
      }
    }
    const response_format = { type: "json_schema", json_schema: format };
    for (const { choices } of await bothWays(client, { ...ask("?"), response_format }))
      fits(choices[0].message.content);

    const tools = [{ type: "function", ...named }];
    const chosen = { input: "?", ...forced, tools, tool_choice: { type: "function", name: "weather" } };
    const { output } = await client.responses.stream(chosen).finalResponse();
    assert.equal([output.length, output[0].name], [1, "weather"]);
    fits(output[0].arguments);
    const parsed = await client.responses.parse({ input: "?", text: { format: { type: "json_schema", ...format } } });
    assert.ok(cities.includes(parsed.output_parsed.city));

    const unenforced = { type: "json_schema", ...format, schema: { type: "array", uniqueItems: true } };
    const { status, error } = await post(`${url}/v1/responses`, { input: "?", text: { format: unenforced } });
    assert.is(status, 400);
    assert.match(error.message, "uniqueItems");
  }));

modelTest("the openai client talks to the default model, streamed and not", () =>
  withCommand([DEFAULT_MODEL], async (url) => {
    const { completions } = clientOf(url).chat;
    const request = { ...ask("What is the capital of France?"), temperature: 0, max_tokens: 12 };
    const { content } = (await completions.create(request)).choices[0].message;
    assert.match(content, "Paris");
    assert.is(await completions.stream(request).finalContent(), content);
    assert.match(
      (await completions.create({ ...request, tools: [WEATHER] }).catch((error) => error)).message,
      /^400 .*ignores tools/,
    );
  }),
);

test("--api-key can be repeated", () =>
  withCommand([JSON_CALLS, "--api-key", "one", "--api-key", "two"], async (url) => {
    const statusWith = async (key) =>
      (await fetch(`${url}/v1/models`, { headers: { authorization: `Bearer ${key}` } })).status;
    assert.equal(await Promise.all(["one", "two", "three", ""].map(statusWith)), [200, 200, 401, 401]);
  }));

test.run();
