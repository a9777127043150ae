// Busy servers, broken connections and proxies, all on loopback.
import { once } from "node:events";
import { createServer, request as forward, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { commitChanges, download, fetchListing, fetchRange } from "../../sources/hub-client.ts";
import { readSettings } from "../../sources/hub-settings.ts";
import { openFiles } from "../../sources/open.ts";
import { proxyFor } from "../../sources/proxy-settings.ts";
import { failureOf, StandInHub, withHub } from "../support/hub.ts";

const WEIGHTS = "model.onnx";
const weights = Array.from({ length: 50_000 }, (_, index) => index).join();
const model = { [WEIGHTS]: weights, "config.json": "{}" };

type Answer = (response: ServerResponse) => void;
const status =
  (code: number, headers = {}): Answer =>
  (response) =>
    response.writeHead(code, headers).end();
const drop: Answer = (response) => response.destroy();
const silence: Answer = () => {};
/** Sends a thousand more bytes, and no more. */
const falter =
  (then: Answer): Answer =>
  (response) => {
    const start = Number(/\d+/.exec(response.req.headers.range ?? "0"));
    response.writeHead(start ? 206 : 200, { "content-length": weights.length - start });
    response.write(weights.slice(start, start + 1000), () => setTimeout(then, 20, response));
  };

const impatient = async () => ({ ...(await readSettings("read")), retryWaitMs: 1 });
const ranges = (hub: StandInHub) =>
  hub.requests.filter(({ url }) => url?.includes(WEIGHTS)).map(({ headers }) => headers.range?.split("-")[0]);

async function fetchWeights(hub: StandInHub, ...answers: Answer[]): Promise<string> {
  hub.requests.length = 0;
  for (const answer of answers) hub.mishaps.push([WEIGHTS, answer]);
  const settings = await impatient();
  const { commit, files } = await fetchListing(hub.id, "main", settings);
  return text(download(hub.id, commit, files[0], settings));
}

/** Runs `body` with `http_proxy` set to a proxy that forwards to `hubs` alone, and refuses tunnels. */
async function withProxy(hubs: StandInHub[], body: (seen: IncomingMessage[]) => Promise<void>): Promise<void> {
  const seen: IncomingMessage[] = [];
  const proxy = createServer((request, response) => {
    const { url = "", method, headers } = request;
    seen.push(request);
    if (!hubs.some(({ env }) => url.startsWith(`${env.HF_ENDPOINT}/`))) return status(403)(response);
    const onward = forward(url, { method, headers, agent: false }, (answer) => {
      answer.on("error", () => drop(response)).pipe(response.writeHead(answer.statusCode as number, answer.headers));
    });
    request.pipe(onward.on("error", () => drop(response)));
  });
  proxy.on("connect", (request, socket) => {
    seen.push(request);
    socket.end("HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  process.env.http_proxy = `user:secret@127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  await body(seen).finally(() => proxy.close().closeAllConnections());
}

test("a mirror that lists a branch but not its commit serves the files", () =>
  withHub(model, async (hub) => {
    hub.mishaps.push([`/tree/${hub.commit}`, status(404)]);
    assert.is(await fetchWeights(hub), weights);
    assert.equal(hub.mishaps, []);
  }));

for (const isProxied of [false, true]) {
  const check = (name: string, body: (hub: StandInHub) => Promise<void>) =>
    test(`${name}${isProxied ? ", through a proxy" : ""}`, () =>
      withHub(model, (hub) => (isProxied ? withProxy([hub], () => body(hub)) : body(hub))));

  check("a busy Hub and a dropped connection are tried again", async (hub) => {
    hub.mishaps.push(["/revision/", status(502)], ["/revision/", drop], ["/tree/", status(429)]);
    assert.is(await fetchWeights(hub, status(500), status(503), status(408), status(429), drop), weights);
    assert.is(hub.mishaps.length, 0);
    hub.mishaps.push([WEIGHTS, status(504)]);
    const settings = await impatient();
    const { commit, files } = await fetchListing(hub.id, "main", settings);
    assert.is(Buffer.from(await fetchRange(hub.id, commit, files[0], [2, 5], settings)).toString(), "1,2");
  });

  check("a download goes on where it broke off, however often", async (hub) => {
    assert.is(await fetchWeights(hub, ...Array(7).fill(falter(drop))), weights);
    assert.equal(ranges(hub), [undefined, ...[1, 2, 3, 4, 5, 6, 7].map((count) => `bytes=${count}000`)]);
    hub.fault = "no ranges";
    assert.is(await fetchWeights(hub, falter(drop)), weights);
  });

  check("a stalled download is resumed, and ends if it stays so", async (hub) => {
    process.env.HF_HUB_DOWNLOAD_TIMEOUT = "0.5";
    assert.is(await fetchWeights(hub, falter(silence)), weights);
    assert.equal(ranges(hub), [undefined, "bytes=1000"]);
    process.env.HF_HUB_DOWNLOAD_TIMEOUT = "0.05";
    assert.match(
      await failureOf(fetchWeights(hub, ...Array(6).fill(silence))),
      /0.05 seconds \(HF_HUB_DOWNLOAD_TIMEOUT/,
    );
  });

  check("a refusal is not tried again, and a failure only five times", async (hub) => {
    const gated = status(403, { "x-error-message": "Access is restricted" });
    assert.is(await failureOf(fetchWeights(hub, gated)), "status 403, Access is restricted");
    assert.match(await failureOf(fetchWeights(hub, ...Array(7).fill(status(503)))), /status 503/);
    assert.is(hub.mishaps.length, 1);
  });
}

test("the wait that a server asks for is kept, unless it is very long", () =>
  withHub(model, async (hub) => {
    const start = performance.now();
    assert.is(await fetchWeights(hub, status(429, { ratelimit: '"resolvers";r=0;t=1' })), weights);
    assert.ok(performance.now() - start > 990);
    assert.match(await failureOf(fetchWeights(hub, status(503, { "retry-after": "3600" }))), /wait of 3600 seconds/);
  }));

test("plain HTTP finishes what Xet began", () =>
  withHub(model, async (hub) => {
    process.env.HF_HUB_DISABLE_XET = "";
    assert.is(await fetchWeights(hub, status(500)), weights);
    hub.fault = "cut";
    assert.is(await fetchWeights(hub), weights);
    assert.match(ranges(hub).at(-1) ?? "", /^bytes=[1-9]/);
  }));

test("a file that the cache lacks is fetched although the first listing failed", () =>
  withHub(model, async (hub) => {
    await (await openFiles(hub.id)).read("config.json");
    hub.mishaps.push(["/revision/", status(503)]);
    assert.is((await (await openFiles(hub.id)).read(WEIGHTS)).length, weights.length);
  }));

test("each address of a redirect has its own route, and only the Hub gets the token", () =>
  withHub(model, async (hub) => {
    const store = new StandInHub(model);
    await store.start();
    const redirect: Answer = (response) =>
      status(302, { location: store.env.HF_ENDPOINT + response.req.url })(response);
    hub.token = process.env.HF_TOKEN = "hf_token";
    await withProxy([hub, store], async (seen) => {
      for (const exempt of [store, hub]) {
        seen.length = 0;
        process.env.no_proxy = new URL(exempt.env.HF_ENDPOINT).host;
        assert.is(await fetchWeights(hub, redirect), weights);
        const origins = new Set(seen.map(({ url }) => new URL(url ?? "").origin));
        assert.equal([...origins], [(exempt === hub ? store : hub).env.HF_ENDPOINT]);
        assert.is(seen[0].headers["proxy-authorization"], `Basic ${btoa("user:secret")}`);
        assert.is(store.requests.at(-1)?.headers.authorization, undefined);
      }
      assert.is(store.requests[0].headers["proxy-authorization"], undefined);
    }).finally(() => store.stop());
  }));

test("a commit goes through the proxy, and HTTPS asks it for a tunnel", () =>
  withHub({ ...model }, (hub) =>
    withProxy([hub], async (seen) => {
      const changes = { title: "Add", parent: hub.commit, writes: new Map([["a.txt", "é"]]), removals: [] };
      await commitChanges(hub.id, changes, await impatient());
      assert.equal([hub.files["a.txt"], seen.at(-1)?.method], ["é", "POST"]);
      process.env.https_proxy = process.env.http_proxy;
      process.env.HF_ENDPOINT = hub.env.HF_ENDPOINT.replace("http", "https");
      assert.match(await failureOf(openFiles(hub.id)), /could not be used.*status 407/);
      assert.equal([seen.at(-1)?.method, seen.at(-1)?.url], ["CONNECT", new URL(hub.env.HF_ENDPOINT).host]);
    }),
  ));

test("the variables choose a proxy as httpx does", () =>
  withHub({}, async () => {
    Object.assign(process.env, { all_proxy: "all:1", https_proxy: "https://secure:2" });
    process.env.no_proxy = "a.test, .b.test,c.test:8080,::1";
    const routes = {
      "https://x.test": "https://secure:2/",
      "http://x.test": "http://all:1/",
      "http://a.test": undefined,
      "http://in.a.test": undefined,
      "http://aa.test": "http://all:1/",
      "http://b.test": "http://all:1/",
      "http://in.b.test": undefined,
      "http://c.test": "http://all:1/",
      "http://c.test:8080": undefined,
      "http://[::1]:3": undefined,
    };
    for (const [url, proxy] of Object.entries(routes)) assert.is(proxyFor(new URL(url))?.href, proxy, url);
    process.env.all_proxy = "socks5://user:secret@all:1";
    assert.throws(() => proxyFor(new URL("http://x.test")), /^ALL_PROXY must be the address of an http[^@]+$/);
    process.env.no_proxy = "*";
    assert.is(proxyFor(new URL("http://x.test")), undefined);
  }));

test.run();
