// The page's side of the worker that runs templates.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Source } from "../../sources/files.ts";
import type { Draft } from "../worker/draft.ts";
import type { WorkerMethods } from "../worker/main.ts";
import { keepTokenizer, keptTokenizer, labelOf, locate } from "./named-sources.ts";
import type { Status } from "./parts.tsx";
import { type Start, type State, templateFields } from "./state.ts";
import type { Store } from "./store.ts";
import { describeProgress, WorkerClient } from "./worker-client.ts";

/** The limits end a runaway much sooner. This is for whatever they miss. */
const PATIENCE_SECONDS = 20;
const TYPING_PAUSE_MS = 60;

type OnDraft = "analyze" | "compare" | "format" | "module";
export type Result<Name extends OnDraft> = Awaited<ReturnType<WorkerMethods[Name]>>;
type Loaded = Awaited<ReturnType<WorkerMethods["load"]>>;
type Target = "template" | "other" | "tokenizer";

interface HeldTokenizer {
  source: Source;
  specialTokens: Record<string, string>;
}

export interface Workbench {
  run<Name extends OnDraft>(name: Name, draft: Draft): Promise<Result<Name>>;
  /** Puts a source's template into an editor, and takes its tokenizer. */
  load(source: Source, into: Target): Promise<void>;
  /** The one that the worker holds. */
  tokenizer: HeldTokenizer | undefined;
  status: Status;
  setStatus(status: Status): void;
}

/** What a source gives the editors. A template brings its own special tokens, even if that is none. */
function changesFrom(
  { templates, specialTokens, request }: Loaded,
  into: Target,
  keepsTokens: boolean,
): Partial<State> {
  if (request !== undefined) return { request };
  const tokens = into === "other" ? { otherTokens: specialTokens } : { specialTokens };
  if (into === "tokenizer" || !Object.keys(templates).length)
    return Object.keys(specialTokens).length && !keepsTokens ? tokens : {};
  const fields = templateFields(templates);
  return { ...(into === "other" ? { other: fields.template } : fields), ...tokens };
}

function nameOf(changes: Partial<State>): string | undefined {
  if ("template" in changes || "other" in changes) return "template";
  if ("request" in changes) return "request";
  return Object.keys(changes).length ? "special tokens" : undefined;
}

