// One caller learns nothing of another's prompt from the caches.
import { test } from "uvu";
import * as assert from "uvu/assert";
import { startServer } from "../../server/server.ts";
import { openServed } from "../../server/sources.ts";
import { ask, post, THINKING, TINY, withServer } from "./support.ts";

const bearer = (key) => ({ authorization: `Bearer ${key}` });

test("a secret can be guessed from cached_tokens only with its owner's credentials and salt", async () => {
  const settings = { host: "127.0.0.1", port: 0, maxBodySize: 1e5, maxQueue: 64, clientTimeout: 60 };
  const load = async () => [await openServed("tiny", TINY, { weights: true, device: "cpu" })];
  const { url, close, closed } = await startServer(settings, load, { onError: console.error });
  const [SECRET, DIGITS] = [
    [43, 41, 44],
    [40, 41, 42, 43, 44],
  ];
  const start = Array.from({ length: 40 }, (_, index) => 50 + index);
  async function cached(ids, { headers, cache_salt }) {
    const body = { prompt: [...start, ...ids, 9], max_tokens: 1, cache_salt };
    return (await post(`${url}/v1/completions`, body, { headers })).usage.prompt_tokens_details.cached_tokens;
  }
  /** Takes each digit that is already cached when it is first tried. */
  async function guess(owner, guesser) {
    start[0]++;
    const found = [];
    for (const _ of SECRET) {
      for (const digit of DIGITS) {
        // A guess may take the place of what it has hit, so the owner keeps on asking.
        await cached(SECRET, owner);
        if ((await cached([...found, digit], guesser)) <= start.length + found.length) continue;
        found.push(digit);
        break;
      }
      if (!found.length) break;
    }
    return found;
  }
  try {
    const owner = { headers: bearer("alice"), cache_salt: "s" };
    assert.equal(await guess(owner, owner), SECRET);
    for (const other of [{}, { headers: bearer("alice") }, { headers: bearer("eve"), cache_salt: "s" }])
      assert.equal(await guess(owner, other), []);
    assert.equal(await guess({}, owner), []);
  } finally {
    close();
    await closed;
  }
});

test("every route gives each pair of credentials and salt a salt of its own, which shows neither", () =>
  withServer(
    () => "Yes",
    async ({ url, chat, seen }) => {
      const routes = { "chat/completions": ask("Hi"), completions: { prompt: "Hi" }, responses: { input: "Hi" } };
      async function saltOf([headers, cache_salt]) {
        for (const [route, body] of Object.entries(routes))
          assert.is((await post(`${url}/v1/${route}`, { ...body, cache_salt }, { headers })).status, 200);
        const salts = new Set(seen.jobs.splice(0).map(({ cacheSalt }) => cacheSalt));
        assert.is(salts.size, 1);
        return [...salts][0];
      }
      const alice = await saltOf([bearer("alice")]);
      assert.match(alice, /^[0-9a-f]{64}$/);
      for (const same of [{ authorization: "bearer  alice" }, { "x-api-key": "alice" }, { "api-key": "alice" }])
        assert.is(await saltOf([same]), alice);
      const others = [
        [{}],
        [{}, "alice"],
        [{}, alice],
        [bearer("alice"), "bob"],
        [bearer("alic"), "ebob"],
        [bearer("alicebob")],
        [{ authorization: "Basic alice" }],
        [{ ...bearer("alice"), "x-api-key": "bob" }],
        [{ ...bearer("alice"), "api-key": "carol" }],
      ];
      const salts = new Set([alice]);
      for (const other of others) salts.add(await saltOf(other));
      assert.is(salts.size, others.length + 1);
      for (const cache_salt of ["", 7, "x".repeat(1025)]) {
        for (const route of [chat, `${url}/tokenize`])
          assert.is((await post(route, { ...ask("Hi"), cache_salt })).error.param, "cache_salt");
      }
      assert.is((await post(chat, { ...ask("Hi"), chat_template_kwargs: { cache_salt: alice } })).status, 400);
    },
  ));

test("every route tokenizes again what only another caller has sent", () =>
  withServer(
    () => "",
    async ({ url, tokenizer: { vocabulary } }) => {
      const appendIds = vocabulary.appendIds.bind(vocabulary);
      let misses = 0;
      vocabulary.appendIds = (text, ...rest) => {
        if (text.includes("secret")) misses++;
        appendIds(text, ...rest);
      };
      // A short stretch is not remembered whole.
      const secret = (number) => `secret ${number} `.repeat(20);
      const requests = [
        ["tokenize", { prompt: secret(1) }],
        ["tokenize", ask(secret(2))],
        ["v1/completions", { prompt: secret(3) }],
        ["v1/chat/completions", ask(secret(4))],
        ["v1/responses", { input: secret(5) }],
      ];
      for (const [route, body] of requests) {
        const counts = [];
        for (const [key, cache_salt] of [["alice"], ["alice"], ["eve"], ["eve", "s"], ["alice"]]) {
          misses = 0;
          await post(`${url}/${route}`, { ...body, cache_salt }, { headers: bearer(key) });
          counts.push(misses);
        }
        assert.equal(counts, [1, 0, 1, 1, 0], route);
      }
    },
  ));

test("counting a response's reasoning leaves it in its caller's caches alone", () =>
  withServer(
    () => "<think>Hm</think>Yes",
    async ({ url, tokenizer: { vocabulary } }) => {
      const appendIds = vocabulary.appendIds.bind(vocabulary);
      const owners = [];
      vocabulary.appendIds = (text, ...rest) => {
        if (text === "Hm") owners.push(vocabulary.words.owner);
        appendIds(text, ...rest);
      };
      for (const key of ["alice", "eve"]) await post(`${url}/v1/responses`, { input: "?" }, { headers: bearer(key) });
      assert.equal(owners.filter(Boolean), [1, 2]);
    },
    { template: THINKING },
  ));

test.run();
