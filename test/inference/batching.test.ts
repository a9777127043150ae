// On the CPU, a reply doesn't depend on its company.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { OWNED_BLOCK_SIZE } from "../../inference/architectures/attention/in-place.ts";
import { FAMILIES, fixture, jobOf, largestGap, loopOf, mixedPrompts, recorded, runnerOf } from "./support.ts";

/** Each reply fills its prompt's last block, and goes on into a new one. */
function sampled(prompt, seed) {
  const room = (OWNED_BLOCK_SIZE - (prompt.length % OWNED_BLOCK_SIZE)) % OWNED_BLOCK_SIZE;
  return jobOf(prompt, Math.max(room + 4, 12 + seed), { temperature: 1, topK: 2, seed, topLogprobs: 3 });
}

/** Cuts a job before the first place where its likeliest tokens are so close that rounding may reorder them. */
function untilTie(job, { logprobs }) {
  const tie = logprobs.findIndex(({ top }) => top.slice(1).some(({ logprob }, i) => top[i].logprob - logprob < 2e-5));
  return tie < 0 ? job : { ...job, limit: tie };
}

for (const family of FAMILIES) {
  test(`${family} gives the same tokens alone, in a batch, from the cache and when memory is short`, async () => {
    const jobs = mixedPrompts(family).map(sampled);
    // The reference is the other graph, with fused attention throughout and nothing kept between replies.
    const reference = await runnerOf(fixture(family), { cache: "returned" });
    const alone = [];
    for (const [index, job] of jobs.entries()) {
      const { tokens, logprobs } = await loopOf(reference)(job);
      jobs[index] = untilTie(job, { logprobs });
      alone.push({ tokens: tokens.slice(0, jobs[index].limit), logprobs: logprobs.slice(0, jobs[index].limit) });
    }

    for (const cacheBytes of [undefined, 150_000]) {
      const runner = await runnerOf(fixture(family), { cacheBytes });
      const generate = loopOf(runner);
      const batches = [
        await Promise.all(jobs.map((job) => generate(job))),
        await Promise.all(jobs.map((job) => generate(job))),
        [],
      ];
      for (const job of jobs) batches[2].push(await generate(job));
      for (const [index, { tokens, logprobs }] of batches.flatMap((batch) => [...batch.entries()])) {
        assert.equal(tokens, alone[index].tokens);
        const [actual, expected] = [logprobs, alone[index].logprobs].map((all) => all.map(({ logprob }) => logprob));
        assert.ok(largestGap(actual, expected) < 1e-3);
      }
      const allCached = batches[1].every(({ cachedTokens }, index) => cachedTokens === jobs[index].prompt.length - 1);
      assert.is(allCached, cacheBytes === undefined);
      await runner.release();
    }
    await reference.release();
  });
}

test("a reply that grows past longrope's trained window goes on as PyTorch does from the whole text", async () => {
  const { ids, steps } = recorded("phi3", "expected.json");
  const runner = await runnerOf(fixture("phi3"));
  const run = runner.run.bind(runner);
  const computed = [];
  runner.run = async (entries) => {
    const logits = await run(entries);
    // A prompt takes several chunks, and only its last gives the logits of a next token.
    if (entries[0].past + entries[0].tokens.length >= 299) computed.push([...logits[0].values]);
    return logits;
  };
  await loopOf(runner)(jobOf(ids.slice(0, 299), 2, { logitBias: { [ids[299]]: 100 } }));
  for (const [index, { logits }] of steps.slice(-2).entries()) assert.ok(largestGap(computed[index], logits) < 1e-3);
  await runner.release();
});

test.run();
