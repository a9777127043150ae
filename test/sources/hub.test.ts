import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, readlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { loadDefinition } from "../../sources/definition.ts";
import { type Progress, readConfig } from "../../sources/files.ts";
import { openFiles } from "../../sources/open.ts";
import { failureOf, folderWith, type StandInHub, withHub } from "../support/hub.ts";
import { ggufWith } from "./gguf-file.ts";

const WEIGHTS = "onnx/model.onnx";
const weights = "0123456789".repeat(50_000);
const model = {
  "tokenizer_config.json": '{"chat_template": "old", "eos_token": "</s>"}',
  "chat_template.jinja": "new",
  [WEIGHTS]: weights,
};

const cached = (hub: StandInHub, path: string) => join(hub.env.HF_HOME, "hub/models--acme--tiny", path);
const fetchText = async (hub: StandInHub, name: string) =>
  readFileSync(await (await openFiles(hub.id)).path(name), "utf8");

test("a template is loaded without the weights", () =>
  withHub(model, async (hub) => {
    const { sources, specialTokens } = await loadDefinition(hub.id);
    assert.equal(sources, [{ name: "default", file: "acme/tiny/chat_template.jinja", source: "new" }]);
    assert.equal(specialTokens, { eos_token: "</s>" });
    assert.equal(hub.downloads, ["tokenizer_config.json", "chat_template.jinja"]);
  }));

test("files land in Python's cache layout, once, with progress", () =>
  withHub(model, async (hub) => {
    const seen: Progress[] = [];
    const path = await (await openFiles(hub.id, { onProgress: (progress) => seen.push(progress) })).path(WEIGHTS);
    assert.is(path, cached(hub, `snapshots/${hub.commit}/${WEIGHTS}`));
    assert.is(readlinkSync(path), `../../../blobs/${createHash("sha256").update(weights).digest("hex")}`);
    assert.is(readFileSync(cached(hub, "refs/main"), "utf8"), hub.commit);
    assert.equal(seen[0], { file: WEIGHTS, loaded: 0, total: 500_000 });
    assert.equal(seen.at(-1), { file: WEIGHTS, loaded: 500_000, total: 500_000 });

    hub.files = { ...model, "chat_template.jinja": "newer" };
    assert.is(await fetchText(hub, WEIGHTS), weights);
    assert.is(await fetchText(hub, "chat_template.jinja"), "newer");
    assert.equal(hub.downloads, [WEIGHTS, "chat_template.jinja"]);
  }));

test("HF_HUB_CACHE wins over HF_HOME, and a revision is honoured", () =>
  withHub(model, async (hub) => {
    const cache = folderWith();
    process.env.HF_HUB_CACHE = cache;
    await loadDefinition(hub.id, { revision: "refs/pr/1" });
    assert.is(readFileSync(join(cache, "models--acme--tiny/refs/refs/pr/1"), "utf8"), hub.commit);
    assert.match(await failureOf(openFiles(hub.id, { revision: "v9" })), /no such model at revision v9/);
  }));

test("HF_TOKEN is sent, and asked for when it is wanting", () =>
  withHub(model, async (hub) => {
    hub.token = "a-mirror-token";
    assert.match(await failureOf(openFiles(hub.id)), /status 401.*HF_TOKEN/);
    process.env.HF_TOKEN = hub.token;
    assert.is(await fetchText(hub, WEIGHTS), weights);
  }));

test("a saved login serves without HF_TOKEN, and a damaged token is not printed", () =>
  withHub(model, async (hub) => {
    hub.token = "hf_saved";
    writeFileSync(join(hub.env.HF_HOME, "token"), "hf_saved\n");
    assert.is(await fetchText(hub, WEIGHTS), weights);
    process.env.HF_TOKEN = "hf_one\ntwo";
    assert.match(await failureOf(openFiles(hub.id)), /^The Hub token \(HF_TOKEN\) has a space or [\w ]+$/);
  }));

test("of a GGUF model only the header is fetched", () => {
  const file = Buffer.concat([ggufWith({ "tokenizer.chat_template": "inside" }), Buffer.alloc(2_100_000)]);
  return withHub({ "m-Q4.gguf": file, "m-Q8.gguf": "" }, async (hub) => {
    assert.is((await loadDefinition(hub.id)).sources[0].source, "inside");
    assert.equal(hub.downloads, ["m-Q4.gguf"]);
    assert.is(hub.requests.at(-1)?.headers.range, "bytes=0-1999999");
    hub.fault = "no ranges";
    assert.match(
      await failureOf(loadDefinition(hub.id)),
      /m-Q4.gguf of acme\/tiny: a request for its header got status 200/,
    );
  });
});

test("Xet is asked for only without HF_HUB_DISABLE_XET", async () => {
  for (const disabled of ["1", ""]) {
    await withHub(model, async (hub) => {
      process.env.HF_HUB_DISABLE_XET = disabled;
      assert.is(await fetchText(hub, WEIGHTS), weights);
      const asked = hub.requests.some(({ headers }) => headers.accept?.includes("xet"));
      assert.is(asked, !disabled);
    });
  }
});

test("HF_HUB_OFFLINE makes no request, and a file not yet downloaded is not taken for absent", () =>
  withHub(model, async (hub) => {
    await fetchText(hub, "tokenizer_config.json");
    hub.requests.length = 0;
    process.env.HF_HUB_OFFLINE = "1";
    assert.is((await readConfig(await openFiles(hub.id), "tokenizer_config.json"))?.eos_token, "</s>");
    assert.match(await failureOf(loadDefinition(hub.id)), /chat_template.jinja of acme\/tiny is not in the Hub cache/);
    assert.match(await failureOf(openFiles("acme/other")), /not a local path or in the Hub cache, and HF_HUB_OFFLINE/);
    assert.is(hub.requests.length, 0);
  }));

