import type { JSX } from "preact";
import { FaultNote } from "./parts.tsx";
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

export function CodeView({ analysis: { code, fault }, state, workbench }: ViewProps): JSX.Element {
  if (!code) return <FaultNote message="" {...fault} />;
  const onError = ({ message }: Error): void => workbench.setStatus({ text: message, isError: true });
  return (
    <>
      <div class="row">
        <button type="button" onClick={() => workbench.run("module", state).then(save, onError)}>
          Download template.js
        </button>
        <span class="hint">The download adds the helpers, so it imports nothing.</span>
      </div>
      <textarea class="text code" aria-label="JavaScript" readOnly wrap="off" value={indented(code)} />
    </>
  );
}
