// The endpoint on a real llama-server.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { writeGguf } from "../../bench/models/gguf.ts";
import { IDLE_PARSER } from "../../inference/endpoint/llama-server.ts";
import { withheldRuns } from "../../inference/endpoint/withheld-tokens.ts";
import { loadModel } from "../../inference/index.ts";
import { spellBytes } from "../../inference/tokenizer/byte-letters.ts";
import { Vocabulary } from "../../inference/tokenizer/vocabulary.ts";
import { failureOf, folderWith } from "../support/hub.ts";
import { testIf } from "../support/needs.ts";
import { until } from "../support/until.ts";
import { assertIsCall, assertIsJson, FORMAT, messages, NAMED, TOOL } from "./constrained.ts";
import {
  chat,
  connect,
  definition,
  END,
  eventsOf,
  generatedBy,
  ids,
  job,
  kept,
  killServers,
  LETTER,
  rejects,
  steps,
  tokensOf,
  vocabulary,
} from "./endpoint-jobs.ts";
import { KEY, llamaServer } from "./endpoint-servers.ts";
import { fixture, recorded, variant } from "./support.ts";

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
  const exact = { limit: 60, seed: 3, sampling: { temperature: 1, logitBias }, needsExactIds: true };
  assert.equal(await tokensOf(engine, exact), tokens);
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

test.after(killServers);
llamaTest("prefixes are reused for one salt, and not once there is another", async () => {
  const { engine } = await serve("llama", "f32");
  async function reused(cacheSalt) {
    const events = await eventsOf(engine, { cacheSalt, limit: 1 });
    return events.find((event) => "cachedTokens" in event)?.cachedTokens ?? 0;
  }
  assert.equal([await reused("a"), await reused("a")], [0, chat.prompt.length - 1]);
  assert.equal([await reused(undefined), await reused("a")], [0, 0]);
});

test.run();
