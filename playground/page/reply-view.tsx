import type { JSX } from "preact";
import { FaultNote, Hint, StatusLine } from "./parts.tsx";
import type { ViewProps } from "./view-props.ts";

export function ReplyView({
  analysis: { prompt, parsed, fault },
  state: { reply },
  model,
  update,
}: ViewProps): JSX.Element {
  if (fault) return <FaultNote {...fault} />;
  const { phase } = model;
  const generate = (): unknown =>
    model.write(
      (worker) => worker.call("complete", prompt?.text ?? ""),
      (text) => update({ reply: text }),
    );
  const [label, act] =
    phase === "ready"
      ? ["Generate from the prompt", generate]
      : phase === "writing"
        ? ["Stop", model.stop]
        : ["Load a model, to generate", () => update({ tab: "Chat" })];
  return (
    <>
      <div class="row">
        <button type="button" onClick={act}>
          {label}
        </button>
        <StatusLine {...model.status} />
      </div>
      <div class="pair">
        <label>
          <h3>What the model wrote</h3>
          <textarea
            class="text"
            value={reply}
            onInput={({ currentTarget }) => update({ reply: currentTarget.value })}
          />
        </label>
        <section aria-label="Parsed reply">
          <h3>The message that it stands for</h3>
          {reply && parsed ? (
            <pre class="text">{parsed}</pre>
          ) : (
            <Hint>Paste a reply with its reasoning and calls, as the template would write them.</Hint>
          )}
        </section>
      </div>
    </>
  );
}
