// `loadModel` without the engine's process, for tests of many models that aren't about that process.
import { deserialize, serialize } from "node:v8";
import { NODE_ENGINES } from "../../inference/engine/node-engines.ts";
import { EngineClient } from "../../inference/engine/process/engine-client.ts";
import { serveEngine } from "../../inference/engine/process/serve.ts";
import { loadLocal } from "../../inference/model/load-local.ts";
import { loadDefinition } from "../../sources/definition.ts";
import { openFiles } from "../../sources/open.ts";
import "../support/cache.ts";

/** A message is copied as it is between processes, and arrives in a later turn. */
const deliver = (message, take) => void setImmediate(take, deserialize(serialize(message)));

class InProcessEngine extends EngineClient {
  #serve = serveEngine({
    send: (notice) => deliver(notice, (copy) => this.take(copy)),
    onFault: (error) => this.end(error),
  });

  send(command) {
    deliver(command, this.#serve);
  }

  async kill(reason) {
    this.end(reason);
  }
}

const engines = { ...NODE_ENGINES, start: (onConverted) => new InProcessEngine(onConverted) };

export const loadInProcess = (source, options = {}) =>
  loadLocal(source, { device: "cpu", threads: 1, ...options }, { openFiles, loadDefinition, engines });
