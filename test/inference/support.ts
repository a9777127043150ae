import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { convert } from "../../inference/architectures/convert.ts";
import { EngineLoop } from "../../inference/engine/loop.ts";
import { PrefixCache } from "../../inference/engine/prefix-cache.ts";
import { openRunner } from "../../inference/engine/runners/open.ts";
import { Sequence } from "../../inference/engine/sequence.ts";
import { openModel } from "../../inference/model/open-model.ts";
import { planSampling } from "../../inference/model/plan.ts";
import { DATA_FILE } from "../../inference/onnx/data-file.ts";
import { openFiles } from "../../sources/open.ts";
import "../support/cache.ts";
import { folderWith } from "../support/hub.ts";
import { root } from "../support/needs.ts";

export const fixture = (...parts) => join(root, "test/fixtures/models", ...parts);
export const recorded = (...parts) => JSON.parse(readFileSync(fixture(...parts), "utf8"));

/** The tiny models that scripts/record_tiny_models.py has made. */
export const FAMILIES = readdirSync(fixture(), { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => name)
  .filter((name) => existsSync(join(root, "scripts/tiny_models", `${name}.py`)));

/** A copy of a tiny model, with keys of its JSON files changed. */
export function variant(name, changes = {}) {
  const folder = folderWith();
  cpSync(fixture(name), folder, { recursive: true });
  for (const [file, keys] of Object.entries(changes)) {
    writeFileSync(join(folder, file), JSON.stringify({ ...recorded(name, file), ...keys }));
  }
  return folder;
}

export async function weightsOf(source, dtype, onCpu = true, adapter = undefined) {
  const { weights } = await openModel(source, { dtype, adapter }, openFiles);
  return weights.fetch(weights.dtypeOn(onCpu), onCpu);
}

/** The path of the data file that a model's safetensors become. */
export const dataOf = async (source, dtype) => join(convert(await weightsOf(source, dtype)).folder, DATA_FILE);

/** A runner in this process. */
export async function runnerOf(source, { dtype, adapter, isBytewise, device = "cpu", ...setup } = {}) {
  const weights = await weightsOf(source, dtype, device === "cpu", adapter);
  if (isBytewise) weights.precision.isBytewise = true;
  const cache = device === "cpu" ? "owned" : "returned";
  return openRunner({ weights, device, cache, contextLength: 512, threads: 1, ...setup });
}

/** A function that gives the logits after some ids, computing only what the runner doesn't have from earlier calls. */
export function predictorOf(runner) {
  const cache = new PrefixCache(runner);
  return async (ids) => {
    const sequence = new Sequence(ids);
    cache.admit(sequence, true);
    const rows = [];
    while (sequence.remaining) {
      const { computed: past, state, stride, isLong } = sequence;
      const tokens = ids.slice(past, past + Math.min(stride, runner.chunkSize));
      const blocks = sequence.blocks.map(({ id }) => id);
      rows.push(...(await runner.run([{ tokens, past, blocks, state, isLong, candidates: Infinity }])));
      cache.commit(sequence, tokens.length);
    }
    cache.release(sequence);
    return rows.at(-1).values;
  };
}

export function jobOf(prompt, limit, options = {}) {
  const { sampling, seed, topLogprobs, speculate } = planSampling(options, { sample: false, choices: {} });
  return { prompt, limit, sampling, seed, topLogprobs, speculate, endTokens: [] };
}

/** An engine's loop in this process. `start` resolves to all that a job was told, and `onReport` sees each as it comes. */
export function loopOf(runner, encoder) {
  const jobs = [];
  const loop = new EngineLoop(
    runner,
    {
      onStep(reports) {
        for (const [id, event] of reports) {
          const { reply, resolve, reject, onReport } = jobs[id];
          if (event === "done") resolve(reply);
          else if (event instanceof Error) reject(event);
          else if ("cachedTokens" in event) reply.cachedTokens = event.cachedTokens;
          else {
            reply.tokens.push(event.token);
            reply.drafted += event.drafted ?? 0;
            if (event.isAccepted) reply.accepted++;
            reply.logprobs.push(event.logprobs);
            onReport?.(reply, () => resolve(loop.cancel(id)));
          }
        }
      },
      onFault(error) {
        for (const { reject } of jobs) reject(error);
      },
    },
    encoder,
  );
  return (job, onReport) =>
    new Promise((resolve, reject) => {
      loop.start(
        jobs.push({ reply: { tokens: [], logprobs: [], drafted: 0, accepted: 0 }, resolve, reject, onReport }) - 1,
        job,
      );
    });
}

export function largestGap(actual, expected) {
  if (actual.length !== expected.length) return Number.POSITIVE_INFINITY;
  return Math.max(...expected.map((value, i) => Math.abs(value - actual[i])));
}

/** The largest `measure` of a model's logits against PyTorch's: in prefill, in decoding, and after the cache is cut back. */
async function worstAgainstPyTorch(source, family, setup, measure, steps = recorded(family, "expected.json").steps) {
  const { ids } = recorded(family, "expected.json");
  const runner = await runnerOf(source, setup);
  const logitsAfter = predictorOf(runner);
  const results = [];
  for (const { length, logits } of [...steps, ...steps.toReversed()]) {
    results.push(measure(await logitsAfter(ids.slice(0, length)), logits));
  }
  await runner.release();
  return Math.max(...results);
}

/** A copy of a tiny model with a recorded variation's config, and the gap from what PyTorch gives for that. */
export function gapOfVariation(family, { config, steps }, setup) {
  const folder = variant(family);
  writeFileSync(join(folder, "config.json"), JSON.stringify(config));
  return worstAgainstPyTorch(folder, family, setup, largestGap, steps);
}

export const gapFromPyTorch = (source, family, setup) => worstAgainstPyTorch(source, family, setup, largestGap);

/** In proportion to PyTorch's logits, both as root mean squares. */
export const errorFromPyTorch = (source, family, setup) =>
  worstAgainstPyTorch(
    source,
    family,
    setup,
    (actual, logits) => Math.hypot(...logits.map((value, i) => value - actual[i])) / Math.hypot(...logits),
  );

/** Prompts of unlike lengths, of which some start alike for a few tokens and some for whole blocks. */
export function mixedPrompts(family) {
  const { ids } = recorded(family, "expected.json");
  const other = ids.toReversed();
  return [
    ids.slice(0, 300),
    ids.slice(0, 300),
    [...ids.slice(0, 270), ...other.slice(0, 9)],
    [...ids.slice(0, 130), ...other.slice(0, 60)],
    [...ids.slice(0, 20), ...other.slice(0, 43)],
    other.slice(0, 128),
    other.slice(0, 200),
    other.slice(5, 6),
    other.slice(9, 40),
  ];
}

/** After a prefill, and after one more token. */
export async function logitsOf(source, family, setup) {
  const runner = await runnerOf(source, setup);
  const [logitsAfter, { ids }] = [predictorOf(runner), recorded(family, "expected.json")];
  const logits = [...(await logitsAfter(ids.slice(0, 20))), ...(await logitsAfter(ids.slice(0, 21)))];
  await runner.release();
  return logits;
}
