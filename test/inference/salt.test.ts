// What the library keeps apart for each cacheSalt. The prefix cache's tests are with the scheduler's.
import { generateText } from "ai";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { GrammarPool } from "../../inference/sampling/grammar/grammar-pool.ts";
import { GrammarThread } from "../../inference/sampling/grammar/grammar-thread.ts";
import { tokenTableOf } from "../../inference/sampling/grammar/token-table.ts";
import { IdList } from "../../inference/tokenizer/id-list.ts";
import { WordEncoder } from "../../inference/tokenizer/word-encoder.ts";
import { chatc } from "../../integrations/ai-sdk/index.ts";
import { ChatcModel } from "../../integrations/langchain/index.ts";
import { scriptedModel } from "../server/support.ts";
import { END, vocabulary } from "./endpoint-jobs.ts";

const request = { messages: [{ role: "user", content: "A secret" }] };

test("a word is remembered for its owner alone", () => {
  for (const word of ["word", "a word that is longer than a slot"]) {
    let misses = 0;
    const model = {
      isPlain: false,
      takesWholeWords: false,
      takeWhole: () => false,
      merge: (_, ids) => ids.push(++misses),
    };
    const words = new WordEncoder(model, { splitting: null, byteLevel: false, space: 0x20, addsSpace: () => false }, 1);
    const ids = new IdList();
    for (const owner of [0, 1, 0, 1, 2]) {
      words.owner = owner;
      words.appendIds(word, false, ids);
    }
    assert.equal(ids.take(), [1, 2, 1, 2, 3]);
  }
});

test("however many salts a tokenizer sees, none finds another's text, and the ids stay the same", async () => {
  const { tokenizer } = await scriptedModel(() => "");
  const { ids } = tokenizer.encode(request);
  const appendIds = tokenizer.vocabulary.appendIds.bind(tokenizer.vocabulary);
  const owners = [];
  tokenizer.vocabulary.appendIds = (text, ...rest) => {
    if (text.includes("secret")) owners.push(tokenizer.vocabulary.words.owner);
    appendIds(text, ...rest);
  };
  for (let salt = 0; salt < 5000; salt++) assert.equal(tokenizer.encode(request, { cacheSalt: `${salt}` }).ids, ids);
  assert.equal([owners.length, Math.min(...owners), Math.max(...owners)], [5000, 1, 4096]);
});

test("a compiled grammar serves only its own salt", async () => {
  const tag = { type: "structural_tag", format: { type: "grammar", grammar: 'root ::= "a"' } };
  const constraint = { tag, tokens: tokenTableOf(vocabulary, [], [END]) };
  const { start } = GrammarThread.prototype;
  const threads = [];
  GrammarThread.prototype.start = function (...rest) {
    threads.push(this);
    return start.apply(this, rest);
  };
  const pool = new GrammarPool();
  try {
    await Promise.all(["alice", "eve", "alice"].map((salt, reply) => pool.start(reply, constraint, salt)));
    assert.equal(
      threads.map((thread) => threads.indexOf(thread)),
      [0, 1, 0],
    );
  } finally {
    GrammarThread.prototype.start = start;
    for (const thread of threads) thread.stop();
  }
});

test("the salt reaches the engine from an option, a request, LangChain and the AI SDK", async () => {
  const { model, seen } = await scriptedModel(() => "Yes");
  await model.generate({ ...request, cache_salt: "ignored" }, { cacheSalt: "a" });
  await model.generate({ ...request, cache_salt: "b" });
  await new ChatcModel({ model, cacheSalt: "c" }).invoke("Hi");
  await new ChatcModel({ model, cacheSalt: "c" }).invoke("Hi", { cacheSalt: "d" });
  await generateText({ model: chatc(model, { cacheSalt: "e" }), prompt: "Hi" });
  await generateText({ model: chatc(model), prompt: "Hi", providerOptions: { chatc: { cacheSalt: "f" } } });
  assert.equal(
    seen.jobs.map(({ cacheSalt }) => cacheSalt),
    [..."abcdef"],
  );
});

test.run();
