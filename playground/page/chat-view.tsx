import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { FilePicker, Hint, StatusLine } from "./parts.tsx";
import type { Store } from "./store.ts";
import { type Model, roleAt } from "./use-model.ts";

const onSubmit =
  (act: () => unknown) =>
  (event: Event): void => {
    event.preventDefault();
    act();
  };

export function ChatView({ store, model }: { store: Store; model: Model }): JSX.Element {
  const { state, update } = store;
  const { phase } = model;
  const isBusy = phase === "loading" || phase === "writing";
  const list = useRef<HTMLOListElement>(null);
  useEffect(() => void list.current?.scrollTo(0, list.current.scrollHeight), [state.chat]);

  return (
    <>
      <form class="row" onSubmit={onSubmit(model.load)}>
        <input
          required
          class="wide"
          aria-label="Model"
          placeholder="A Hub id"
          value={state.model}
          onInput={({ currentTarget }) => update({ model: currentTarget.value })}
        />
        <button type="submit" disabled={isBusy}>
          Load the model
        </button>
        <FilePicker label="Open a folder" isFolder onPick={model.load} />
        <FilePicker label="Open a GGUF file" onPick={model.load} />
      </form>
      <StatusLine {...model.status} />
      {phase === "none" && (
        <Hint>
          Load a model to chat. It is downloaded once and runs in this page, with its own template and not the one that
          you are editing.
        </Hint>
      )}
      {phase === "ready" && !state.chat.length && <Hint>Write a message below.</Hint>}
      <ol ref={list} class="chat" aria-label="Messages">
        {state.chat.map((text, index) => (
          <li key={index} class={roleAt(index)}>
            {text || "…"}
          </li>
        ))}
      </ol>
      <form class="row" onSubmit={onSubmit(model.send)}>
        <input
          required
          aria-label="Message"
          placeholder="Your message"
          value={state.message}
          onInput={({ currentTarget }) => update({ message: currentTarget.value })}
        />
        <button type="submit" disabled={phase !== "ready"}>
          Send
        </button>
        <button type="button" disabled={!isBusy} onClick={model.stop}>
          Stop
        </button>
        <button
          type="button"
          disabled={phase === "writing" || !state.chat.length}
          onClick={() => store.replace("clearing the chat", { chat: [] })}
        >
          Clear
        </button>
      </form>
    </>
  );
}
