// Servers for the endpoint engine to talk to, all on loopback: a real llama-server, and stand-ins for the others.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { until } from "../support/until.ts";

export const KEY = "sesame-1234";

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

export async function llamaServer(gguf, contextLength) {
  const placeholder = createServer();
  const port = await listen(placeholder);
  await once(placeholder.close(), "close");
  const url = `http://127.0.0.1:${port}`;
  const flags = [
    `--host 127.0.0.1 --port ${port} --api-key ${KEY} --ctx-size ${contextLength} --parallel 1 --threads 1`,
    "--cache-type-k f32 --cache-type-v f32 --flash-attn off --fit off --no-warmup",
    // Defaults that must not reach a reply.
    "--repeat-penalty 1.9 --presence-penalty 1 --top-k 2 --mirostat 2 --seed 5",
  ].flatMap((line) => line.split(" "));
  const get = (route) => fetch(url + route, { headers: { authorization: `Bearer ${KEY}` } });
  const killNow = () => child.kill("SIGKILL");
  let child: ChildProcess;
  const server = {
    url,
    slot: async () => (await (await get("/slots")).json())[0],
    async start() {
      child = spawn(process.env.CHATC_LLAMA_SERVER, ["--model", gguf, ...flags], { stdio: "ignore" });
      process.once("exit", killNow);
      await once(child, "spawn");
      await until(async () => {
        if (child.exitCode !== null) throw new Error(`llama-server exited with ${child.exitCode}`);
        return (await get("/health").catch(() => undefined))?.ok;
      }, "llama-server is ready");
    },
    async kill() {
      process.off("exit", killNow);
      if (killNow()) await once(child, "exit");
    },
  };
  await server.start();
  return server;
}

/** Sends events as a stream. With `end` false it is left open. */
export function stream(events, end = true) {
  return (response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of events) response.write(`data: ${JSON.stringify(event)}\n\n`);
    if (end) response.end("data: [DONE]\n\n");
  };
}

export const json =
  (body, status = 200) =>
  (response) =>
    response.writeHead(status).end(JSON.stringify(body));

/** `routes` maps a path to a function of the response and the request's body, and may be changed later. */
export async function standIn(routes) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || "null");
    const seen = { path: request.url, body, key: request.headers.authorization, closed: false };
    requests.push(seen);
    response.on("close", () => Object.assign(seen, { closed: true }));
    (routes[request.url] ?? json({ detail: "Not Found" }, 404))(response, body);
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  async function kill() {
    server.close();
    server.closeAllConnections();
  }
  return { url, routes, requests, kill };
}