test("a cache that Python filled serves offline", () =>
  withHub({}, async (hub) => {
    const commit = "a".repeat(40);
    process.env.HF_HUB_OFFLINE = "true";
    process.env.HF_HUB_CACHE = folderWith({
      "models--acme--tiny/refs/main": commit,
      [`models--acme--tiny/snapshots/${commit}/chat_template.jinja`]: "theirs",
    });
    assert.is((await loadDefinition(hub.id)).sources[0].source, "theirs");
  }));

test("the cache serves when the Hub fails, says nothing or is gone", () =>
  withHub(model, async (hub) => {
    await loadDefinition(hub.id);
    process.env.HF_HUB_ETAG_TIMEOUT = "0.1";
    for (const fault of ["down", "silent"] as const) {
      hub.fault = fault;
      assert.is((await loadDefinition(hub.id)).sources[0].source, "new");
    }
    hub.stop();
    assert.is((await loadDefinition(hub.id)).sources[0].source, "new");
    assert.match(await failureOf(openFiles("acme/other")), /could not be used: connection refused/);
  }));

test("a corrupt download leaves nothing behind", () =>
  withHub(model, async (hub) => {
    hub.fault = "corrupt";
    assert.match(await failureOf(fetchText(hub, WEIGHTS)), /^Cannot download onnx\/model.onnx of acme\/tiny: \w/);
    assert.equal(readdirSync(cached(hub, ""), { recursive: true }), ["blobs"]);
    hub.fault = undefined;
    assert.is(await fetchText(hub, WEIGHTS), weights);
  }));

test("the older variables count where the newer ones have no value", () =>
  withHub(model, async (hub) => {
    hub.token = "hf_older";
    Object.assign(process.env, { HUGGING_FACE_HUB_TOKEN: hub.token, TRANSFORMERS_OFFLINE: "1" });
    assert.match(await failureOf(openFiles(hub.id)), /TRANSFORMERS_OFFLINE is set/);
    assert.is(hub.requests.length, 0);
    process.env.HF_HUB_OFFLINE = "0";
    assert.is(await fetchText(hub, WEIGHTS), weights);
    for (const env of [{ HF_TOKEN: "hf_newer" }, { HF_TOKEN: "", HF_HUB_DISABLE_IMPLICIT_TOKEN: "1" }]) {
      Object.assign(process.env, env);
      assert.match(await failureOf(fetchText(hub, "chat_template.jinja")), /status 401/);
    }
  }));

test("a cache's path may hold variables, and its files need not be symlinks", () =>
  withHub(model, async (hub) => {
    Object.assign(process.env, { HF_HUB_CACHE: "$HF_HOME/other", HF_HUB_DISABLE_SYMLINKS: "1" });
    const path = await (await openFiles(hub.id)).path(WEIGHTS);
    assert.ok(path.startsWith(join(hub.env.HF_HOME, "other")), path);
    assert.ok(lstatSync(path).isFile());
  }));

test("a commit that is in the cache needs no request, until a file is missing", () =>
  withHub(model, async (hub) => {
    await loadDefinition(hub.id);
    hub.requests.length = 0;
    await loadDefinition(hub.id, { revision: hub.commit });
    assert.is(hub.requests.length, 0);
    assert.is((await (await openFiles(hub.id, { revision: hub.commit })).read(WEIGHTS)).length, weights.length);
  }));

test("a file in the store that Python shares between repositories is not downloaded again", () =>
  withHub(model, async (hub) => {
    const hash = createHash("sha256").update(weights).digest("hex");
    process.env.HF_HUB_CACHE = folderWith({ [`blobs/${hash.slice(0, 2)}/${hash}`]: weights });
    assert.is(await fetchText(hub, WEIGHTS), weights);
    assert.equal(hub.downloads, []);
  }));

test("concurrent downloads all get the whole file", () =>
  withHub(model, async (hub) => {
    const texts = await Promise.all(Array.from({ length: 8 }, () => fetchText(hub, WEIGHTS)));
    assert.equal([...new Set(texts)], [weights]);
    assert.is(readdirSync(cached(hub, "blobs")).length, 1);
  }));

test("what a killed download left is removed once it is old", () =>
  withHub(model, async (hub) => {
    await fetchText(hub, "chat_template.jinja");
    for (const name of ["old", "live"]) writeFileSync(cached(hub, `blobs/${name}.chatc-incomplete`), "x");
    utimesSync(cached(hub, "blobs/old.chatc-incomplete"), 0, 0);
    await fetchText(hub, WEIGHTS);
    const left = readdirSync(cached(hub, "blobs")).filter((name) => name.includes("."));
    assert.equal(left, ["live.chatc-incomplete"]);
  }));

test("a listing can't name a file outside the cache", () =>
  withHub({ "../outside": "x" }, async (hub) => {
    assert.match(await failureOf(openFiles(hub.id)), /outside the cache/);
  }));

test("a mistyped path is not looked up on the Hub", () =>
  withHub(model, async (hub) => {
    for (const path of ["chat.jinja", "models/a.gguf", "./model", "a/b/c", ""]) {
      assert.is(await failureOf(loadDefinition(path)), `No such file or folder: ${path}`);
    }
    assert.is(hub.requests.length, 0);
  }));

test.run();
