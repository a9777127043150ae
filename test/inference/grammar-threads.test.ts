// The engine's side of a constraint: masks, the threads that work them out, and what one job's grammar does to others.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { EngineProcess } from "../../inference/engine/process/engine-process.ts";
import { ExactCheck } from "../../inference/sampling/grammar/exact-check.ts";
import { applyMask } from "../../inference/sampling/grammar/grammar-mask.ts";
import { GrammarPool } from "../../inference/sampling/grammar/grammar-pool.ts";
import { Recognizer } from "../../inference/sampling/grammar/recognizer.ts";
import { tokenTableOf } from "../../inference/sampling/grammar/token-table.ts";
import { TokenTrie } from "../../inference/sampling/grammar/token-trie.ts";
import { banMalformed } from "../../inference/sampling/grammar/utf8-guard.ts";
import { Vocabulary } from "../../inference/tokenizer/vocabulary.ts";
import { failureOf } from "../support/hub.ts";
import { fixture, jobOf, loopOf, recorded, runnerOf, weightsOf } from "./support.ts";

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

/** The last token is the end. */
function trieOf(words) {
  const ends = Uint32Array.from(words, (_, id) => words.slice(0, id + 1).join("").length);
  return new TokenTrie({ key: "", bytes: Buffer.from(words.join(""), "latin1"), ends, endTokens: [words.length - 1] });
}
const wordsIn = (words, [bits]) => words.filter((_, id) => bits & (1 << id));

test("a refused token is banned with those that fail as it does, and the fourth refusal tries two bytes of all", () => {
  const words = ["a", "aa", "aab", "bb", "cc", "dd", "ee", 'e"', '"', "!", "</s>"];
  const check = new ExactCheck(new Recognizer(tagOf(String.raw`[a-z]? "\""`)), trieOf(words));
  const allowed = Int32Array.of(-1);
  const after = (word) => [check.take(words.indexOf(word), allowed), ...wordsIn(words, allowed)];
  assert.equal(after("aab"), [false, "a", "bb", "cc", "dd", "ee", 'e"', '"']);
  assert.equal(after("bb"), [false, "a", "cc", "dd", "ee", 'e"', '"']);
  after("cc");
  assert.equal(after("dd"), [false, "a", 'e"', '"']);
  assert.equal([after('e"')[0], after("a")[0]], [true, false]);
});

test("an overlong form's second byte is banned, unless the text is free", () => {
  const words = ["x\xe0", "\x80", "\x9f\x80", "\xa0", "\xbf\x80", "</s>"];
  const after = (token, bits) => {
    const allowed = Int32Array.of(bits);
    banMalformed(allowed, trieOf(words), token);
    return wordsIn(words, allowed);
  };
  assert.equal(after(0, 0b11110), words.slice(3, 5));
  assert.equal(after(0, 0b11111), words.slice(0, 5));
  assert.equal(after(3, 0b11110), words.slice(1, 5));
});

test("the model's process is sent a table of tokens only when it changes, and each job gets its own", async () => {
  const sent = [];
  const engine = new (class extends EngineProcess {
    send(command) {
      const table = command.tokens ?? command.job?.constraint.tokens;
      if (table) sent.push(table.key);
      super.send(command);
    }
  })();
  const [x, y] = [..."xy"].map((letter) => vocabulary.idOf(letter));
  const swapped = {
    ...tokens,
    key: "swapped",
    bytes: tokens.bytes.map((byte) => ({ 120: 121, 121: 120 })[byte] ?? byte),
  };
  async function firstToken(table) {
    const job = { ...constrained('"x"'), constraint: { tag: tagOf('"x"'), tokens: table } };
    for await (const { token } of engine.generate(job)) if (token !== undefined) return token;
  }
  try {
    const weights = await weightsOf(fixture("llama"), undefined, true);
    await engine.call("open", { setup: { weights, device: "cpu", cache: "owned", contextLength: 512, threads: 1 } });
    assert.equal(await Promise.all([tokens, tokens, swapped, tokens].map(firstToken)), [x, x, y, x]);
    assert.equal(sent, [tokens.key, "swapped", tokens.key]);
  } finally {
    await engine.kill(new Error("done"));
  }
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

test("while every thread is taken, further replies start without one, and still fit their grammars", async () => {
  const pool = new GrammarPool();
  const held = [...Array(12).keys()];
  await Promise.all(held.map((reply) => pool.start(reply, { tag: tagOf(`"${reply}"`), tokens })));
  const compiled = held.filter((reply) => pool.isCompiled(reply));
  assert.ok(compiled.length >= 3 && compiled.length <= 8);
  const reply = held.findLast((one) => one < 10 && !pool.isCompiled(one));
  assert.ok(await pool.check(reply, vocabulary.idOf("x")));
  assert.is(await pool.check(reply, vocabulary.idOf(`${reply}`)), undefined);
  await pool.advance(reply, vocabulary.idOf(`${reply}`));
  assert.is(await pool.check(reply, END), undefined);
  for (const one of held) pool.finish(one);
  pool.expire(0);
});

test.run();
