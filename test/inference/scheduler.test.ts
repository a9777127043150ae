// The scheduler and the prefix cache, over a runner whose "keys and values" are the token ids themselves.
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { PrefixCache } from "../../inference/engine/prefix-cache.ts";
import { Sequence } from "../../inference/engine/sequence.ts";
import { commonLength } from "../../runtime/common-length.ts";
import { jobOf, loopOf } from "./support.ts";

const VOCABULARY = 3;
/** It ends turns in prompts, and is never generated. */
const END = 3;
/** Depends on every token before it, so one wrong place in the cache changes a reply. */
const hashed = (context) => context.reduce((hash, token) => (hash * 31 + token + 1) % 1009, 7) % VOCABULARY;
/** Mostly a cycle, so that drafts are made, and some of them fail. */
const nextToken = (context) =>
  hashed(context) + hashed(context.slice(1)) === 0 ? hashed(context.slice(2)) : context.length % VOCABULARY;
const range = (length, first = 0) => Array.from({ length }, (_, index) => first + index);

function replyAlone(prompt, limit) {
  const tokens = [...prompt];
  for (let count = 0; count < limit; count++) tokens.push(nextToken(tokens));
  return tokens.slice(prompt.length);
}

function fakeRunner({
  blockSize = 4,
  blockCount = 100,
  chunkSize = 8,
  maxSequences = 8,
  copies = true,
  cuts = true,
  stateCount = null,
  drafts = false,
} = {}) {
  // A recurrent state is all the tokens that have gone into it.
  const carried = new Map();
  const states = {
    count: stateCount,
    copy: (source, target) => carried.set(target, carried.get(source)),
    free: (state) => carried.delete(state),
  };
  const memory = new Map();
  const steps = [];
  async function run(entries) {
    steps.push(entries.map(({ tokens }) => tokens.length));
    assert.ok(entries.length <= maxSequences);
    assert.ok(
      entries.reduce((sum, { tokens }) => sum + tokens.length, 0) <=
        chunkSize + (drafts ? maxSequences : entries.length),
    );
    await setImmediate();
    for (const { tokens, past, blocks } of entries) {
      for (const [index, token] of tokens.entries()) {
        const [block, offset] = [blocks[Math.floor((past + index) / blockSize)], (past + index) % blockSize];
        const rows = memory.get(block) ?? [];
        assert.ok(cuts ? offset <= rows.length : offset === rows.length, "a block has a gap, or was cut");
        memory.set(block, [...rows.slice(0, offset), token]);
      }
    }
    if (entries.length > 1) assert.ok(memory.size <= blockCount, "only a lone sequence may pass the budget");
    return entries.flatMap(({ tokens, past, blocks, state, drafted }) => {
      const context = blocks.flatMap((block) => memory.get(block) ?? []).slice(0, past + tokens.length);
      if (stateCount !== null) {
        carried.set(state, [...(carried.get(state) ?? []), ...tokens]);
        assert.equal(carried.get(state), context);
        assert.ok(carried.size <= Math.max(stateCount, 1), "the states pass their budget");
      }
      return range(drafted + 1, context.length - drafted).map((length) => ({
        values: Float32Array.from(range(VOCABULARY), (token) => Number(token === nextToken(context.slice(0, length)))),
      }));
    });
  }
  return {
    ...{ blockSize, blockCount, chunkSize, maxSequences, memory, carried, steps, run },
    ...(stateCount !== null && { states }),
    takesDrafts: drafts && cuts && stateCount === null,
    canCut: () => cuts,
    freeBlock: (block) => memory.delete(block),
    ...(copies && cuts && { copyBlock: (source, target) => memory.set(target, memory.get(source)) }),
  };
}

