// The worker that runs a model.

import { nextTurn } from "../../workers/next-turn.ts";
import { serveEngine } from "../engine/process/serve.ts";
import { converted } from "../onnx/data-file.browser.ts";
import { holdFiles } from "../weights/stored-file.browser.ts";

const take = serveEngine({
  send: (notice) => postMessage(notice),
  onFault: (error) => reportError(error),
  pause: nextTurn,
  async withWeights({ weights }, open) {
    if ("weightFiles" in weights) await holdFiles(weights.weightFiles.concat(weights.adapter?.file ?? []));
    return open().finally(() => converted.clear());
  },
});
addEventListener("message", ({ data }) => take(data));
