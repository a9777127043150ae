import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadModel } from "../../inference/index.ts";
import { until } from "../support/until.ts";
import { FORMAT, messages } from "./constrained.ts";
import {
  chat,
  connect,
  END,
  eventsOf,
  generatedBy,
  job,
  kept,
  killServers,
  LETTER,
  rejects,
  tokensOf,
  vocabulary,
} from "./endpoint-jobs.ts";
import { json, KEY, standIn, stream } from "./endpoint-servers.ts";
import { fixture } from "./support.ts";

const CHOSEN = {
  temperature: 0.7,
  topK: 0,
  topP: 0.9,
  minP: 0.1,
  repetitionPenalty: 1.1,
  frequencyPenalty: 0.2,
  presencePenalty: 0.3,
  logitBias: { 7: -5 },
};
const CHOSEN_AS_SENT = {
  temperature: 0.7,
  top_p: 0.9,
  min_p: 0.1,
  repetition_penalty: 1.1,
  frequency_penalty: 0.2,
  presence_penalty: 0.3,
  logit_bias: { 7: -5 },
};

const card = (owned_by, id = "served", more = {}) => ({ id, object: "model", owned_by, max_model_len: 100, ...more });

async function pretend(owner, cards = [card(owner)], options = {}) {
  const field = owner === "vllm" ? "prompt" : "text";
  const server = await kept(
    standIn({
      "/v1/models": json({ object: "list", data: cards }),
      "/detokenize": (response, { tokens }) => json({ [field]: vocabulary.decode(tokens, false) })(response),
    }),
  );
  const route = owner === "vllm" ? "/v1/completions" : "/generate";
  const answer = (...answers) => {
    server.routes[route] = (response) => (answers.length > 1 ? answers.shift() : answers[0])(response);
  };
  return { server, answer, engine: await connect(server.url, options), sent: () => server.requests.at(-1).body };
}

const vllmChunk = (token_ids, finish_reason = null, logprobs = null) => ({
  choices: [{ index: 0, text: "", logprobs, finish_reason, token_ids }],
});

function sglangChunk(output_ids, completion_tokens, finish, more = {}) {
  const finish_reason = typeof finish === "string" ? { type: finish } : (finish ?? null);
  const counts = { prompt_tokens: chat.prompt.length, completion_tokens, cached_tokens: 16 };
  return { text: "", output_ids, meta_info: { finish_reason, ...counts, ...more } };
}

test("vLLM is sent ids and every option, and gives ids, logprobs and the cached count", async () => {
  const { engine, server, answer, sent } = await pretend("vllm");
  const scores = (own, ...others) => ({
    token_logprobs: [own[1]],
    top_logprobs: [Object.fromEntries([own, ...others].map(([id, logprob]) => [`token_id:${id}`, logprob]))],
  });
  const usage = { choices: [], usage: { prompt_tokens_details: { cached_tokens: 16 } } };
  answer(stream([vllmChunk([8], null, scores([8, -3], [9, -1])), vllmChunk([END], "stop", scores([END, -2])), usage]));
  assert.equal(await eventsOf(engine, { sampling: CHOSEN, seed: 4, topLogprobs: 1, limit: Number.POSITIVE_INFINITY }), [
    { token: 8, logprobs: { logprob: -3, top: [{ token: 9, logprob: -1 }] } },
    { cachedTokens: 16 },
    { token: END, logprobs: { logprob: -2, top: [{ token: END, logprob: -2 }] } },
  ]);
  assert.equal(sent(), {
    ...CHOSEN_AS_SENT,
    model: "served",
    prompt: chat.prompt,
    add_special_tokens: false,
    max_tokens: 100 - chat.prompt.length,
    stop_token_ids: [END],
    ignore_eos: true,
    top_k: 0,
    seed: 4,
    logprobs: 1,
    return_token_ids: true,
    return_tokens_as_token_ids: true,
    stream: true,
    stream_options: { include_usage: true },
  });
  assert.ok(server.requests.every(({ key }) => key === `Bearer ${KEY}`));

  answer(stream([vllmChunk([8, 9], "length")]));
  assert.equal(await tokensOf(engine, { sampling: { temperature: 1, topP: 0 }, seed: -1 }), [8, 9]);
  assert.equal([sent().top_p, sent().top_k, sent().seed], [1, 1, 2 ** 31 - 2]);
});

