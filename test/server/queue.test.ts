import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { compile } from "../../chat/index.ts";
import { until } from "../support/until.ts";
import { ask, post, SLOW, withServer } from "./support.ts";

const script = (prompt) => (prompt.includes("long") ? SLOW : "Yes");

async function socketTo(url) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
  await once(socket, "connect");
  return socket;
}

function rawRequest(route, fields) {
  const body = JSON.stringify(fields);
  return `POST ${route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
}

const answersWith = (status, url) => until(async () => (await post(url, ask("Hi"))).status === status);

test("a full queue refuses, and a client that leaves stops its reply and frees its place", () =>
  withServer(
    script,
    async ({ chat, url, seen }) => {
      for (const stream of [false, true]) {
        const leave = new AbortController();
        const reply = post(chat, { ...ask("long"), stream }, { signal: leave.signal }).catch(() => {});
        await until(() => seen.running === 1);
        for (const route of ["chat/completions", "responses", "completions"])
          assert.is((await post(`${url}/v1/${route}`, {})).status, 429);
        assert.is((await post(`${url}/tokenize`, ask("Hi"))).status, 200);
        leave.abort();
        await reply;
        await until(() => seen.running === 0);
      }
    },
    { maxQueue: 1 },
  ));

test("each choice has a place in the queue", () =>
  withServer(
    script,
    async ({ chat, seen }) => {
      const statusOf = async (n) => (await post(chat, { ...ask("Hi"), n })).status;
      const leave = new AbortController();
      const reply = post(chat, { ...ask("long"), n: 3 }, { signal: leave.signal }).catch(() => {});
      await until(() => seen.running === 3);
      assert.equal([await statusOf(2), await statusOf(1), await statusOf(5)], [429, 200, 400]);
      leave.abort();
      await reply;
      await until(async () => seen.running === 0 && (await statusOf(4)) === 200);
    },
    { maxQueue: 4 },
  ));

test("requests that share a connection free their places when it closes", () =>
  withServer(
    script,
    async ({ chat, url, seen }) => {
      const socket = await socketTo(url);
      socket.write(rawRequest("/v1/chat/completions", ask("long")).repeat(2));
      await until(() => seen.running === 2);
      socket.destroy();
      await until(async () => seen.running === 0 && (await post(chat, { ...ask("Hi"), n: 2 })).status === 200);
    },
    { maxQueue: 2 },
  ));

test("a client that has yet to send its body holds a place", () =>
  withServer(
    script,
    async ({ chat, url }) => {
      const socket = await socketTo(url);
      socket.write(rawRequest("/v1/chat/completions", {}).replace("\r\n\r\n{}", "\r\nExpect: 100-continue\r\n\r\n"));
      await once(socket, "data");
      assert.is((await post(chat, ask("Hi"))).status, 429);
      socket.destroy();
      await answersWith(200, chat);
    },
    { maxQueue: 1 },
  ));

test("a connection that has sent nothing doesn't hold up closing, and one in mid-request does", () =>
  withServer(
    script,
    async ({ chat, url, close }) => {
      const [sending, silent] = [await socketTo(url), await socketTo(url)];
      const request = rawRequest("/v1/chat/completions", ask("Hi"));
      sending.write(request.slice(0, 40));
      await answersWith(200, chat);
      close();
      await text(silent);
      sending.write(request.slice(40));
      assert.match(await text(sending), /^HTTP\/1.1 503/);
    },
    { isOwn: true },
  ));

test("late headers and a late body are timed out, but a slow reply is not", () =>
  withServer(
    () => "slow!",
    async ({ chat, url }) => {
      const request = rawRequest("/v1/chat/completions", ask("Hi"));
      const [headers, body] = await Promise.all(
        [request.slice(0, 40), request.slice(0, -1)].map(async (start) => {
          const socket = await socketTo(url);
          socket.write(start);
          return text(socket);
        }),
      );
      assert.match(headers, /^HTTP\/1.1 408/);
      assert.match(body, /^HTTP\/1.1 408.*--client-timeout/s);
      assert.is((await post(chat, ask("Hi"))).choices[0].message.content, "slow!");
    },
    { maxQueue: 1, clientTimeout: 0.5 },
  ));

/** Its prompts are more than the system's buffers hold. */
const HUGE = compile("{{ messages[0].content }}{{ 'x' * (size or 0) }}");

async function stalledReader(url) {
  const socket = await socketTo(url);
  socket.write(rawRequest("/apply-template", { ...ask("Hi"), size: 2e7 }));
  await once(socket, "readable");
  assert.match(`${socket.read(12)}`, "200");
  return socket;
}

test("a client that doesn't read holds its place, until it is timed out", async () => {
  await withServer(
    script,
    async ({ url }) => {
      const socket = await stalledReader(url);
      assert.is((await post(`${url}/apply-template`, ask("Hi"))).status, 429);
      socket.destroy();
    },
    { maxQueue: 1, template: HUGE },
  );
  await withServer(
    script,
    async ({ url }) => {
      const socket = await stalledReader(url);
      await answersWith(200, `${url}/apply-template`);
      socket.destroy();
    },
    { maxQueue: 1, template: HUGE, clientTimeout: 0.5 },
  );
});

test.run();
