// The page's side of the worker that runs a model.
import { useRef, useState } from "preact/hooks";
import type { Source } from "../../sources/files.ts";
import { labelOf, locate } from "./named-sources.ts";
import type { Status } from "./parts.tsx";
import type { Start } from "./state.ts";
import type { Store } from "./store.ts";
import { describeProgress, WorkerClient } from "./worker-client.ts";

type Ask = (worker: WorkerClient) => Promise<string>;

export interface Model {
  phase: "none" | "loading" | "ready" | "writing";
  status: Status;
  /** Without a source, the one that the Model box names. */
  load(source?: Source): Promise<void>;
  /** Puts a source into the Model box, unless that names a model that is running. */
  suggest(source: Source): void;
  /** Writes a reply in place of the state's. `onText` is given all that is written so far. */
  write(ask: Ask, onText: (text: string) => void): Promise<void>;
  /** Adds the state's message to its chat, and then the answer. */
  send(): Promise<void>;
  /** Ends the reply, or the loading. */
  stop(): void;
}

export const roleAt = (index: number): string => (index % 2 ? "assistant" : "user");

export function useModel(store: Store, start: Start): Model {
  const running = useRef<{ worker: WorkerClient; label: string }>(undefined);
  /** The box shows a label, which for picked files is not enough to load them. */
  const inBox = useRef<Source>("");
  const [phase, setPhase] = useState<Model["phase"]>("none");
  const [status, setStatus] = useState<Status>({ text: "" });

  function putInBox(source: Source): void {
    inBox.current = source;
    store.update({ model: labelOf(source) });
  }

  async function load(given?: Source): Promise<void> {
    const typed = store.state.model.trim();
    const source = given ?? (labelOf(inBox.current) === typed ? inBox.current : typed);
    const [worker, label] = [new WorkerClient(), labelOf(source)];
    running.current?.worker.stop("Another model was chosen.");
    running.current = { worker, label };
    putInBox(source);
    worker.onEvent = (event) => "progress" in event && setStatus({ text: describeProgress(event.progress) });
    setPhase("loading");
    setStatus({ text: `Loading ${label}…` });
    try {
      const place = await worker.call("loadModel", { source: locate(source, start), hubUrl: start.hubUrl });
      setStatus({ text: `${label} is ready, on ${place}.` });
      setPhase("ready");
    } catch (error) {
      if (running.current.worker !== worker) return;
      worker.stop("The model didn't load.");
      setStatus({ text: (error as Error).message, isError: true });
      setPhase("none");
    }
  }

  /** The model stops as soon as anything else changes the field that it writes to. */
  async function stream(field: "reply" | "chat", ask: Ask, onText: (text: string) => void): Promise<void> {
    if (!running.current) return;
    const { worker, label } = running.current;
    let [text, written] = ["", store.state[field]];
    worker.onEvent = (event) => {
      if (!("text" in event) || !event.text) return;
      if (store.state[field] !== written) return void worker.call("stop");
      text += event.text;
      onText(text);
      written = store.state[field];
    };
    setPhase("writing");
    setStatus({ text: "Writing…" });
    const outcome = await ask(worker).then(
      (done) => ({ text: `${done} (${label})` }),
      (error: Error) => ({ text: error.message, isError: true }),
    );
    if (running.current.worker !== worker) return;
    setStatus(outcome);
    setPhase(worker.ended ? "none" : "ready");
  }

  function write(ask: Ask, onText: (text: string) => void): Promise<void> {
    let hasBegun = false;
    return stream("reply", ask, (text) => {
      if (hasBegun) onText(text);
      else store.record("generating the reply", () => onText(text));
      hasBegun = true;
    });
  }

  async function send(): Promise<void> {
    const { chat, message } = store.state;
    const asked = [...chat, message];
    const unanswered = [...asked, ""];
    store.update({ chat: unanswered, message: "" });
    await stream(
      "chat",
      (worker) =>
        worker.call(
          "chat",
          asked.map((content, index) => ({ role: roleAt(index), content })),
        ),
      (text) => store.update({ chat: [...asked, text] }),
    );
    // A message that got no answer goes back to its box, to be sent again.
    if (store.state.chat === unanswered && !store.state.message) store.update({ chat, message });
  }

  function suggest(source: Source): void {
    if (!running.current || running.current.worker.ended) putInBox(source);
  }

  function stop(): void {
    if (phase === "loading") running.current?.worker.stop("Loading was stopped. Load a model to go on.");
    else running.current?.worker.call("stop");
  }
  return { phase, status, load, suggest, write, send, stop };
}
