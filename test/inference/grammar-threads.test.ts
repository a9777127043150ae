// The engine's side of a constraint: masks, the threads that work them out, and what one job's grammar does to others.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { applyMask } from "../../inference/sampling/grammar/grammar-mask.ts";
import { GrammarPool } from "../../inference/sampling/grammar/grammar-pool.ts";
import { tokenTableOf } from "../../inference/sampling/grammar/token-table.ts";
import { Vocabulary } from "../../inference/tokenizer/vocabulary.ts";
import { failureOf } from "../support/hub.ts";
import { fixture, jobOf, loopOf, recorded, runnerOf } from "./support.ts";

const END = 2;
const vocabulary = new Vocabulary(recorded("llama", "tokenizer.json"));
const tokens = tokenTableOf(vocabulary, [], [END]);
const tagOf = (grammar) => ({ type: "structural_tag", format: { type: "grammar", grammar: `root ::= ${grammar}` } });
const constrained = (grammar) => ({
  ...jobOf([5, 6], 9),
  endTokens: [END],
  constraint: { tag: tagOf(grammar), tokens },
});
const textOf = (reply) => vocabulary.decode(reply.tokens, false);

test("a mask bans each token whose bit is clear, and all past its last bit", () => {
  const scores = new Float32Array(100);
  applyMask(Int32Array.of(0b101 | (1 << 31), 0, 1), scores);
  assert.equal(
    [...scores.keys()].filter((id) => scores[id] === 0),
    [0, 2, 31, 64],
  );
  assert.throws(() => applyMask(Int32Array.of(0), new Float32Array(9)), /vocabulary has none that fits/);
  assert.throws(() => applyMask(Int32Array.of(1), Float32Array.of(-Infinity, 0)), /Lower repetitionPenalty/);
});

test("a grammar sees each token's bytes, and a stand-in for markers and special tokens alone", () => {
  const vocab = { "<0x01>": 0, "<0xE2>": 1, "▁a": 2 };
  const added_tokens = ["<call>", "<b>", "<s>"].map((content, at) => ({ content, id: 3 + at, special: at === 2 }));
  const nothing = { normalizer: null, pre_tokenizer: null, post_processor: null, decoder: null };
  const own = new Vocabulary({ ...nothing, added_tokens, model: { type: "BPE", vocab, merges: [] } });
  const { bytes, ends } = tokenTableOf(own, ["<call>"], [7]);
  assert.equal(
    Array.from(ends, (end, id) => Buffer.from(bytes.subarray(ends[id - 1] ?? 0, end)).toString("latin1")),
    ["\x03", "\xe2", " a", "\x01<call>\x02", "<b>", "\x01<s>\x02", "", ""],
  );
});

test("a bad grammar, or one that no token fits, fails only its own job", async () => {
  const start = loopOf(await runnerOf(fixture("llama")));
  const [before, bad, stuck, free] = await Promise.all([
    start(constrained('"xyz"')),
    failureOf(start(constrained("missing"))),
    failureOf(start(constrained(String.raw`"a" "\u0001b"`))),
    start(jobOf([5, 6], 9)),
  ]);
  assert.equal([textOf(before), free.tokens.length], ["xyz<|end|>", 9]);
  assert.match(bad, /grammar can't be used: .*"missing" is not defined/);
  assert.match(stuck, /No token can go on/);
  assert.is(textOf(await start(constrained('"q"'))), "q<|end|>");
});

test("replies go on, free or constrained, while another's grammar compiles", async () => {
  const start = loopOf(await runnerOf(fixture("llama")));
  const ended = [];
  await start(constrained('"xyz"'));
  const jobs = [constrained('"xyz"'), constrained('"other"'), jobOf([5, 6], 9)];
  // The only thread goes to the first, so the second has to start one, and load XGrammar, before it compiles.
  await Promise.all(jobs.map((job, index) => start(job).then(() => ended.push(index))));
  assert.is(ended.at(-1), 1);
});

test("a thread is reused for more grammars than it keeps, and one that a reply leaves while it compiles is not", async () => {
  const pool = new GrammarPool();
  const left = failureOf(pool.start(-1, { tag: tagOf('"z"'), tokens }));
  pool.finish(-1);
  assert.match(await left, /stopped/);
  for (const [reply, letter] of [..."abcdefghijklmnopqrstasb"].entries()) {
    const scores = new Float32Array(vocabulary.size);
    applyMask(await pool.start(reply, { tag: tagOf(`"${letter}"`), tokens }), scores);
    assert.is(scores.indexOf(0), vocabulary.idOf(letter));
    pool.finish(reply);
  }
  pool.expire(0);
});

test.run();
