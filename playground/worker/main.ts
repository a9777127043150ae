// Templates may be a stranger's, so the page runs none itself. It starts this twice: once for them, and once for a model.
import { diff } from "../../authoring/diff/diff.ts";
import { format } from "../../authoring/format/format.ts";
import type { Progress } from "../../sources/files.ts";
import { answer } from "../../workers/calls.ts";
import { compare, Workbench } from "./analysis.ts";
import { type Draft, definitionOf } from "./draft.ts";
import { ModelHost } from "./model-host.ts";
import { moduleFor } from "./module.ts";
import { loadSource, type SourceRequest } from "./sources.ts";

/** What a call says before it returns. */
export type WorkerEvent = { progress: Progress } | { text: string };

const tell = (event: WorkerEvent): void => postMessage({ event });
const onProgress = (progress: Progress): void => tell({ progress });
const workbench = new Workbench();
const host = new ModelHost((text) => tell({ text }));

const methods = {
  async load({ takesTokenizer, ...request }: SourceRequest & { takesTokenizer: boolean }) {
    const { parts, ...loaded } = await loadSource(request, takesTokenizer, onProgress);
    if (parts) workbench.useTokenizer(parts);
    return { ...loaded, hasTokenizer: Boolean(parts) };
  },
  analyze: (draft: Draft) => workbench.analyze(draft),
  compare: (draft: Draft) => ({ ...compare(draft), ...diff(definitionOf(draft), definitionOf(draft, "other")) }),
  format: (draft: Draft) => format(definitionOf(draft), definitionOf(draft).sources[0]),
  module: (draft: Draft) => moduleFor(definitionOf(draft)),
  loadModel: (request: SourceRequest) => host.load(request, onProgress),
  chat: host.chat.bind(host),
  complete: host.complete.bind(host),
  stop: () => host.stop(),
};
export type WorkerMethods = typeof methods;

addEventListener("message", async ({ data }) => postMessage(await answer(methods, data)));
