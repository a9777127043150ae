// The variables, such as bos_token, that a model's config gives its template.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { State } from "./state.ts";
import type { Store } from "./store.ts";
import type { Workbench } from "./use-workbench.ts";

type Tokens = Record<string, string>;

/** Such variables as `add_bos_token` are switches. */
const TOKEN_NAME = /^(?!add_|use_)\w+_token$/;
const EXAMPLES: Tokens = { bos_token: "<s>", eos_token: "</s>" };

function variablesIn(request: string): string[] {
  try {
    return Object.keys(JSON.parse(request));
  } catch {
    return [];
  }
}

/** Those of a template's variables that are special tokens, and get a value neither from `tokens` nor from the request. */
export function unsetTokens(variables: string[], tokens: Tokens, { request }: State): string[] {
  const given = [...Object.keys(tokens), ...variablesIn(request)];
  return variables.filter((name) => TOKEN_NAME.test(name) && !given.includes(name));
}

interface Props {
  store: Store;
  field: "specialTokens" | "otherTokens";
  /** Those in force, which for the second template may be the first's. */
  tokens: Tokens;
  /** All that the template reads. */
  variables: string[];
}

export function SpecialTokens({ store, field, tokens, variables }: Props): JSX.Element {
  const [added, setAdded] = useState("");
  const unset = unsetTokens(variables, tokens, store.state);
  const isUnread = (name: string): number => Number(!variables.includes(name));
  const names = [...Object.keys(tokens), ...unset].sort((a, b) => isUnread(a) - isUnread(b) || a.localeCompare(b));
  const set = (name: string, text: string): void => store.update({ [field]: { ...tokens, [name]: text } });
  function remove(name: string): void {
    const { [name]: _, ...rest } = tokens;
    store.replace(`removing ${name}`, { [field]: rest });
  }
  function add(event: Event): void {
    event.preventDefault();
    if (!Object.hasOwn(tokens, added)) set(added, "");
    setAdded("");
  }
  return (
    <section
      class="row special-tokens"
      aria-label={field === "otherTokens" ? "Second special tokens" : "Special tokens"}
    >
      <h2>Special tokens</h2>
      {names.map((name) => {
        const isSet = !unset.includes(name);
        return (
          <span key={name} class={isSet ? "token" : "token warning"}>
            <label class={isUnread(name) ? "hint" : undefined} title={isUnread(name) ? "Not read by the template" : ""}>
              {name}{" "}
              <input
                type="text"
                spellcheck={false}
                size={Math.min(Math.max(isSet ? tokens[name].length : 0, 7), 24)}
                placeholder={isSet ? "empty" : "not set"}
                value={isSet ? tokens[name] : ""}
                onInput={({ currentTarget }) => set(name, currentTarget.value)}
              />
            </label>
            {isSet && (
              <button type="button" aria-label={`Remove ${name}`} onClick={() => remove(name)}>
                ×
              </button>
            )}
          </span>
        );
      })}
      <form class="token" onSubmit={add}>
        <input
          required
          type="text"
          size={10}
          pattern="[A-Za-z_]\w*"
          title="A variable's name, such as bos_token"
          aria-label="Name of a special token"
          placeholder="new name"
          value={added}
          onInput={({ currentTarget }) => setAdded(currentTarget.value)}
        />
        <button type="submit">Add</button>
      </form>
    </section>
  );
}

/** Stands over every result that an unset token makes other than the model's. */
export function UnsetNote({ workbench, ...props }: Props & { workbench: Workbench }): JSX.Element | null {
  const { store, field, tokens, variables } = props;
  const unset = unsetTokens(variables, tokens, store.state);
  if (!unset.length) return null;
  function offer(label: string, values: Tokens): JSX.Element | null {
    const entries = unset.filter((name) => Object.hasOwn(values, name)).map((name) => [name, values[name]]);
    const use = (): void =>
      store.replace("setting the special tokens", { [field]: { ...tokens, ...Object.fromEntries(entries) } });
    return entries.length ? (
      <button type="button" class="link" onClick={use}>
        {label || `Use ${entries.map(([, text]) => text).join(" and ")}`}
      </button>
    ) : null;
  }
  const [has, them] = unset.length > 1 ? ["have", "them"] : ["has", "it"];
  return (
    <p class="caution" role="note">
      The {field === "otherTokens" && "second "}template reads {new Intl.ListFormat("en").format(unset)}, which {has} no
      value, so this may not be the prompt that its model gets. Set {them} under Special tokens, or load the model.{" "}
      {offer(`Use those of ${store.state.tokenizer}`, workbench.tokenizer?.specialTokens ?? {}) ?? offer("", EXAMPLES)}{" "}
      {offer(`Leave ${them} empty`, Object.fromEntries(unset.map((name) => [name, ""])))}
    </p>
  );
}
