import type { JSX } from "preact";
import { useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";
import { ChatView } from "./chat-view.tsx";
import { CodeView } from "./code-view.tsx";
import { CompareView } from "./compare-view.tsx";
import { Inputs } from "./inputs.tsx";
import { linkTo } from "./link.ts";
import { Hint, StatusLine } from "./parts.tsx";
import { PromptView } from "./prompt-view.tsx";
import { ReplyView } from "./reply-view.tsx";
import { SourceForm } from "./source-form.tsx";
import { UnsetNote } from "./special-tokens.tsx";
import type { Start, State } from "./state.ts";
import { Store } from "./store.ts";
import { Tabs } from "./tabs.tsx";
import { TokensView } from "./tokens-view.tsx";
import { useModel } from "./use-model.ts";
import { useLatest, useWorkbench } from "./use-workbench.ts";

const OUTPUTS = { Prompt: PromptView, Tokens: TokensView, JavaScript: CodeView, Reply: ReplyView };

const WELCOME = "Edit below, or drop a template or a model's files.";

/** Browsers refuse to change an address hundreds of times in a few seconds. */
const SAVING_PAUSE_MS = 150;

/**
 * Keeps the address in step with the state, and gives the function that does so at once. The address that the page was
 * opened at stays until the first change, even if it is damaged.
 */
function useAddress(store: Store, onError: (error: Error) => void): () => boolean {
  const [savedAt, opened] = [useRef(0), useRef(store.state)];
  function save(): boolean {
    savedAt.current = Date.now();
    try {
      history.replaceState(null, "", linkTo(store.state));
      return true;
    } catch (error) {
      onError(error as Error);
      return false;
    }
  }
  useLayoutEffect(() => {
    if (store.state === opened.current) return;
    const timer = setTimeout(save, Math.max(savedAt.current + SAVING_PAUSE_MS - Date.now(), 0));
    return () => clearTimeout(timer);
  }, [store.state]);
  return save;
}

function useDrop(onDrop: (files: File[], into: "template" | "other") => void): void {
  useLayoutEffect(() => {
    const listening = new AbortController();
    function take(event: DragEvent): void {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      // An editor would paste the file's text where it fell.
      event.stopPropagation();
      const into = (event.target as Element).closest?.(".second") ? "other" : "template";
      if (event.type === "drop") onDrop(Array.from(event.dataTransfer.files), into);
    }
    for (const type of ["dragover", "drop"] as const)
      addEventListener(type, take, { capture: true, signal: listening.signal });
    return () => listening.abort();
  }, []);
}

function UndoButtons({ store, onDone }: { store: Store; onDone(text: string): void }): JSX.Element {
  const buttons = [
    { label: "Undo", done: "Undid", step: store.done.at(-1), act: () => store.undo() },
    { label: "Redo", done: "Redid", step: store.undone.at(-1), act: () => store.redo() },
  ];
  return (
    <>
      {buttons.map(({ label, done, step, act }) => (
        <button
          key={label}
          type="button"
          disabled={!step}
          title={step ? `${label} ${step.name}` : "For whatever replaces your text: a load, a sample, Format or Clear"}
          onClick={() => {
            act();
            onDone(`${done} ${step?.name}.`);
          }}
        >
          {label}
        </button>
      ))}
    </>
  );
}

export function App({ initial, start, notice }: { initial: State; start: Start; notice: string }): JSX.Element {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const [store] = useState(() => new Store(initial, redraw));
  const [line, setLine] = useState<number>();
  const model = useModel(store, start);
  const workbench = useWorkbench(store, start, notice, model.suggest);
  const { state, update } = store;
  const { template, request, reply, specialTokens, adapts, tab } = state;
  const { status, setStatus, tokenizer } = workbench;
  const inputs = [template, request, reply, specialTokens, adapts, tokenizer];
  const [outcome, basis] = useLatest(workbench, "analyze", state, inputs);
  const hasFailed = outcome instanceof Error;
  const analysis = hasFailed ? { findings: [], variables: [], fault: { message: outcome.message } } : outcome;
  const checked = basis?.template !== template ? "running" : hasFailed ? "failed" : "done";
  const saveAddress = useAddress(store, ({ message }) => setStatus({ text: message, isError: true }));
  useDrop(workbench.load);

  async function format(): Promise<void> {
    const given = store.state;
    try {
      const isTaken = store.replaceUnlessEdited(given, "Format", { template: await workbench.run("format", given) });
      setStatus(
        isTaken
          ? { text: "The template is formatted.", template: store.state.template }
          : { text: "You typed while Format ran, so the template is as you left it. Press Format again." },
      );
    } catch (error) {
      setStatus({ text: (error as Error).message, isError: true, template: given.template });
    }
  }

  async function copyLink(): Promise<void> {
    if (!saveAddress()) return;
    const isCopied = await navigator.clipboard?.writeText(location.href).then(
      () => true,
      () => false,
    );
    const holds = "It holds the templates, their special tokens, the request, the reply and the chat.";
    setStatus({ text: `${isCopied ? "The link is copied" : "Copy the link from the address bar"}. ${holds}` });
  }

  function view(): JSX.Element {
    if (tab === "Chat") return <ChatView {...{ store, model }} />;
    if (tab === "Compare") return <CompareView {...{ store, workbench }} />;
    if (!analysis) return <Hint>Compiling…</Hint>;
    const Output = OUTPUTS[tab];
    return <Output {...{ analysis, state, update, workbench, model }} onPoint={setLine} />;
  }

  const isStatusShown = status.text && (status.template ?? template) === template;
  const variables = analysis?.variables ?? [];
  return (
    <>
      <header>
        <h1>
          chatc <span>playground</span>
        </h1>
        <SourceForm name="source" onLoad={(source) => workbench.load(source, "template")} />
        <button type="button" onClick={copyLink}>
          Copy link
        </button>
      </header>
      <div class="status-bar">
        <StatusLine {...(isStatusShown ? status : { text: WELCOME })} />
        <UndoButtons store={store} onDone={(text) => setStatus({ text })} />
      </div>
      <main>
        <Inputs {...{ store, analysis, line }} checked={checked} onPoint={setLine} onFormat={format} />
        <section class="outputs">
          <Tabs chosen={tab} onChoose={(chosen) => update({ tab: chosen })} />
          {tab !== "Chat" && (
            <UnsetNote field="specialTokens" tokens={specialTokens} {...{ store, workbench, variables }} />
          )}
          <div class={tab === "Compare" ? "view second" : "view"} role="tabpanel" aria-label={`${tab} view`}>
            {view()}
          </div>
        </section>
      </main>
    </>
  );
}
