import type { JSX } from "preact";
import { AdaptNote } from "./adapt-note.tsx";
import { FaultNote, Hint } from "./parts.tsx";
import type { ViewProps } from "./view-props.ts";

const DEEPEST = 40;

function save(text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
  Object.assign(document.createElement("a"), { href, download: "template.js" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The emitter writes a statement to a line, and a block's braces at a line's ends. */
function indented(code: string): string {
  let depth = 0;
  const lines = code.split("\n").map((line) => {
    if (line.startsWith("}")) depth = Math.max(depth - 1, 0);
    const text = "  ".repeat(Math.min(depth, DEEPEST)) + line;
    if (line.endsWith("{")) depth++;
    return text;
  });
  return lines.join("\n");
}

export function CodeView({ analysis: { code, fault, usage, adapted }, state, workbench }: ViewProps): JSX.Element {
  if (!code) return <FaultNote message="" {...fault} />;
  const onError = ({ message }: Error): void => workbench.setStatus({ text: message, isError: true });
  return (
    <>
      <div class="row">
        <button type="button" onClick={() => workbench.run("module", state).then(save, onError)}>
          Download template.js
        </button>
        <span class="hint">An ES module with its helpers, so it imports nothing.</span>
      </div>
      {usage ? (
        <section aria-label="Usage" class="usage">
          <h3>This program prints the prompt</h3>
          {adapted && <Hint>The module doesn't adapt a request, so the program calls adapt from chatc first.</Hint>}
          <textarea
            class="text"
            aria-label="Program"
            readOnly
            wrap="off"
            value={usage}
            rows={usage.split("\n").length}
          />
        </section>
      ) : (
        <FaultNote message="" {...fault} />
      )}
      {adapted && <AdaptNote {...adapted} />}
      <h3>The compiled template</h3>
      <textarea class="text code" aria-label="JavaScript" readOnly wrap="off" value={indented(code)} />
    </>
  );
}