test("each of vLLM's failures has its code, and no reply that is cut short looks complete", async () => {
  const { engine, answer } = await pretend("vllm");
  const fault = (code, message) => ({ error: { message, type: "Error", param: null, code } });
  const first = vllmChunk([8]);
  for (const [response, code, pattern] of [
    [json(fault(400, "This model's maximum context length is 10 tokens."), 400), "context-length", /is 10 tokens/],
    [json(fault(400, "temperature must be in [0, 2]"), 400), "unsupported", /temperature must be/],
    [json({ error: `Unauthorized: ${KEY}` }, 401), "device", /Unauthorized: \[key\]/],
    [(response) => response.writeHead(503).end(), "device", /503: Service Unavailable/],
    [(response) => response.destroy(), "crashed", /stopped before/],
    [stream([first, fault(500, "EngineCore died")]), "crashed", /EngineCore died/],
    [stream([first]), "crashed", /stopped before/],
    [stream([first, vllmChunk([], "abort")]), "crashed", /gave up on the reply: abort/],
    [stream([vllmChunk([], "stop")]), "crashed", /no token/],
    [stream([vllmChunk(undefined)]), "unsupported", /no token ids/],
  ]) {
    answer(response);
    await rejects(tokensOf(engine), code, pattern);
  }
  answer(stream([first]));
  await rejects(tokensOf(engine, { topLogprobs: 0 }), "unsupported", /no logprobs/);
});

test("SGLang is sent ids and every option", async () => {
  const { engine, server, answer, sent } = await pretend("sglang");
  server.routes["/get_server_info"] = json({ version: "1.0.1", speculative_algorithm: null });
  answer(stream([sglangChunk([END], 1, "stop")]));
  assert.equal(await eventsOf(engine, { sampling: CHOSEN, seed: 4 }), [{ cachedTokens: 16 }, { token: END }]);
  assert.equal(sent(), {
    input_ids: chat.prompt,
    sampling_params: {
      ...CHOSEN_AS_SENT,
      max_new_tokens: 24,
      stop_token_ids: [END],
      ignore_eos: false,
      top_k: -1,
      sampling_seed: 4,
    },
    return_logprob: false,
    top_logprobs_num: 0,
    stream: true,
  });
  await tokensOf(engine, { limit: Number.POSITIVE_INFINITY });
  assert.is(sent().sampling_params.max_new_tokens, null);
});

test("SGLang's chunks give each id once, whether they are cumulative or incremental", async () => {
  const { engine, answer } = await pretend("sglang");
  const chunk = (tokens, count, finish) =>
    sglangChunk(tokens, count, finish, {
      output_token_logprobs: tokens.map((token) => [-token, token, null]),
      output_top_logprobs: tokens.map((token) => [[-1, token + 1, null]]),
    });
  const expected = [8, 8, 9, END].map((token) => ({
    token,
    logprobs: { logprob: -token, top: [{ token: token + 1, logprob: -1 }] },
  }));
  for (const chunks of [
    [chunk([8], 1), chunk([8, 8], 2), chunk([8, 8, 9, END], 4, "stop")],
    [chunk([8], 1), chunk([8], 2), chunk([9, END], 4, "stop")],
  ]) {
    answer(stream(chunks));
    assert.equal(await generatedBy(engine, { topLogprobs: 1 }), expected);
  }
});

test("a reply goes on after an end token that only SGLang has", async () => {
  const { engine, answer, sent } = await pretend("sglang");
  const longer = { prompt_tokens: chat.prompt.length + 2, cached_tokens: 25 };
  answer(stream([sglangChunk([8, 0], 2, "stop")]), stream([sglangChunk([END], 1, "stop", longer)]));
  assert.equal(await eventsOf(engine), [{ cachedTokens: 16 }, { token: 8 }, { token: 0 }, { token: END }]);
  assert.equal([sent().input_ids, sent().sampling_params.max_new_tokens], [[...chat.prompt, 8, 0], 22]);
});

