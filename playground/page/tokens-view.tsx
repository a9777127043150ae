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
  if ("message" in tokens) return <FaultNote {...tokens} />;
  const { count, trained, typed, differsFromPrompt, shown } = tokens;
  const shownCount = shown.reduce((sum, { ids }) => sum + ids.length, 0);
  return (
    <>
      <p class="legend">
        <b>{count} tokens</b> by {name}.{" "}
        {typeof trained === "number" ? <span class="trained">{trained} are trained on</span> : `${trained}.`}{" "}
        <span class="control">Control tokens are bold.</span>
      </p>
      {typed.length > 0 && (
        <p class="legend">
          <span class="typed">Typed control tokens</span> are kept as plain text, so that no turn is forged:{" "}
          {typed.join(" ")}
        </p>
      )}
      {differsFromPrompt && (
        <Hint>
          The template acts on a marker in the request. Tokenizing hides the marker from it, so these tokens spell
          another text than the Prompt view.
        </Hint>
      )}
      <ol class="tokens" aria-label="Tokens">
        {shown.map(({ ids, text, isTrained, kind }, index) => (
          <li key={index} class={isTrained ? "trained" : undefined}>
            <span class={kind}>
              <Visible text={text} />
            </span>
            <small>{ids.join(" ")}</small>
            {kind && <span class="unseen">{kind}</span>}
            {isTrained && <span class="unseen">trained</span>}
          </li>
        ))}
      </ol>
      {shown.length < shownCount && <Hint>A box with several ids holds tokens that share a character's bytes.</Hint>}
      {count > shownCount && <Hint>Only the first {shownCount} are shown. For all, run chatc render --tokenize.</Hint>}
    </>
  );
}
