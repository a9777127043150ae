// The page's side of the worker that runs a model.
import { useRef, useState } from "preact/hooks";
import type { Source } from "../../sources/files.ts";
import type { Start } from "./state.ts";
import { labelOf, type Status } from "./use-workbench.ts";
import { describeProgress, WorkerClient } from "./worker-client.ts";

export interface Model {
  phase: "none" | "loading" | "ready" | "writing";
  status: Status;
  load(source: Source): Promise<void>;
  /** `onText` is given all that is written so far. */
  write(ask: (worker: WorkerClient) => Promise<string>, onText: (text: string) => void): Promise<void>;
  /** Ends the reply, or the loading. */
  stop(): void;
}

export function useModel(start: Start): Model {
  const client = useRef<WorkerClient>(undefined);
  const [phase, setPhase] = useState<Model["phase"]>("none");
  const [status, setStatus] = useState<Status>({ text: "" });

  async function load(named: Source): Promise<void> {
    client.current?.stop("Another model was chosen.");
    const worker = new WorkerClient();
    client.current = worker;
    worker.onEvent = (event) => "progress" in event && setStatus({ text: describeProgress(event.progress) });
    setPhase("loading");
    setStatus({ text: `Loading ${labelOf(named)}…` });
    try {
      const source = named === start.source?.label ? start.source.url : named;
      const place = await worker.call("loadModel", { source, hubUrl: start.hubUrl });
      setStatus({ text: `${labelOf(named)} is ready, on ${place}.` });
      setPhase("ready");
    } catch (error) {
      if (client.current !== worker) return;
      setStatus({ text: (error as Error).message, isError: true });
      setPhase("none");
    }
  }

  const write: Model["write"] = async (ask, onText) => {
    const worker = client.current as WorkerClient;
    let text = "";
    worker.onEvent = (event) => {
      text += "text" in event ? event.text : "";
      onText(text);
    };
    setPhase("writing");
    setStatus({ text: "Writing…" });
    setStatus(
      await ask(worker).then(
        (done) => ({ text: done }),
        (error: Error) => ({ text: error.message, isError: true }),
      ),
    );
    setPhase(worker.ended ? "none" : "ready");
  };

  const stop = (): unknown =>
    phase === "loading"
      ? client.current?.stop("Loading was stopped. Load a model to go on.")
      : client.current?.call("stop");
  return { phase, status, load, write, stop };
}
