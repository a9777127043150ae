import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ChatView } from "./chat-view.tsx";
import { CodeView } from "./code-view.tsx";
import { CompareView } from "./compare-view.tsx";
import { Inputs } from "./inputs.tsx";
import { linkTo } from "./link.ts";
import { Hint, StatusLine } from "./parts.tsx";
import { PromptView } from "./prompt-view.tsx";
import { ReplyView } from "./reply-view.tsx";
import { SourceForm } from "./source-form.tsx";
import type { Start, State, Update } from "./state.ts";
import { Tabs } from "./tabs.tsx";
import { TokensView } from "./tokens-view.tsx";
import { useModel } from "./use-model.ts";
import { useLatest, useWorkbench } from "./use-workbench.ts";

const OUTPUTS = { Prompt: PromptView, Tokens: TokensView, JavaScript: CodeView, Reply: ReplyView };

/** Browsers refuse to change an address hundreds of times in a few seconds. */
const SAVING_PAUSE_MS = 150;

/** Keeps the address in step with the state, and gives the function that does so at once. */
function useAddress(state: State): () => void {
  const savedAt = useRef(0);
  function save(): void {
    savedAt.current = Date.now();
    history.replaceState(null, "", linkTo(state));
  }
  useLayoutEffect(() => {
    const timer = setTimeout(save, Math.max(savedAt.current + SAVING_PAUSE_MS - Date.now(), 0));
    return () => clearTimeout(timer);
  }, [state]);
  return save;
}

function useDrop(onDrop: (files: File[]) => void): void {
  useEffect(() => {
    const listening = new AbortController();
    function take(event: DragEvent): void {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      // An editor would paste the file's text where it fell.
      event.stopPropagation();
      if (event.type === "drop") onDrop(Array.from(event.dataTransfer.files));
    }
    for (const type of ["dragover", "drop"] as const)
      addEventListener(type, take, { capture: true, signal: listening.signal });
    return () => listening.abort();
  }, []);
}

export function App({ initial, start, notice }: { initial: State; start: Start; notice: string }): JSX.Element {
  const [state, setState] = useState(initial);
  const [line, setLine] = useState<number>();
  const update: Update = (changes) => setState((now) => ({ ...now, ...changes }));
  const workbench = useWorkbench(initial, start, update, notice);
  const model = useModel(start);
  const { template, request, reply, specialTokens, adapts, tab } = state;
  const outcome = useLatest(workbench, "analyze", state, [
    template,
    request,
    reply,
    specialTokens,
    adapts,
    workbench.tokenizer,
  ]);
  const analysis =
    outcome instanceof Error ? { findings: [], variables: [], fault: { message: outcome.message } } : outcome;
  const saveAddress = useAddress(state);
  useDrop((files) => workbench.load(files, "template"));

  const onError = ({ message }: Error): void => workbench.setStatus({ text: message, isError: true });
  const format = (): unknown =>
    workbench.run("format", state).then((formatted) => update({ template: formatted }), onError);
  async function copyLink(): Promise<void> {
    saveAddress();
    const isCopied = await navigator.clipboard?.writeText(location.href).then(
      () => true,
      () => false,
    );
    workbench.setStatus({
      text: `${isCopied ? "The link is copied" : "Copy the link from the address bar"}. It holds the templates, the request and the chat.`,
    });
  }

  function view(): JSX.Element {
    if (tab === "Chat") return <ChatView {...{ state, model, update }} />;
    if (tab === "Compare") return <CompareView {...{ state, update, workbench }} />;
    if (!analysis) return <Hint>Compiling…</Hint>;
    const Output = OUTPUTS[tab];
    return <Output {...{ analysis, state, update, workbench, model }} onPoint={setLine} />;
  }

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
        <StatusLine
          {...workbench.status}
          text={workbench.status.text || "Edit below, or drop a template, a config, a tokenizer.json or a GGUF file."}
        />
      </header>
      <main>
        <Inputs {...{ state, update, analysis, line }} onPoint={setLine} onFormat={format} />
        <section class="outputs">
          <Tabs chosen={tab} onChoose={(chosen) => update({ tab: chosen })} />
          <div class="view" role="tabpanel" aria-label={`${tab} view`}>
            {view()}
          </div>
        </section>
      </main>
    </>
  );
}
