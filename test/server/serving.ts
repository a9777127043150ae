// Servers in the test's own process. Starting one costs more than most tests do, so a file's tests share them.
import { test } from "uvu";
import { startServer } from "../../server/server.ts";

const USUAL = { host: "127.0.0.1", port: 0, maxBodySize: 1e5, maxQueue: 64, clientTimeout: 60 };

/** By their settings. Each reads its list of models again for every request. */
const idleServers = new Map();

async function stop({ close, closed }) {
  close();
  await closed;
}
test.after(() => Promise.all([...idleServers.values()].map(stop)));

const servedOf = (model) => {
  const { tokenizer, contextLength } = model;
  return { name: "tiny", template: tokenizer.template, tokenizer, model, contextLength };
};

/** Runs `body` with the `url` of a server that has `model` for now. The model is disposed afterwards. */
export async function withSharedServer(model, settings, body) {
  const [key, served] = [JSON.stringify(settings), [servedOf(model)]];
  const server = idleServers.get(key) ?? {
    served,
    ...(await startServer({ ...USUAL, ...settings }, async () => served, { onError: console.error })),
  };
  idleServers.delete(key);
  server.served[0] = served[0];
  try {
    await body({ url: server.url });
  } finally {
    await model.dispose();
    if (idleServers.has(key)) await stop(server);
    else idleServers.set(key, server);
  }
}

/** The same with a new server, which `body` may `close`. `log` has the lines of the requests that have ended. */
export async function withOwnServer(model, { onError = console.error, keptBytes, ...settings }, body) {
  const log = [];
  const server = await startServer({ ...USUAL, ...settings }, async () => [servedOf(model)], {
    onError,
    keptBytes,
    onRequest: (line) => log.push(line),
  });
  try {
    await body({ url: server.url, close: server.close, log });
  } finally {
    await stop(server);
  }
}
