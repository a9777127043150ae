import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { planSampling } from "../../inference/model/plan.ts";
import { readSettings } from "../../inference/model/settings.ts";
import { openFiles } from "../../sources/open.ts";
import { fixture, loopOf, recorded, runnerOf, variant } from "./support.ts";

const { prompt, cases } = recorded("bans.json");
const settingsWith = async (config) =>
  readSettings(await openFiles(variant("smollm2", { "generation_config.json": { do_sample: false, ...config } })));

test("replies are transformers' under suppress_tokens, begin_suppress_tokens, bad_words_ids and min_new_tokens", async () => {
  const runner = await runnerOf(fixture("smollm2"));
  const generate = loopOf(runner);
  for (const { config, reply } of cases) {
    const { defaults, endTokens } = await settingsWith(config);
    const { tokens } = await generate({ ...planSampling({}, defaults), prompt, endTokens, limit: 12 });
    assert.equal(tokens, reply, JSON.stringify(config));
  }
  await runner.release();
});

test("config.json's bans count only where there is no generation_config.json", async () => {
  const folder = variant("smollm2", { "config.json": { suppress_tokens: [7] } });
  const banned = async () => (await readSettings(await openFiles(folder))).defaults.banned;
  assert.is(await banned(), undefined);
  rmSync(join(folder, "generation_config.json"));
  assert.equal(await banned(), { words: [[7]], first: [] });
});

test("a malformed ban is refused by its key", async () => {
  for (const config of [
    { suppress_tokens: 3 },
    { begin_suppress_tokens: [-1] },
    { bad_words_ids: [3] },
    { bad_words_ids: [[]] },
  ]) {
    assert.match(await settingsWith(config).then(String, ({ message }) => message), Object.keys(config)[0]);
  }
});

test.run();
