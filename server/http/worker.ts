import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { workerData } from "node:worker_threads";
import { getRequestListener } from "@hono/node-server";
import { reasonOf } from "../../sources/disk.ts";
import { answerParent } from "../../workers/thread.ts";
import { GRACE_MS, type HttpEvent, type HttpMethods, type HttpSettings } from "../protocol.ts";
import { createApp, type State } from "./app.ts";
import { isLoopback } from "./guards.ts";

const SWEEP_MS = 20;
/** Time for a reply that was cut off to tell its client. */
const FAREWELL_MS = 1000;

const main = answerParent<HttpMethods>({ listen, serve, close });
const settings: HttpSettings = workerData;
const state: State = { names: undefined, isLoopback: true, isClosing: false };
const timeoutMs = Math.ceil(settings.clientTimeout * 1000);
// Node refuses late headers. A late body is refused with a reason before Node's own limit, which is for all the rest.
const limits = {
  headersTimeout: timeoutMs,
  requestTimeout: 3 * timeoutMs,
  connectionsCheckingInterval: Math.ceil(timeoutMs / 2),
};
const server = createServer(limits, getRequestListener(createApp(settings, state, main).fetch));
const sockets = new Set<Socket>();
server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));

function refuseToListen(error: NodeJS.ErrnoException): never {
  const remedy = error.code === "EADDRINUSE" ? ". Choose another with --port, or any free one with --port 0." : "";
  throw new Error(`Cannot listen on ${settings.host}, port ${settings.port}: ${reasonOf(error)}${remedy}`);
}

async function listen(): ReturnType<HttpMethods["listen"]> {
  await once(server.listen(settings.port, settings.host), "listening").catch(refuseToListen);
  // A failed accept, as when file descriptors run out, costs only that client.
  server.on("error", (error) =>
    main.postMessage({ type: "error", error: new Error(reasonOf(error)) } satisfies HttpEvent),
  );
  const { address, family, port } = server.address() as AddressInfo;
  state.isLoopback = isLoopback(address);
  return { url: `http://${family === "IPv6" ? `[${address}]` : address}:${port}`, isLoopback: state.isLoopback };
}

function serve(names: string[]): void {
  state.names = names;
}

/** Clients open connections ahead of their requests, and Node doesn't count those as idle. */
function closeIdleConnections(): void {
  server.closeIdleConnections();
  for (const socket of sockets) if (!socket.bytesRead) socket.destroy();
}

function close(): void {
  state.isClosing = true;
  // In a worker, this ends only the thread.
  server.close(() => process.exit());
  setInterval(closeIdleConnections, SWEEP_MS);
  setTimeout(() => server.closeAllConnections(), GRACE_MS + FAREWELL_MS);
}
