import type { JSX } from "preact";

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

interface Props {
  code: string;
  wholeModule(): Promise<string>;
  onError(error: Error): void;
}

export function CodeView({ code, wholeModule, onError }: Props): JSX.Element {
  return (
    <>
      <div class="row">
        <button type="button" onClick={() => wholeModule().then(save, onError)}>
          Download template.js
        </button>
        <span class="hint">The download adds the helpers, so it imports nothing.</span>
      </div>
      <textarea class="text code" aria-label="JavaScript" readOnly wrap="off" value={indented(code)} />
    </>
  );
}
