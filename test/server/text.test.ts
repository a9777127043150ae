// The routes that take plain text.
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { writeGguf } from "../../bench/models/gguf.ts";
import { KEY, llamaServer } from "../inference/endpoint-servers.ts";
import { folderWith } from "../support/hub.ts";
import { testIf } from "../support/needs.ts";
import { all, post, TINY, withServer } from "./support.ts";

/** The texts and reasons of the choices, and the usage: whole, then streamed. */
async function bothWays({ completions }, request) {
  const whole = await completions.create(request);
  const chunks = await all(
    await completions.create({ ...request, stream: true, stream_options: { include_usage: true } }),
  );
  const streamed = [];
  for (const { index, text, finish_reason } of chunks.flatMap(({ choices }) => choices))
    streamed[index] = [(streamed[index]?.[0] ?? "") + text, finish_reason];
  assert.equal(
    streamed,
    whole.choices.map(({ text, finish_reason }) => [text, finish_reason]),
  );
  assert.equal([chunks.at(-1).usage, whole.object], [whole.usage, "text_completion"]);
  return { choices: streamed, usage: whole.usage };
}

test("a completion carries on text or ids, with no template and no parser", () =>
  withServer(
    () => " é<|turn|><call>, and so on for long",
    async ({ client, url, seen }) => {
      const prompt = "<|turn|>Hi";
      const { tokens } = await post(`${url}/tokenize`, { prompt });
      const choiceOf = async (fields) => (await bothWays(client, { prompt, ...fields })).choices[0];
      assert.equal(await choiceOf({ max_tokens: 99, stop: "" }), [" é<call>, and so on for long", "stop"]);
      assert.equal(seen.jobs[0].prompt, tokens);
      assert.equal(await choiceOf({ prompt: tokens, stop: ", a", echo: true }), [`${prompt} é<call>`, "stop"]);
      assert.equal(await choiceOf({ stop: "<c", skip_special_tokens: false }), [" é<|turn|>", "stop"]);
      assert.equal([(await choiceOf({}))[1], seen.jobs.at(-1).limit], ["length", 16]);
    },
  ));

test("each of several prompts has n choices", () =>
  withServer(
    (prompt, { seed }) => prompt + seed,
    async ({ client }) => {
      const { choices, usage } = await bothWays(client, { prompt: ["a", "b"], n: 2, best_of: 2, seed: 1 });
      assert.is(choices.map(([text]) => text).join(" "), "a1 a2 b1 b2");
      assert.equal([usage.prompt_tokens, usage.completion_tokens], [2, 12]);
    },
  ));

test("a bad prompt refuses the whole request", () =>
  withServer(
    () => "",
    async ({ url, seen }) => {
      const prompts = [
        null,
        "",
        [],
        [1.5],
        [-1],
        [[1], [9999]],
        ["a", 1],
        ["a", "x".repeat(3000)],
        Array(65).fill("a"),
      ];
      const refusals = [
        ...prompts.map((prompt) => [{ prompt }, "prompt"]),
        [{ suffix: "end" }, "suffix"],
        [{ best_of: 3 }, "best_of"],
        [{ logprobs: true }, "logprobs"],
        [{ logprobs: 1, echo: true }, "echo"],
        [{ response_format: { type: "json_object" } }, "response_format"],
      ];
      for (const [fields, param] of refusals) {
        const { status, error } = await post(`${url}/v1/completions`, { prompt: "Hi", stream: true, ...fields });
        assert.equal([status, error.param], [400, param], error.message);
      }
      assert.equal(seen.prompts, []);
    },
  ));

test("/tokenize has vLLM's fields, and llama.cpp's bytes for a part of a character", () =>
  withServer(
    () => "",
    async ({ url }) => {
      const plain = await post(`${url}/tokenize`, { prompt: "Hé" });
      assert.equal(plain, { status: 200, tokens: plain.tokens, count: 3, max_model_len: 2000, token_strs: null });
      const spelled = await post(`${url}/tokenize`, { content: "Hé", with_pieces: true, return_token_strs: true });
      assert.equal(spelled.token_strs, ["H", "Ã", "©"]);
      assert.equal(
        spelled.tokens.map(({ piece }) => piece),
        ["H", [0xc3], [0xa9]],
      );
    },
  ));

testIf(process.env.CHATC_LLAMA_SERVER, "the path of llama-server in CHATC_LLAMA_SERVER")(
  "/tokenize gives llama-server's tokens and pieces",
  async () => {
    const gguf = join(folderWith(), "model.gguf");
    await writeGguf(TINY, gguf, "f32");
    const llama = await llamaServer(gguf, 256);
    const contents = ["", " the é😀\uFFFD\n", "\uFEFFa<|end|> b", ["a", 5, "<|turn|>"]];
    const flags = [{}, { with_pieces: true }, { with_pieces: true, parse_special: false }, { add_special: true }];
    await withServer(
      () => "",
      async ({ url }) => {
        for (const body of contents.flatMap((content) => flags.map((flag) => ({ content, ...flag })))) {
          const theirs = await post(`${llama.url}/tokenize`, body, { headers: { authorization: `Bearer ${KEY}` } });
          assert.equal((await post(`${url}/tokenize`, body)).tokens, theirs.tokens);
        }
      },
    ).finally(() => llama.kill());
  },
);

test("/detokenize undoes /tokenize, for llama.cpp's clients and vLLM's", () =>
  withServer(
    () => "",
    async ({ url, tokenizer }) => {
      const text = "<|im_start|> Héllo , 😀\n";
      const { tokens } = await post(`${url}/tokenize`, { content: text });
      assert.equal(await post(`${url}/detokenize`, { tokens }), { content: text, prompt: text, status: 200 });
      assert.is((await post(`${url}/detokenize`, { tokens: [] })).content, "");
      for (const wrong of [-1, 1.5, "1", tokenizer.vocabulary.size]) {
        const { status, error } = await post(`${url}/detokenize`, { tokens: [1, wrong] });
        assert.equal([status, error.param], [400, "tokens[1]"]);
      }
      assert.is((await post(`${url}/detokenize`, {})).error.param, "tokens");
    },
  ));

test.run();
