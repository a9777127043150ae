// `chatc dataset` with no process and no thread of its own. Importing this file turns the threads off for the whole test file.
import { addDataset } from "../../cli/dataset.ts";
import { createConverter } from "../../dataset/convert.ts";
import { ConverterPool } from "../../dataset/pool.ts";
import { answer, Caller } from "../../workers/calls.ts";
import { chatcWith } from "../support/in-process.ts";
import { folderWith as spawningFolderWith } from "./support.ts";

/** Copies each call and result, as a thread's port does. */
class LocalThread extends Caller {
  methods = createConverter();

  async send(call) {
    this.receive(structuredClone(await answer(this.methods, structuredClone(call))));
  }
}

Object.assign(ConverterPool.prototype, {
  start() {
    this.thread = new LocalThread();
    return this.setUp(this.thread);
  },
  startOthers() {},
  leastBusy() {
    return this.thread;
  },
});
// Each run that writes a file listens for the end of the process.
process.setMaxListeners(0);

export const chatc = chatcWith(addDataset);

export function folderWith(files = {}) {
  const { cwd } = spawningFolderWith(files);
  return { cwd, run: (args, input?) => chatc(["dataset", "t.jinja", ...args], { cwd, input }) };
}
