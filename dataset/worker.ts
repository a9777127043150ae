// Says when it is ready, then answers each batch in turn. Whatever it throws ends the run.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { convertBatch } from "./convert.ts";
import { loadEncoder } from "./encoder.ts";
import type { Batch, Setup } from "./protocol.ts";

const port = parentPort as MessagePort;
const setup: Setup = workerData;
const encoder = await loadEncoder(setup);

port.on("message", (batch: Batch) => {
  const converted = convertBatch(batch, encoder, setup);
  port.postMessage(converted, [converted.bytes.buffer]);
});
port.postMessage("ready");