test("what SGLang would drop or change in silence is an error", async () => {
  const { engine, server, answer } = await pretend("sglang");
  await rejects(tokensOf(engine, { topLogprobs: 0, sampling: { temperature: 0.5 } }), "unsupported", /logprobs/);
  await rejects(tokensOf(engine, { topLogprobs: 0, sampling: { logitBias: { 8: 1 } } }), "unsupported", /logprobs/);
  server.routes["/get_server_info"] = json({ version: "1.0.1", speculative_algorithm: "EAGLE" });
  await rejects(tokensOf(engine, { seed: 1, sampling: { temperature: 1 } }), "unsupported", /ignore a seed/);
  const tooLong = { message: "Input length (24 tokens) exceeds the maximum allowed length (9 tokens).", code: 400 };
  for (const [chunks, code, pattern] of [
    [[sglangChunk([8], 1, null, { prompt_tokens: 9 })], "context-length", /cut the prompt of 24 tokens to 9/],
    [[{ error: tooLong }], "context-length", /exceeds/],
    [[sglangChunk([8], 1, { type: "abort", message: "Aborted", status_code: null })], "crashed", /Aborted/],
    [[sglangChunk([8], 1), sglangChunk([9], 3)], "crashed", /left tokens out/],
    [[sglangChunk([8], 1)], "crashed", /stopped before/],
  ]) {
    answer(stream(chunks));
    await rejects(tokensOf(engine), code, pattern);
  }
});

test("vLLM and SGLang are sent a structural tag, and a reply that ignores it is an error", async () => {
  const cases = [
    ["vllm", () => vllmChunk([LETTER, END], "stop"), (body) => body.structured_outputs],
    [
      "sglang",
      (body) => sglangChunk([LETTER, END], 2, "stop", { prompt_tokens: body.input_ids.length }),
      (body) => body.sampling_params,
    ],
  ];
  for (const [owner, chunkFor, holderIn] of cases) {
    const { server, answer, sent } = await pretend(owner, [card(owner, "served", { max_model_len: 500 })]);
    const model = await loadModel(fixture("llama"), { endpoint: server.url });
    answer((response) => stream([chunkFor(sent())])(response));
    const reply = model.generate({ messages }, { responseFormat: FORMAT, temperature: 0 });
    await rejects(reply, "unsupported", /ignored the constraint/);
    assert.match(JSON.parse(holderIn(sent()).structural_tag).format.grammar, "fahrenheit");
  }
});

test("the model is the one named, else the source, else the only one", async () => {
  const cards = [card("sglang"), card("sglang", "acme/tiny", { parent: "served", max_model_len: null })];
  for (const [options, adapter] of [
    [{}, "acme/tiny"],
    [{ model: "served" }, undefined],
  ]) {
    const { engine, answer, sent } = await pretend("sglang", cards, options);
    answer(stream([sglangChunk([END], 1, "stop")]));
    await tokensOf(engine);
    assert.equal([sent().lora_path, engine.contextLength], [adapter, 100]);
  }
  await rejects(pretend("sglang", cards, { source: "other" }), "not-found", /endpointModel: served, acme\/tiny$/);
  await rejects(pretend("vllm", undefined, { model: "other" }), "not-found", /no model other/);
});