test("under random arrivals, aborts, drafts and memory pressure, each reply is the one it would be alone", async () => {
  const token = fc.nat(VOCABULARY - 1);
  const shapes = fc.record({
    blockSize: fc.constantFrom(1, 2, 4, 7, Number.MAX_SAFE_INTEGER),
    blockCount: fc.nat(24),
    chunkSize: fc.integer({ min: 1, max: 16 }),
    maxSequences: fc.integer({ min: 1, max: 8 }),
    copies: fc.boolean(),
    cuts: fc.boolean(),
    drafts: fc.boolean(),
    stateCount: fc.option(fc.nat(20), { freq: 2 }),
  });
  const clients = fc.record({
    shared: fc.nat(20),
    own: fc.array(fc.oneof({ arbitrary: token, weight: 5 }, fc.constant(END)), { minLength: 1, maxLength: 12 }),
    limit: fc.integer({ min: 1, max: 24 }),
    arrival: fc.nat(30),
    cacheSalt: fc.constantFrom(undefined, undefined, "a", "b"),
    abortAfter: fc.option(fc.integer({ min: 1, max: 5 })),
  });
  const common = replyAlone([0], 20);
  const counts = { accepted: 0, refused: 0 };
  const property = fc.asyncProperty(
    shapes,
    fc.array(clients, { minLength: 1, maxLength: 16, size: "max" }),
    async (shape, all) => {
      const runner = fakeRunner(shape);
      const generate = loopOf(runner);
      const sent = [];
      async function visit({ shared, own, limit, arrival, abortAfter, cacheSalt }) {
        for (let turn = 0; turn < arrival; turn++) await setImmediate();
        const prompt = [...common.slice(0, shared), ...own];
        const mine = { cacheSalt, tokens: [...prompt, ...replyAlone(prompt, limit)] };
        sent.push(mine);
        const reply = await generate(
          { ...jobOf(prompt, limit), endTokens: [END], cacheSalt },
          ({ tokens }, abort) => tokens.length === abortAfter && abort(),
        );
        if (!reply) return;
        assert.equal(reply.tokens, replyAlone(prompt, limit));
        assert.ok(reply.cachedTokens < prompt.length);
        counts.accepted += reply.accepted;
        counts.refused += reply.drafted - reply.accepted;
        const lenders = sent.filter((other) => other !== mine && other.cacheSalt === cacheSalt);
        const lent = lenders.map(({ tokens }) => commonLength(tokens, prompt, 0, prompt.length));
        assert.ok(reply.cachedTokens <= Math.max(0, ...lent), "a prefix came from another salt");
      }
      await Promise.all(all.map(visit));
      // No block is still held: a sequence as large as the budget evicts all others, and fits within it.
      const last = range(Math.min(shape.blockCount * shape.blockSize, 200) || 1, 10);
      await generate(jobOf(last, 1));
      assert.ok(runner.memory.size <= shape.blockCount);
      if (last.length < 200) assert.ok([...runner.memory.values()].flat().every((id) => id >= 10));
      if (last.length < 200) assert.ok([...runner.carried.values()].flat().every((id) => id >= 10));
    },
  );
  await fc.assert(property, { seed: 11, numRuns: 900 });
  assert.ok(counts.accepted > 50 && counts.refused > 50, JSON.stringify(counts));
});

/** A model that follows `script` after any prompt. Gives the lengths of the entries of each step. */
async function stepsOfScript(prompt, script, { clients = 1, ...shape } = {}) {
  const runner = fakeRunner({ drafts: true, maxSequences: 32, chunkSize: 8000, blockCount: 5000, ...shape });
  const rowAt = (position) => ({ values: Float32Array.of(1), tokens: [script[position - prompt.length] ?? 0] });
  async function run(entries) {
    runner.steps.push(entries.map(({ tokens }) => tokens.length));
    return entries.flatMap(({ past, tokens, drafted }) =>
      range(drafted + 1, past + tokens.length - drafted).map(rowAt),
    );
  }
  const generate = loopOf({ ...runner, shortLength: shape.shortLength, run });
  const job = jobOf(prompt, script.length);
  const replies = await Promise.all(range(clients).map((client) => generate({ ...job, cacheSalt: `${client}` })));
  for (const { tokens } of replies) assert.equal(tokens, script);
  return runner.steps;
}

test("a copy with an edit takes few steps, and new text of the same tokens gets no draft", async () => {
  const file = range(200, 10);
  assert.ok((await stepsOfScript(file, file.with(100, 5))).length < 30);
  // Each token is in the prompt, and is never followed as it is there.
  assert.equal((await stepsOfScript(file, file.toReversed())).slice(1).flat(), Array(199).fill(1));
});

test("a full batch drafts nothing, and a draft doesn't take a sequence past the store's short length", async () => {
  const file = range(40, 10);
  const full = await stepsOfScript(file, file, { clients: 8, maxSequences: 8 });
  assert.ok(
    full
      .filter((step) => step.length === 8)
      .slice(1)
      .flat()
      .every((length) => length === 1),
  );
  const lengths = (await stepsOfScript(file, file, { shortLength: 55 })).flat();
  assert.equal(
    lengths.slice(0, lengths.indexOf(56)).reduce((sum, length) => sum + length),
    55,
  );
});

test("a prompt waits for the same one in progress only if they have the same salt", async () => {
  async function stepsWith(cacheSalt) {
    const runner = fakeRunner({ chunkSize: 64 });
    const generate = loopOf(runner);
    const job = jobOf(range(20, 10), 1);
    await Promise.all([generate(jobOf([1], 1)), generate({ ...job, cacheSalt: "a" }), generate({ ...job, cacheSalt })]);
    return runner.steps.slice(1);
  }
  assert.equal(await stepsWith("a"), [[20], [1]]);
  assert.equal(await stepsWith("b"), [[20, 20]]);
});

