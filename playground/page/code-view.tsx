import type { JSX } from "preact";

function save(text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
  Object.assign(document.createElement("a"), { href, download: "template.js" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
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
      <textarea class="text code" aria-label="JavaScript" readOnly wrap="off" value={code} />
    </>
  );
}
