// The page's side of the worker that runs templates.
import { get, set } from "idb-keyval";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Source } from "../../sources/files.ts";
import type { Draft } from "../worker/draft.ts";
import type { WorkerMethods } from "../worker/main.ts";
import type { Start, State, Update } from "./state.ts";
import { describeProgress, WorkerClient } from "./worker-client.ts";

/** The limits end a runaway much sooner. This is for whatever they miss. */
const PATIENCE_SECONDS = 20;
const TYPING_PAUSE_MS = 60;

type OnDraft = "analyze" | "compare" | "format" | "module";
export type Result<Name extends OnDraft> = Awaited<ReturnType<WorkerMethods[Name]>>;

export interface Status {
  text: string;
  isError?: boolean;
}

export interface Workbench {
  run<Name extends OnDraft>(name: Name, draft: Draft): Promise<Result<Name>>;
  /** Puts a source's template into an editor, and takes its tokenizer. */
  load(source: Source, into: "template" | "other" | "tokenizer"): Promise<void>;
  /** The name of the tokenizer that the worker holds. */
  tokenizer: string;
  status: Status;
  setStatus(status: Status): void;
}

export const labelOf = (source: Source): string =>
  typeof source === "string"
    ? source
    : Array.from(source, ({ name }) => name)
        .slice(0, 3)
        .join(", ");

export function useWorkbench(initial: State, start: Start, update: Update, notice: string): Workbench {
  const client = useRef<WorkerClient>(undefined);
  const [tokenizer, setTokenizer] = useState("");
  const [status, setStatus] = useState<Status>({ text: notice, isError: Boolean(notice) });

  function worker(): WorkerClient {
    if (client.current && !client.current.ended) return client.current;
    setTokenizer("");
    client.current = new WorkerClient();
    client.current.onEvent = (event) => "progress" in event && setStatus({ text: describeProgress(event.progress) });
    return client.current;
  }

  function run<Name extends OnDraft>(name: Name, draft: Draft): Promise<Result<Name>> {
    const running = worker();
    const timer = setTimeout(
      () => running.stop(`This takes over ${PATIENCE_SECONDS} seconds. Shorten the template or the request.`),
      PATIENCE_SECONDS * 1000,
    );
    return running.call(name as OnDraft, draft).finally(() => clearTimeout(timer)) as Promise<Result<Name>>;
  }

  async function load(named: Source, into: "template" | "other" | "tokenizer"): Promise<void> {
    const label = labelOf(named);
    const source = named === start.source?.label ? start.source.url : named;
    setStatus({ text: `Loading ${label}…` });
    try {
      const loaded = await worker().call("load", { source, hubUrl: start.hubUrl, takesTokenizer: into !== "other" });
      const { templates, specialTokens, hasTokenizer } = loaded;
      const template = into === "tokenizer" ? undefined : (templates.default ?? Object.values(templates)[0]);
      if (into === "other") update({ other: template });
      else if (template !== undefined) update({ template, named: Object.keys(templates).length > 1 ? templates : {} });
      if (into === "template" && Object.keys(specialTokens).length) update({ specialTokens });
      if (hasTokenizer) {
        update({ tokenizer: label });
        setTokenizer(label);
        // So that a reload can bring back what this browser was asked to load, and nothing that only a link names.
        await set("tokenizer", named).catch(() => {});
      }
      const parts = [template !== undefined && "template", hasTokenizer && "tokenizer"].filter(Boolean).join(" and ");
      setStatus(
        parts
          ? { text: `Loaded the ${parts} of ${label}.` }
          : { text: `${label} has no tokenizer. Drop its tokenizer.json here.`, isError: true },
      );
    } catch (error) {
      setStatus({ text: (error as Error).message, isError: true });
    }
  }

  useEffect(() => {
    if (!initial.tokenizer) return;
    if (initial.tokenizer === start.source?.label) load(initial.tokenizer, "tokenizer");
    else
      get<Source>("tokenizer").then(
        (kept) => (kept && labelOf(kept) === initial.tokenizer ? load(kept, "tokenizer") : undefined),
        () => {},
      );
  }, []);
  return { run, load, tokenizer, status, setStatus };
}

/** The latest result of a method, worked out again when one of `inputs` changes. Only one call is in flight. */
export function useLatest<Name extends OnDraft>(
  { run }: Workbench,
  name: Name,
  draft: Draft | undefined,
  inputs: unknown[],
): Result<Name> | Error | undefined {
  const [result, setResult] = useState<Result<Name> | Error>();
  const last = useRef<Promise<unknown>>(Promise.resolve());
  useEffect(() => {
    let isCurrent = true;
    const timer = setTimeout(() => {
      last.current = last.current.then(async () => {
        if (!isCurrent) return;
        const outcome = draft && (await run(name, draft).catch((error: Error) => error));
        if (isCurrent) setResult(outcome);
      });
    }, TYPING_PAUSE_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, inputs);
  return result;
}
