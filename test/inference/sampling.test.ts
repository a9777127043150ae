import { test } from "uvu";
import * as assert from "uvu/assert";
import { planSampling, readDefaults } from "../../inference/model/plan.ts";
import { distribution, totalWeight } from "../../inference/sampling/distribution.ts";
import { Penalties } from "../../inference/sampling/penalties.ts";
import { Sampler } from "../../inference/sampling/sampler.ts";
import { Config } from "../../inference/weights/config.ts";
import { largestGap, recorded } from "./support.ts";

const { prompt, logits, cases } = recorded("sampling.json");
const plan = (config, options = {}) =>
  planSampling(options, readDefaults(new Config(config, "generation_config.json")));
const sampling = (config) => plan({ do_sample: true, ...config }).sampling;

function createSampler(sampling, prompt, seed) {
  const sampler = new Sampler({ sampling, prompt, seed });
  return (values) => {
    const { token } = sampler.propose({ values });
    sampler.accept(token);
    return token;
  };
}

for (const { config, probabilities } of cases) {
  test(`the distribution is transformers' with ${JSON.stringify(config)}`, () => {
    const scores = Float32Array.from(logits);
    new Penalties(sampling(config), prompt).applyTo(scores);
    const choices = distribution(scores, sampling(config));
    assert.equal(choices.tokens, Object.keys(probabilities).map(Number));
    const actual = choices.weights.map((weight) => weight / totalWeight(choices));
    assert.ok(largestGap(actual, Object.values(probabilities)) < 1e-5);
  });
}

test("top-k keeps every tie, and top-p only those it needs", () => {
  const kept = (config) => distribution(Float32Array.of(1, 1, 1, 1, -9), sampling(config)).tokens;
  assert.equal(kept({ top_k: 2 }), [0, 1, 2, 3]);
  assert.is(kept({ top_p: 0.6 }).length, 3);
  assert.is(kept({ top_p: 0 }).length, 1);
});

test("draws follow the distribution", () => {
  const pick = createSampler(sampling({}), [], 1);
  const shares = [0, 0, 0, 0];
  for (let i = 0; i < 10_000; i++) shares[pick(Float32Array.of(0.1, 0, 0.6, 0.3).map(Math.log))] += 1e-4;
  assert.ok(largestGap(shares, [0.1, 0, 0.6, 0.3]) < 0.015, String(shares));
});

test("the penalty covers the prompt and the reply so far, in greedy decoding too", () => {
  const pick = createSampler(plan({ repetition_penalty: 2 }).sampling, [0]);
  const draws = Array.from({ length: 3 }, () => pick(Float32Array.of(5, 4, 3)));
  assert.equal(draws, [1, 2, 0]);
});

test("the frequency penalty counts each use in the reply, the presence penalty one, and neither the prompt", () => {
  const draws = (options) => {
    const pick = createSampler(plan({}, options).sampling, [0, 0, 0]);
    return Array.from({ length: 5 }, () => pick(Float32Array.of(5, 3.5, 2.4)));
  };
  assert.equal(draws({ frequencyPenalty: 1 }), [0, 0, 1, 0, 1]);
  assert.equal(draws({ presencePenalty: 2 }), [0, 1, 0, 0, 0]);
});

test("logprobs are of the model's own logits, whatever chose the token", () => {
  const { sampling, topLogprobs } = plan({}, { logitBias: { 0: 50 }, temperature: 0.1, topLogprobs: 2 });
  const values = Float32Array.of(0.1, 0.6, 0.3).map((share) => Math.log(share) + 7);
  const { token, logprobs } = new Sampler({ sampling, topLogprobs, prompt: [] }).propose({ values });
  assert.equal([token, ...logprobs.top.map((other) => other.token)], [0, 1, 2]);
  const shares = [logprobs, ...logprobs.top].map(({ logprob }) => Math.exp(logprob));
  assert.ok(largestGap(shares, [0.1, 0.6, 0.3]) < 1e-6);
});

test("a mask rules tokens out before top-k, and none of them is drawn where it leaves fewer than k", () => {
  const mask = { applyTo: (scores) => scores.fill(-Infinity, 0, 2) };
  const sampler = new Sampler({ sampling: sampling({ top_k: 1 }), prompt: [] }, mask);
  assert.equal([sampler.propose({ values: Float32Array.of(9, 8, 7, 6) }).token, sampler.candidates], [2, Infinity]);
  assert.equal(distribution(Float32Array.of(-Infinity, 1, -Infinity, -Infinity), sampling({ top_k: 3 })).tokens, [1]);
});

test("only plain greedy and top-k sampling can do with the highest logits", () => {
  const candidates = (options) => new Sampler({ ...plan({}, options), prompt: [] }).candidates;
  assert.equal([{}, { topK: 20, topP: 0.9 }].map(candidates), [1, 20]);
  for (const options of [{ topK: 0 }, { logprobs: true }, { logitBias: { 1: 1 } }, { presencePenalty: 1 }]) {
    assert.is(candidates(options), Infinity);
  }
});

test("logits that aren't numbers are an error", () => {
  assert.throws(() => createSampler(sampling({}), [])(Float32Array.of(Number.NaN, Number.NaN)), /logits are NaN/);
});

test("sampling is on when the config or an option asks for it", () => {
  const temperature = (config, options) => plan(config, options).sampling.temperature;
  assert.is(temperature({ temperature: 0.6 }), 0);
  assert.is(temperature({ temperature: 0.6 }, { topP: 0.9 }), 0.6);
  assert.is(temperature({ temperature: 0.6, do_sample: true }, { temperature: undefined }), 0.6);
  assert.is(temperature({ temperature: 0.6, do_sample: true }, { temperature: 0 }), 0);
});

test("a bad option or default is named", () => {
  assert.throws(() => plan({}, { temperature: -1 }), /temperature must be a number, 0 or more, not -1/);
  assert.throws(() => plan({}, { maxNewTokens: 1.5 }), /maxNewTokens must be a whole number/);
  assert.throws(() => plan({}, { stop: [1] }), /stop must be a string or a list/);
  assert.equal([plan({}, { stop: "" }).stop, plan({}, { stop: ["", "a"] }).stop], [[], ["a"]]);
  assert.throws(() => plan({}, { topLogprobs: 21 }), /topLogprobs must be a whole number from 0 to 20/);
  for (const logitBias of [{ cat: 1 }, { 1: 101 }, [1], new Map([[1, 1]])]) {
    assert.throws(() => plan({}, { logitBias }), /logitBias must be an object with token ids/);
  }
  assert.throws(() => plan({}, { max_new_tokens: 5 }), /Unknown option max_new_tokens.*maxNewTokens/);
  assert.throws(() => plan({ top_p: 2 }), /generation_config.json: top_p must be a number from 0 to 1, not 2/);
});

test.run();
