import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { getRequestListener } from "@hono/node-server";
import { reasonOf } from "../../sources/disk.ts";
import { GRACE_MS, type HttpEvent, type HttpSettings, type Listening, type Notice } from "../protocol.ts";
import { createApp, type State } from "./app.ts";
import { isLoopback } from "./guards.ts";

const SWEEP_MS = 20;
/** Time for a reply that was cut off to tell its client. */
const FAREWELL_MS = 1000;

const main = parentPort as MessagePort;
const settings = workerData as HttpSettings;
const state: State = { names: undefined, isLoopback: true, isClosing: false };
const server = createServer(getRequestListener(createApp(settings, state, main).fetch));

function refuseToListen(error: NodeJS.ErrnoException): void {
  const remedy = error.code === "EADDRINUSE" ? ". Choose another with --port, or any free one with --port 0." : "";
  const failure = `Cannot listen on ${settings.host}, port ${settings.port}: ${reasonOf(error)}${remedy}`;
  main.postMessage({ failure } satisfies Listening);
}

function close(): void {
  state.isClosing = true;
  // In a worker, this ends only the thread.
  server.close(() => process.exit());
  setInterval(() => server.closeIdleConnections(), SWEEP_MS);
  setTimeout(() => server.closeAllConnections(), GRACE_MS + FAREWELL_MS);
}

main.on("message", (notice: Notice) => {
  if (notice === "close") return close();
  state.names = notice.names;
  main.postMessage({ type: "ready" } satisfies HttpEvent);
});

server.once("error", refuseToListen).listen(settings.port, settings.host, () => {
  // A failed accept, as when file descriptors run out, costs only that client.
  server.off("error", refuseToListen).on("error", (error) => {
    main.postMessage({ type: "error", error: new Error(reasonOf(error)) } satisfies HttpEvent);
  });
  const { address, family, port } = server.address() as AddressInfo;
  state.isLoopback = isLoopback(address);
  const url = `http://${family === "IPv6" ? `[${address}]` : address}:${port}`;
  main.postMessage({ url, isLoopback: state.isLoopback } satisfies Listening);
});
