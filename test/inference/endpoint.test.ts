import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { writeGguf } from "../../bench/models/gguf.ts";
import { connectEndpoint } from "../../inference/engine/endpoint/endpoint.ts";
import { IDLE_PARSER } from "../../inference/engine/endpoint/llama-server.ts";
import { withheldRuns } from "../../inference/engine/endpoint/withheld-tokens.ts";
import { loadModel } from "../../inference/index.ts";
import { spellBytes } from "../../inference/tokenizer/byte-letters.ts";
import { Vocabulary } from "../../inference/tokenizer/vocabulary.ts";
import { failureOf, folderWith } from "../support/hub.ts";
import { root, testIf } from "../support/needs.ts";
import { until } from "../support/until.ts";
import { assertIsCall, assertIsJson, FORMAT, messages, NAMED, TOOL } from "./constrained.ts";
import { json, KEY, llamaServer, standIn, stream } from "./endpoint-servers.ts";
import { variant } from "./support.ts";

const fixture = (...parts) => join(root, "test/fixtures/models", ...parts);
const recorded = (...parts) => JSON.parse(readFileSync(fixture(...parts), "utf8"));
const definition = recorded("llama", "tokenizer.json");
const vocabulary = new Vocabulary(definition);
const { chat, ids, steps } = recorded("llama", "expected.json");
const END = 2;
const LETTER = vocabulary.idOf("a");

const NEUTRAL = {
  temperature: 0,
  topK: 0,
  topP: 1,
  minP: 0,
  repetitionPenalty: 1,
  frequencyPenalty: 0,
  presencePenalty: 0,
  logitBias: {},
};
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

function job({ sampling, ...changes } = {}) {
  const usual = { prompt: chat.prompt, seed: undefined, endTokens: [END], limit: 24, topLogprobs: undefined };
  return { ...usual, ...changes, sampling: { ...NEUTRAL, ...sampling } };
}

async function eventsOf(engine, changes) {
  const events = [];
  for await (const event of engine.generate(job(changes))) events.push(event);
  return events;
}

const generatedBy = async (engine, changes) => (await eventsOf(engine, changes)).filter((event) => "token" in event);
const tokensOf = async (engine, changes) => (await generatedBy(engine, changes)).map(({ token }) => token);
const connect = (url, options) => connectEndpoint(url, { apiKey: KEY, source: "acme/tiny", vocabulary, ...options });

async function rejects(promise, code, pattern) {
  const error = await promise.then(() => assert.unreachable("no error"), Object);
  assert.match(error.message, pattern, error.message);
  assert.is(error.code, code);
  assert.not.match(error.message, KEY);
}

const servers = [];
async function kept(starting) {
  servers.push(await starting);
  return servers.at(-1);
}
test.after(() => Promise.all(servers.map((server) => server.kill())));

// A real llama-server

const llamaTest = testIf(process.env.CHATC_LLAMA_SERVER, "the path of llama-server in CHATC_LLAMA_SERVER");
const WINDOW = 32_768;
const ENDLESS = { limit: Number.POSITIVE_INFINITY, sampling: { logitBias: { [LETTER]: 100 } } };

/** llama-server allows no longer a context than the model's, and an abort needs a reply that lasts. */
async function serve(family, type) {
  const folder = folderWith();
  cpSync(fixture(family), folder, { recursive: true });
  const config = { ...recorded(family, "config.json"), max_position_embeddings: WINDOW };
  writeFileSync(join(folder, "config.json"), JSON.stringify(config));
  await writeGguf(folder, join(folder, "model.gguf"), type);
  const server = await kept(llamaServer(join(folder, "model.gguf"), WINDOW));
  return { server, engine: await connect(`${server.url}/v1/`) };
}

let shared: ReturnType<typeof serve>;
function llama() {
  shared ??= serve("llama", "f32");
  return shared;
}

function logSoftmax(logits) {
  const total = Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit), 0));
  return logits.map((logit) => logit - total);
}

llamaTest("llama-server gives PyTorch's greedy ids, those inside a character too, at any limit", async () => {
  const { engine } = await llama();
  assert.is(engine.contextLength, WINDOW);
  for (let limit = 1; limit <= chat.reply.length; limit++) {
    assert.equal(await tokensOf(engine, { limit }), chat.reply.slice(0, limit));
  }
});

