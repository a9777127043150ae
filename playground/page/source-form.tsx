import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { BUILT_IN } from "../../chat/formats/built-in.ts";
import type { Source } from "../../sources/files.ts";
import { FilePicker } from "./parts.tsx";

export function SourceForm({ name, onLoad }: { name: string; onLoad(source: Source): void }): JSX.Element {
  const [text, setText] = useState("");
  function submit(event: Event): void {
    event.preventDefault();
    onLoad(text.trim());
  }
  return (
    <form class="row source" aria-label={name} onSubmit={submit}>
      <input
        required
        aria-label="A Hub id or a format"
        placeholder="A Hub id, or a format such as chatml"
        list={name}
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
      />
      <datalist id={name}>
        {Object.keys(BUILT_IN).map((format) => (
          <option key={format} value={format} />
        ))}
      </datalist>
      <button type="submit">Load</button>
      <FilePicker label="Open files" onPick={onLoad} />
    </form>
  );
}
