import { test } from "uvu";
import * as assert from "uvu/assert";
import { Config } from "../../inference/config.ts";
import { planReply, readDefaults } from "../../inference/options.ts";
import { distribution, totalWeight } from "../../inference/sampling/distribution.ts";
import { createSampler } from "../../inference/sampling/sampler.ts";
import { largestGap, recorded } from "./support.ts";

const { prompt, logits, cases } = recorded("sampling.json");
const plan = (config, options = {}) => planReply(options, readDefaults(new Config(config, "generation_config.json")));
const sampling = (config) => plan({ do_sample: true, ...config }).sampling;

for (const { config, probabilities } of cases) {
  test(`the distribution is transformers' with ${JSON.stringify(config)}`, () => {
    const choices = distribution(Float32Array.from(logits), new Set(prompt), sampling(config));
    assert.equal(choices.tokens, Object.keys(probabilities).map(Number));
    const actual = choices.weights.map((weight) => weight / totalWeight(choices));
    assert.ok(largestGap(actual, Object.values(probabilities)) < 1e-5);
  });
}

test("top-k keeps every tie, and top-p only those it needs", () => {
  const kept = (config) => distribution(Float32Array.of(1, 1, 1, 1, -9), new Set(), sampling(config)).tokens;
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
  assert.throws(() => plan({}, { stop: [""] }), /stop must be a non-empty string/);
  assert.throws(() => plan({}, { max_new_tokens: 5 }), /Unknown option max_new_tokens.*maxNewTokens/);
  assert.throws(() => plan({ top_p: 2 }), /generation_config.json: top_p must be a number from 0 to 1, not 2/);
});

test.run();
