import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadPromptModel } from "../../inference/model/load.ts";
import { json, standIn, stream } from "../inference/endpoint-servers.ts";
import { all, ask, call, scriptedModel, TINY, WEATHER, withServer } from "./support.ts";

const { messages } = ask("Hello hello hello hello");
const idsIn = (scored) => scored.map(({ id }) => id);

test("on the engine, the ids and their logprobs are the same whole, streamed, and with or without drafts", async () => {
  const model = await loadPromptModel(TINY, { device: "cpu", threads: 1 });
  const schema = {
    type: "object",
    properties: { ok: { type: "boolean" } },
    required: ["ok"],
    additionalProperties: false,
  };
  const responseFormat = { type: "json_schema", json_schema: { name: "x", schema } };
  const [end] = model.tokenizer.endTokens;
  try {
    for (const [own, endsItself] of [
      [{ maxNewTokens: 9, minNewTokens: 9 }, false],
      [{ minNewTokens: 3, logitBias: { [end]: 100 } }, true],
      [{ responseFormat, maxNewTokens: 80, logitBias: { [end]: 100 } }, true],
    ]) {
      const options = { ...own, logprobs: true, temperature: 1, seed: 1 };
      const reply = await model.generate({ messages }, { ...options, returnTokenIds: true });
      const { promptIds, completionIds } = reply;
      assert.equal(promptIds, model.tokenizer.encode({ messages }, { adapt: true }).ids);
      assert.equal([completionIds.length, completionIds.at(-1) === end], [reply.usage.completionTokens, endsItself]);
      assert.equal(idsIn(reply.logprobs.content), completionIds);
      const events = await all(model.stream({ messages }, { ...options, returnTokenIds: true, speculate: false }));
      const pieces = events.slice(0, -1);
      assert.equal(
        pieces.flatMap((piece) => piece.completionIds),
        completionIds,
      );
      assert.equal(
        pieces.flatMap((piece) => idsIn(piece.logprobs.content)),
        completionIds,
      );
      const plain = await model.generate({ messages }, options);
      assert.equal([plain.promptIds, plain.completionIds], [undefined, undefined]);
      assert.equal(
        idsIn(plain.logprobs.content),
        completionIds.filter((id) => id !== end),
      );
    }
  } finally {
    await model.dispose();
  }
});

test("the ids go up to the token that completes a stop string", async () => {
  const { model, tokenizer } = await scriptedModel(() => "one two. three");
  const reply = await model.generate({ messages }, { stop: "two.", returnTokenIds: true });
  assert.equal([reply.message.content.trim(), tokenizer.decode(reply.completionIds)], ["one", "one two."]);
});

test("an end token that only the server knows ends the ids", async () => {
  const server = await standIn({ "/v1/models": json({ data: [{ id: "m", owned_by: "vllm", max_model_len: 500 }] }) });
  const model = await loadPromptModel(TINY, { endpoint: server.url });
  const token_ids = [...model.tokenizer.encodeText("{}"), 0];
  server.routes["/v1/completions"] = stream([{ choices: [{ token_ids, finish_reason: "stop" }] }]);
  const options = { responseFormat: { type: "json_object" }, returnTokenIds: true };
  const reply = await model.generate({ messages }, options).finally(server.kill);
  assert.equal([reply.completionIds, reply.finishReason], [token_ids, "stop"]);
});

test("return_token_ids on a chat sends each id once, those of calls, held text and the end too", async () => {
  const text = `é <cal${call('{ "city":"Oslo"}')}${call('{"city": "Rome"}')}`;
  await withServer(
    () => text,
    async ({ client, seen, tokenizer }) => {
      const written = [...tokenizer.encodeText(text), ...tokenizer.endTokens];
      for (const parallel_tool_calls of [true, false]) {
        const request = { messages, tools: [WEATHER], n: 2, parallel_tool_calls, return_token_ids: true };
        const whole = await client.chat.completions.create(request);
        assert.equal(whole.prompt_token_ids, seen.jobs.at(-1).prompt);
        assert.equal(
          whole.choices.map(({ token_ids }) => token_ids),
          [written, written],
        );
        const chunks = await all(await client.chat.completions.create({ ...request, stream: true }));
        for (const index of [0, 1]) {
          const own = chunks.filter(({ choices }) => choices[0].index === index);
          assert.equal(
            own.flatMap(({ prompt_token_ids }) => prompt_token_ids ?? []),
            own[0].prompt_token_ids,
          );
          assert.equal(own[0].prompt_token_ids, whole.prompt_token_ids);
          assert.equal(
            own.flatMap(({ choices }) => choices[0].token_ids ?? []),
            written,
          );
        }
      }
      assert.not.match(JSON.stringify(await client.chat.completions.create({ messages })), "token_ids");
    },
  );
});

test("return_token_ids on a completion gives each choice its prompt's ids", async () => {
  await withServer(
    () => "é ok",
    async ({ client, tokenizer }) => {
      const written = [...tokenizer.encodeText("é ok"), ...tokenizer.endTokens];
      const request = { prompt: [[5, 6], [7]], n: 2, return_token_ids: true };
      const whole = (await client.completions.create(request)).choices;
      const chunks = await all(await client.completions.create({ ...request, stream: true }));
      for (const choices of [whole, chunks.flatMap((chunk) => chunk.choices)]) {
        const joined = (field) =>
          [0, 1, 2, 3].map((index) => choices.flatMap((one) => (one.index === index && one[field]) || []));
        assert.equal(joined("prompt_token_ids"), [[5, 6], [5, 6], [7], [7]]);
        assert.equal(joined("token_ids"), [written, written, written, written]);
      }
    },
  );
});

test.run();