export function useWorkbench(store: Store, start: Start, notice: string, onModel: (source: Source) => void): Workbench {
  const current = useRef<{ client: WorkerClient; ready?: Promise<unknown> }>(undefined);
  const held = useRef<HeldTokenizer>(undefined);
  const newestLoad = useRef<Partial<Record<Target, object>>>({});
  const [status, setStatus] = useState<Status>({ text: notice, isError: Boolean(notice) });

  const read = (client: WorkerClient, source: Source, takesTokenizer: boolean): Promise<Loaded> =>
    client.call("load", { source: locate(source, start), hubUrl: start.hubUrl, takesTokenizer });

  /** A worker that takes the place of one that ended is first given its tokenizer. */
  async function worker(): Promise<WorkerClient> {
    if (!current.current || current.current.client.ended) {
      const client = new WorkerClient();
      const ready = held.current && read(client, held.current.source, true).catch(fail);
      current.current = { client, ready };
    }
    const { client, ready } = current.current;
    await ready;
    return client;
  }

  function fail({ message }: Error): void {
    setStatus({ text: message, isError: true });
  }

  async function run<Name extends OnDraft>(name: Name, draft: Draft): Promise<Result<Name>> {
    const running = await worker();
    const timer = setTimeout(
      () => running.stop(`This takes over ${PATIENCE_SECONDS} seconds. Shorten the template or the request.`),
      PATIENCE_SECONDS * 1000,
    );
    return running.call(name as OnDraft, draft).finally(() => clearTimeout(timer)) as Promise<Result<Name>>;
  }

  async function open(source: Source, takesTokenizer: boolean): Promise<Loaded> {
    setStatus({ text: `Loading ${labelOf(source)}…` });
    const client = await worker();
    client.onEvent = (event) => "progress" in event && setStatus({ text: describeProgress(event.progress) });
    const loaded = await read(client, source, takesTokenizer).finally(() => {
      client.onEvent = () => {};
    });
    if (loaded.hasTokenizer) held.current = { source, specialTokens: loaded.specialTokens };
    return loaded;
  }

  async function load(source: Source, into: Target): Promise<void> {
    const [label, basis, turn] = [labelOf(source), store.state, {}];
    newestLoad.current[into] = turn;
    const isOvertaken = (): boolean => newestLoad.current[into] !== turn;
    const loaded = await open(source, into !== "other").catch((error: Error) => void (isOvertaken() || fail(error)));
    if (!loaded) return;
    const { hasTokenizer, hasWeights } = loaded;
    if (hasTokenizer) {
      const tokenizer = held.current;
      const tokenizerKey = source === start.source?.label ? "" : await keepTokenizer(source);
      if (held.current === tokenizer) store.update({ tokenizer: label, tokenizerKey });
    } else if (into === "tokenizer")
      throw new Error(`${label} has no tokenizer. Drop a tokenizer.json or a GGUF file.`);
    if (isOvertaken()) return;
    if (hasWeights && into === "template" && basis.model === store.state.model) onModel(source);

    // Fetching the tokenizer that a link names must not undo the link's own special tokens.
    const keepsTokens =
      into === "tokenizer" && label === basis.tokenizer && Object.keys(basis.specialTokens).length > 0;
    const changes = changesFrom(loaded, into, keepsTokens);
    const [step, given] = [`loading ${label}`, nameOf(changes)];
    const parts = hasTokenizer ? `${given === "template" ? "template and " : ""}tokenizer` : given;
    const done = { text: `Loaded the ${parts} of ${label}.` };
    if (store.replaceUnlessEdited(basis, step, changes)) return setStatus(done);
    function insist(): void {
      store.replace(step, changes);
      setStatus(done);
    }
    setStatus({
      text: `You made edits while ${label} was loading, and they are kept.`,
      action: { label: `Use its ${given}`, run: insist },
    });
  }

  /** Only what this browser was asked to load comes back, and nothing that a link alone names. */
  async function restoreTokenizer(): Promise<void> {
    const { tokenizer: label, tokenizerKey } = store.state;
    const served = label === start.source?.label ? label : undefined;
    const source = tokenizerKey ? await keptTokenizer(tokenizerKey) : served;
    if (!source || held.current) return;
    const { hasTokenizer, hasWeights } = await open(source, true);
    if (hasWeights && store.state.model === label) onModel(source);
    setStatus({ text: hasTokenizer ? `Loaded the tokenizer of ${label}.` : "" });
  }

  useEffect(() => void restoreTokenizer().catch(fail), []);
  return { run, load: (source, into) => load(source, into).catch(fail), tokenizer: held.current, status, setStatus };
}

/**
 * The latest result of a method, with the draft that gave it. It is worked out again when one of `inputs` changes, and
 * only one call is in flight.
 */
export function useLatest<Name extends OnDraft>(
  { run }: Workbench,
  name: Name,
  draft: Draft | undefined,
  inputs: unknown[],
): [result?: Result<Name> | Error, basis?: Draft] {
  const [latest, setLatest] = useState<[(Result<Name> | Error)?, Draft?]>([]);
  const last = useRef<Promise<unknown>>(undefined);
  useEffect(() => {
    let isCurrent = true;
    async function work(): Promise<void> {
      if (!isCurrent) return;
      const outcome = draft && (await run(name, draft).catch((error: Error) => error));
      if (isCurrent) setLatest([outcome, draft]);
    }
    const timer = setTimeout(
      () => {
        last.current = last.current?.then(work) ?? work();
      },
      last.current ? TYPING_PAUSE_MS : 0,
    );
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, inputs);
  return latest;
}