test("replies keep flowing while a long prompt goes in, and a short prompt passes it", async () => {
  const runner = fakeRunner({ chunkSize: 512, blockCount: 1000 });
  const generate = loopOf(runner);
  const finished = [];
  const start = (name, prompt, limit) => generate(jobOf(prompt, limit)).then(() => finished.push(name));
  await Promise.all([
    start("flowing", [0, 1], 100),
    start("long", range(2000, 10), 1),
    start("short", range(6, 5000), 1),
  ]);
  assert.equal(finished, ["short", "long", "flowing"]);
  assert.is(runner.steps.length, 100);
  assert.equal(runner.steps[10], [1, 64]);
});

for (const [copies, stateCount] of [true, false].flatMap((copies) => [null, 20].map((count) => [copies, count]))) {
  const store = `${copies ? "with" : "without"} copies${stateCount ? ", with recurrent states" : ""}`;
  test(`a prefix that arrives many times at once is computed once, ${store}`, async () => {
    const runner = fakeRunner({ copies, stateCount });
    const generate = loopOf(runner);
    const replies = await Promise.all(range(5).map((client) => generate(jobOf([...range(42), 100 + client, 0], 3))));
    assert.equal(
      replies.map(({ cachedTokens }) => cachedTokens),
      [0, ...Array(4).fill(copies ? 42 : 40)],
    );
  });
}

/** Gives a function from a prompt to how much of it was cached, and the reply. */
function hybridOf(shape) {
  const generate = loopOf(fakeRunner({ stateCount: 20, ...shape }));
  return (prompt, limit = 1) => generate({ ...jobOf(prompt, limit), endTokens: [END] });
}

for (const [store, shape, expected] of [
  ["copies blocks", {}, [22, 65]],
  ["lends whole blocks", { copies: false }, [20, 65]],
  ["has a block for each sequence", { copies: false, blockSize: Number.MAX_SAFE_INTEGER }, [22, 65]],
]) {
  test(`recurrent states resume a rewritten turn and a kept one, in a store that ${store}`, async () => {
    const ask = hybridOf(shape);
    const question = [...range(21, 100), END];
    await ask([...question, 50, 51, 52], 60);
    const rewritten = [...question, 50, 60, END, 200, END, 50];
    const second = await ask(rewritten, 38);
    const third = await ask([...rewritten, ...second.tokens, END, 300, END, 50]);
    assert.equal([second.cachedTokens, third.cachedTokens], expected);
  });
}

test("recurrent states are kept before the last message, near an unmarked end, and where two prompts have parted", async () => {
  const ask = hybridOf();
  const cached = async (...parts) => (await ask(parts.flat())).cachedTokens;
  const system = [...range(9, 100), END];
  assert.equal([await cached(system, 7, 8, END, 50), await cached(system, 9, END, 50)], [0, 10]);
  assert.equal([await cached(range(50, 200)), await cached(range(40, 200), 7)], [0, 34]);
  const asking = (first) => cached(range(30, 300), range(40, first));
  assert.equal([await asking(400), await asking(500), await asking(600)], [0, 0, 30]);
});

test("when states are few, those that end a turn are the last to go", async () => {
  const ask = hybridOf({ stateCount: 12 });
  const chats = range(4).map((chat) => [100 + chat, END, 7, 8, END]);
  for (const chat of chats) await ask([...chat, 50, 51, 52], 5);
  assert.is((await ask([...chats[0], 60])).cachedTokens, 5);
});

test("the prefix that was used least recently is evicted first, from its end", async () => {
  const generate = loopOf(fakeRunner({ blockCount: 7 }));
  const cached = async (first, length = 12) => (await generate(jobOf(range(length, first), 1))).cachedTokens;
  assert.equal([await cached(100), await cached(200), await cached(100)], [0, 0, 11]);
  await cached(300, 8);
  assert.is(await cached(200), 8);
});

test("what one long prompt takes beyond the budget is given back, and the rest once it has lain unused", () => {
  const runner = fakeRunner({ blockCount: 5 });
  const freed = new Set();
  const cache = new PrefixCache({ ...runner, freeBlock: (block) => freed.add(block) });
  const sequence = new Sequence(range(80));
  assert.not.ok(cache.admit(sequence, false));
  assert.ok(cache.admit(sequence, true));
  cache.commit(sequence, 80);
  cache.release(sequence);
  cache.expire(60_000);
  assert.is(freed.size, 15);
  cache.expire(0);
  assert.is(freed.size, 20);
});

test("logits that aren't numbers fail only their own reply", async () => {
  const runner = fakeRunner();
  const spoil = (logits, index, entries) =>
    entries[index].tokens.includes(99) ? { values: Float32Array.of(NaN) } : logits;
  const generate = loopOf({
    ...runner,
    run: async (entries) => (await runner.run(entries)).map((row, i) => spoil(row, i, entries)),
  });
  const [good, bad] = await Promise.allSettled([generate(jobOf([0, 1], 9)), generate(jobOf([99, 1], 9))]);
  assert.equal([good.value.tokens, bad.reason.code], [replyAlone([0, 1], 9), "corrupt"]);
});

test.run();
