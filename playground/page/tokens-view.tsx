import type { JSX } from "preact";
import { FaultNote, Hint, Visible } from "./parts.tsx";
import type { ViewProps } from "./view-props.ts";

const EXAMPLE = "HuggingFaceTB/SmolLM2-135M-Instruct";

export function TokensView({
  analysis: { tokens, fault },
  state: { tokenizer: name },
  workbench,
}: ViewProps): JSX.Element {
  if (fault) return <FaultNote {...fault} />;
  const offered = /^[\w.-]+\/[\w.:-]+$/.test(name) ? name : EXAMPLE;
  if (!tokens) {
    return (
      <>
        <Hint>Tokens need a tokenizer. Load a Hub id above, or drop a tokenizer.json or a GGUF file on the page.</Hint>
        <button type="button" onClick={() => workbench.load(offered, "tokenizer")}>
          Download the tokenizer of {offered}
        </button>
      </>
    );
  }
  const { count, trained, shown } = tokens;
  return (
    <>
      <p class="legend">
        <b>{count} tokens</b> by {name}.{" "}
        {typeof trained === "number" ? <span class="trained">{trained} are trained on</span> : `${trained}.`}
      </p>
      <ol class="tokens" aria-label="Tokens">
        {shown.map(({ id, text, isTrained }, index) => (
          <li key={index} class={isTrained ? "trained" : undefined}>
            <span>
              <Visible text={text} />
            </span>
            <small>{id}</small>
            {isTrained && <span class="unseen">trained</span>}
          </li>
        ))}
      </ol>
      {count > shown.length && (
        <Hint>Only the first {shown.length} are shown. For all, run chatc render --tokenize.</Hint>
      )}
    </>
  );
}