llamaTest("loadModel replies from an endpoint, with a source that has no weights", async () => {
  const options = { endpoint: (await llama()).server.url, endpointKey: KEY };
  const names = ["config.json", "tokenizer.json", "tokenizer_config.json"];
  const folder = folderWith(Object.fromEntries(names.map((name) => [name, readFileSync(fixture("llama", name))])));
  const model = await loadModel(folder, options);
  assert.equal([model.device, model.contextLength], ["endpoint", WINDOW]);
  await model.generate({ messages: chat.messages }, { maxNewTokens: 1 });
  const { message, usage } = await model.generate({ messages: chat.messages }, { maxNewTokens: 24 });
  assert.equal([message.content, usage.cachedTokens], [chat.text, chat.prompt.length - 1]);
  assert.match(await failureOf(loadModel(folder, { ...options, dtype: "q8" })), /dtype can't be used with an endpoint/);
});

llamaTest("llama-server follows a constraint: JSON, a forced call, and one that waits for its opener", async () => {
  const options = { endpoint: (await llama()).server.url, endpointKey: KEY, emulateTools: true };
  const model = await loadModel(variant("llama"), options);
  const request = { messages, tools: [TOOL] };
  assertIsJson(await model.generate({ messages }, { responseFormat: FORMAT, seed: 1 }));
  assertIsCall(await model.generate(request, { toolChoice: NAMED, seed: 1 }));
  const strict = await model.generate(request, { maxNewTokens: 4, logitBias: { [LETTER]: 100 } });
  assert.is(strict.message.content, "aaaa");
});

llamaTest("llama-server gives PyTorch's greedy ids from a float16 file with tied embeddings", async () => {
  const { engine } = await serve("smollm2", "f16");
  assert.equal(await tokensOf(engine), recorded("smollm2", "expected.json").chat.reply);
});

llamaTest("llama-server's logprobs are the model's own, for a withheld token too", async () => {
  const { engine } = await llama();
  const { length, logits } = steps[0];
  const expected = logSoftmax(logits);
  const likeliest = [...expected.keys()].sort((a, b) => expected[b] - expected[a]).slice(0, 3);
  const leads = [..."ÂÃÄÅÆÇÈÉÊËÌÍÎÏ"].map((letter) => vocabulary.idOf(letter));
  const [rareLead] = leads.sort((a, b) => expected[a] - expected[b]);
  for (const forced of [LETTER, rareLead]) {
    const sampling = { temperature: 0.5, logitBias: { [forced]: 100 } };
    const [{ token, logprobs }] = await generatedBy(engine, {
      prompt: ids.slice(0, length),
      limit: 1,
      topLogprobs: 3,
      sampling,
    });
    assert.is(token, forced);
    assert.equal(
      logprobs.top.map((scored) => scored.token),
      likeliest,
    );
    for (const scored of [{ token, logprob: logprobs.logprob }, ...logprobs.top]) {
      assert.ok(Math.abs(scored.logprob - expected[scored.token]) < 1e-3);
    }
  }
  const reply = await generatedBy(engine, { topLogprobs: 1 });
  assert.equal(
    reply.map(({ logprobs }) => logprobs.top),
    chat.reply.map((token, index) => [{ token, logprob: reply[index].logprobs.logprob }]),
  );
});

llamaTest("llama-server's sampled ids are those of its own unstreamed answer", async () => {
  const { engine, server } = await llama();
  // Lead and continuation bytes, so that most tokens are withheld.
  const logitBias = Object.fromEntries([..."Ãâ©¢"].map((letter) => [vocabulary.idOf(letter), 100]));
  const body = { prompt: chat.prompt, n_predict: 60, seed: 3, logit_bias: logitBias, return_tokens: true };
  const neutral = { samplers: [], mirostat: 0, chat_parser: IDLE_PARSER };
  const headers = { authorization: `Bearer ${KEY}` };
  const request = { method: "POST", headers, body: JSON.stringify({ ...body, ...neutral }) };
  const { tokens } = await (await fetch(`${server.url}/completion`, request)).json();
  const reply = await tokensOf(engine, { limit: 60, seed: 3, sampling: { temperature: 1, logitBias } });
  assert.is(reply.length, 60);
  // The last tokens are drawn again if they end inside a character.
  assert.equal(reply.slice(0, 40), tokens.slice(0, 40));
});

llamaTest("llama-server follows any seed, and none if none is given", async () => {
  const { engine } = await llama();
  const sample = (seed) => tokensOf(engine, { seed, endTokens: [], sampling: { temperature: 1 } });
  for (const seed of [-1, 2 ** 32 - 1, Number.MAX_SAFE_INTEGER]) assert.equal(await sample(seed), await sample(seed));
  assert.not.equal(await sample(1), await sample(2));
  assert.not.equal(await sample(), await sample());
});

llamaTest("llama-server's repetition penalty covers a prompt of any length", async () => {
  const { engine } = await llama();
  const { length, logits } = steps.at(-1);
  const prompt = ids.slice(0, length);
  const early = prompt.find((token) => logits[token] > 0 && !prompt.slice(-100).includes(token));
  const changes = (repetitionPenalty) => ({
    prompt,
    limit: 1,
    sampling: { repetitionPenalty, logitBias: { [early]: 50 } },
  });
  assert.equal(await tokensOf(engine, changes(1)), [early]);
  assert.not.ok(prompt.includes((await tokensOf(engine, changes(1000)))[0]));
});

llamaTest("a reply on llama-server ends at the job's end tokens, not at the server's", async () => {
  const { engine } = await llama();
  const sampling = { logitBias: { [END]: 100 } };
  assert.equal(await tokensOf(engine, { sampling }), [END]);
  assert.equal(await tokensOf(engine, { sampling, endTokens: [], limit: 3 }), [END, END, END]);
  assert.equal(await tokensOf(engine, { endTokens: [chat.reply[3]] }), chat.reply.slice(0, 4));
});

llamaTest("llama-server tells once how much of the prompt it had", async () => {
  const { engine } = await llama();
  const counts = async (prompt) => (await eventsOf(engine, { prompt })).filter((event) => "cachedTokens" in event);
  assert.equal(await counts([9, ...chat.prompt]), [{ cachedTokens: 0 }]);
  assert.equal(await counts([9, ...chat.prompt, 9, 9]), [{ cachedTokens: chat.prompt.length + 1 }]);
});

llamaTest("an abort, or leaving the loop, frees llama-server's slot", async () => {
  const { engine, server } = await llama();
  for (const aborts of [true, false]) {
    const controller = new AbortController();
    const events = engine.generate(job(ENDLESS), controller.signal);
    await events.next();
    assert.ok((await server.slot()).is_processing);
    if (aborts) controller.abort(new Error("Enough"));
    else await events.return();
    await until(async () => !(await server.slot()).is_processing, "the slot is free");
    assert.ok([(await server.slot()).next_token].flat()[0].n_decoded < WINDOW / 2);
    if (aborts) await rejects(events.next(), undefined, /^Enough$/);
  }
});

llamaTest("llama-server refuses a long prompt, a wrong key and another vocabulary", async () => {
  const { engine, server } = await llama();
  await rejects(tokensOf(engine, { prompt: Array(WINDOW).fill(9) }), "context-length", /window of 32768 tokens/);
  const keyless = connect(server.url, { apiKey: "wrong" });
  await rejects(keyless, "device", /401 \(is the endpoint's key missing or wrong/);
  const { vocab } = definition.model;
  for (const changes of [{ he: vocab.is, is: vocab.he }, { beyond: 264 }]) {
    const other = new Vocabulary({ ...definition, model: { ...definition.model, vocab: { ...vocab, ...changes } } });
    await rejects(connect(server.url, { vocabulary: other }), "unsupported", /vocabulary is not that of acme\/tiny/);
  }
});

llamaTest("a reply fails when llama-server dies, and the next works once it is back", async () => {
  const { engine, server } = await llama();
  async function killMidReply() {
    for await (const event of engine.generate(job(ENDLESS))) if ("token" in event) await server.kill();
  }
  await rejects(killMidReply(), "crashed", /stopped before its answer was complete/);
  await rejects(tokensOf(engine), "device", /can't be reached/);
  await server.start();
  assert.equal(await tokensOf(engine), chat.reply);
});

test("withheld tokens are found from their bytes, in either kind of vocabulary", () => {
  const runsIn = (tokens, text, count) => {
    const vocab = Object.fromEntries(tokens.map((token, id) => [token, id]));
    const small = new Vocabulary({ ...definition, added_tokens: [], model: { type: "BPE", vocab, merges: [] } });
    return withheldRuns(small, [...Buffer.from(text)], count, 0);
  };
  const [space, a, b, c, d] = spellBytes(" 😊");
  const pieces = [d, space, a + b + c, space + a + b, c, space + a, b + c];
  assert.equal(runsIn(pieces, "😊", 1), [[2]]);
  // The space alone would have been streamed.
  assert.equal(runsIn(pieces, " 😊", 2), [
    [3, 4],
    [5, 6],
  ]);
  assert.equal(runsIn(pieces, "😊", 3), []);
  assert.equal(runsIn(["<0xAC>", "<0x80>", "<0x82>", "<0xE2>", "â"], "€", 2), [[3, 2]]);
});

// Stand-ins for vLLM and SGLang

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

test.run();
