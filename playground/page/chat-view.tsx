import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { FilePicker, Hint, StatusLine } from "./parts.tsx";
import type { State, Update } from "./state.ts";
import type { Model } from "./use-model.ts";

const roleAt = (index: number): string => (index % 2 ? "assistant" : "user");

export function ChatView({ state, model, update }: { state: State; model: Model; update: Update }): JSX.Element {
  const [question, setQuestion] = useState("");
  const { phase } = model;
  const isBusy = phase === "loading" || phase === "writing";
  const list = useRef<HTMLOListElement>(null);
  useEffect(() => void list.current?.scrollTo(0, list.current.scrollHeight), [state.chat]);

  function load(event: Event): void {
    event.preventDefault();
    model.load(state.model.trim());
  }

  async function send(event: Event): Promise<void> {
    event.preventDefault();
    const asked = [...state.chat, question];
    const messages = asked.map((content, index) => ({ role: roleAt(index), content }));
    setQuestion("");
    update({ chat: [...asked, ""] });
    await model.write(
      (worker) => worker.call("chat", messages),
      (text) => update({ chat: [...asked, text] }),
    );
  }

  return (
    <>
      <form class="row" onSubmit={load}>
        <input
          required
          aria-label="Model"
          value={state.model}
          onInput={({ currentTarget }) => update({ model: currentTarget.value })}
        />
        <button type="submit" disabled={isBusy}>
          Load the model
        </button>
        <FilePicker label="Folder" isFolder onPick={model.load} />
        <FilePicker label="GGUF" onPick={model.load} />
      </form>
      <StatusLine {...model.status} />
      {phase === "none" && (
        <Hint>Load a model to chat. It is downloaded once, and runs in this page with its own template.</Hint>
      )}
      {phase === "ready" && !state.chat.length && <Hint>Write a message below.</Hint>}
      <ol ref={list} class="chat" aria-label="Messages">
        {state.chat.map((text, index) => (
          <li key={index} class={roleAt(index)}>
            {text || "…"}
          </li>
        ))}
      </ol>
      <form class="row" onSubmit={send}>
        <input
          required
          aria-label="Message"
          placeholder="Your message"
          value={question}
          onInput={({ currentTarget }) => setQuestion(currentTarget.value)}
        />
        <button type="submit" disabled={phase !== "ready"}>
          Send
        </button>
        <button type="button" onClick={isBusy ? model.stop : () => update({ chat: [] })}>
          {isBusy ? "Stop" : "Clear"}
        </button>
      </form>
    </>
  );
}
