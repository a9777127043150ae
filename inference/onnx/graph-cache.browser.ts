// A worker converts one model, and keeps the result in memory only until ONNX Runtime has taken it.
import { converted } from "./data-file.browser.ts";
import type * as OnDisk from "./graph-cache.ts";

const FOLDER = "memory";

export const cachedFolder: typeof OnDisk.cachedFolder = (_, fill) => {
  if (!converted.size) fill(FOLDER);
  return FOLDER;
};
