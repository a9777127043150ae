import type { JSX } from "preact";
import { FaultNote, Hint, StatusLine } from "./parts.tsx";
import type { ViewProps } from "./view-props.ts";

export function ReplyView({
  analysis: { prompt, parsed, fault },
  state: { reply },
  model,
  update,
}: ViewProps): JSX.Element {
  const { phase } = model;
  const generate = (): unknown =>
    prompt &&
    model.write(
      (worker) => worker.call("complete", prompt),
      (text) => update({ reply: text }),
    );
  const problem = typeof parsed === "object" ? parsed : fault;
  return (
    <>
      <div class="row">
        {phase === "ready" || phase === "writing" ? (
          // Two buttons, so that a late click on Stop doesn't write over the reply.
          <>
            <button type="button" disabled={phase === "writing" || !prompt} onClick={generate}>
              Generate from the prompt
            </button>
            <button type="button" disabled={phase !== "writing"} onClick={model.stop}>
              Stop
            </button>
          </>
        ) : (
          <button type="button" onClick={() => update({ tab: "Chat" })}>
            Load a model, to generate
          </button>
        )}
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
          {problem ? (
            <FaultNote {...problem} />
          ) : reply && parsed ? (
            <pre class="text">{parsed}</pre>
          ) : (
            <Hint>Paste a reply with its reasoning and calls, as the template would write them.</Hint>
          )}
        </section>
      </div>
    </>
  );
}
