import { partGraphPath } from "../../../sources/browser/blob-files.ts";
import { converted } from "../../onnx/data-file.browser.ts";
import { readWhole } from "../../weights/stored-file.ts";
import { defaultThreads } from "../machine.ts";
import { InferenceSession, loadOnnxRuntime } from "./onnxruntime.browser.ts";
import type * as InNode from "./session.ts";
import { sessionOptions } from "./session-options.ts";
import type { Feeds } from "./tensors.ts";

export const createSession: typeof InNode.createSession = async (graph, { dataFolder, ...settings }) => {
  await loadOnnxRuntime(settings.device === "webgpu", crossOriginIsolated ? (settings.threads ?? defaultThreads()) : 1);
  const isExport = typeof graph === "string";
  const data = isExport ? Object.entries(partGraphPath(graph)[1]) : dataFolder ? [...converted] : [];
  const session = await InferenceSession.create(isExport ? await readWhole(graph) : graph, {
    ...sessionOptions(settings),
    externalData: data.map(([path, data]) => ({ path, data })),
  });
  // Node's binding passes over a feed that the graph doesn't take, and the runners count on that.
  const run = session.run.bind(session) as (feeds: Feeds, ...rest: unknown[]) => ReturnType<typeof session.run>;
  session.run = (feeds: Feeds, ...rest: unknown[]) =>
    run(Object.fromEntries(session.inputNames.map((name) => [name, feeds[name]])), ...rest);
  return session;
};