test("a URL may end in /v1 or a slash, and what is no such server is refused", async () => {
  const server = await kept(standIn({ "/gpu/v1/models": json({ data: [card("vllm")] }) }));
  for (const path of ["/gpu", "/gpu/", "/gpu/v1", "/gpu/v1/"]) {
    assert.is((await connect(server.url + path)).contextLength, 100);
  }
  await rejects(connect(server.url), "not-found", /answered 404/);
  await rejects(connect(server.url.replace("http://", "")), "device", /http or https URL/);
  server.routes["/gpu/detokenize"] = json({ prompt: "other words" });
  await rejects(connect(`${server.url}/gpu`), "unsupported", /vocabulary/);
  server.routes["/v1/models"] = (response) => response.end("<html>");
  await rejects(connect(server.url), "unsupported", /no JSON object: <html>/);
  await rejects(pretend("library", [card("library", "vllm")]), "unsupported", /not vLLM, SGLang or llama-server/);
  await server.kill();
  await rejects(connect(server.url), "device", /can't be reached/);
});

test("an abort in the server's queue, and disposal, close the connection", async () => {
  const { engine, server, answer } = await pretend("vllm");
  const controller = new AbortController();
  answer(() => controller.abort(new Error("Enough")));
  await rejects(engine.generate(job(), controller.signal).next(), undefined, /^Enough$/);
  await until(() => server.requests.at(-1).closed, "the waiting request is closed");

  answer(stream([vllmChunk([8, 9])], false));
  const events = engine.generate(job());
  await events.next();
  await engine.dispose();
  await until(() => server.requests.at(-1).closed, "the stream is closed");
  await rejects(events.next(), undefined, /^The model has been disposed$/);
  await rejects(tokensOf(engine), undefined, /^The model has been disposed$/);
});

test.after(killServers);
test("a salt is passed on, and beside other salts only a server that heeds it has its count reported", async () => {
  const counted = (events) => events.find((event) => "cachedTokens" in event)?.cachedTokens;
  const vllm = await pretend("vllm");
  vllm.answer(
    stream([vllmChunk([END], "stop"), { choices: [], usage: { prompt_tokens_details: { cached_tokens: 16 } } }]),
  );
  for (const cacheSalt of ["a", "b", undefined]) {
    assert.is(counted(await eventsOf(vllm.engine, { cacheSalt })), 16);
    assert.is(vllm.sent().cache_salt, cacheSalt);
  }
  for (const [version, count] of [["0.5.9"], [undefined], ["0.5.18", 16], ["1.0.0", 16]]) {
    const { server, engine, answer, sent } = await pretend("sglang");
    if (version) server.routes["/get_server_info"] = json({ version });
    answer(stream([sglangChunk([END], 1, "stop")]));
    assert.is(counted(await eventsOf(engine, { cacheSalt: "a" })), 16);
    assert.equal([sent().cache_salt, sent().extra_key], ["a", "a"]);
    assert.is(counted(await eventsOf(engine, {})), count, version);
  }
});

test("llama-server, which takes no salt, is told to reuse nothing once there are two", async () => {
  const { server, engine, sent } = await pretend("llamacpp");
  server.routes["/completion"] = stream([{ tokens: [], tokens_predicted: 0, stop: true, stop_type: "limit" }]);
  for (const [cacheSalt, reuses] of [
    ["a", true],
    ["a", true],
    [undefined, false],
    ["a", false],
  ]) {
    await eventsOf(engine, { cacheSalt });
    assert.is(sent().cache_prompt, reuses);
  }
});

test("minNewTokens is sent within the limit, and a banned token's place is asked for again with a bias", async () => {
  const sglang = await pretend("sglang");
  sglang.answer(stream([sglangChunk([8, END], 2, "stop")]));
  await tokensOf(sglang.engine, { minNewTokens: 1 });
  assert.is(sglang.sent().sampling_params.min_new_tokens, 1);

  const { engine, answer, server } = await pretend("vllm");
  answer(...[[8, 9, 10], [11], [12]].map((ids) => stream([vllmChunk(ids, "length")])));
  const banned = { words: [[8, 9]], first: [] };
  assert.equal(await tokensOf(engine, { banned, minNewTokens: 5, limit: 3 }), [8, 11, 12]);
  assert.equal(
    server.requests.slice(-3).map(({ body }) => [body.max_tokens, body.min_tokens, body.logit_bias]),
    [
      [3, 3, undefined],
      [1, undefined, { 9: -100, [END]: -100 }],
      [1, 1, undefined],
    ],
  );
});

test.run();
