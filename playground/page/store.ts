// The page's state. Typing changes it at once, and whatever else replaces a text is a step that can be undone.
import type { State, Update } from "./state.ts";

interface Step {
  /** What was done, such as "Format". */
  name: string;
  /** The values that taking this step puts back. */
  values: Partial<State>;
}

const isSame = (a: unknown, b: unknown): boolean => a === b || JSON.stringify(a) === JSON.stringify(b);
const keysOf = (values: Partial<State>): (keyof State)[] => Object.keys(values) as (keyof State)[];
const pick = (state: State, keys: (keyof State)[]): Partial<State> =>
  Object.fromEntries(keys.map((key) => [key, state[key]]));

/**
 * Undo and Redo swap a step's values with the present ones, so each keeps what was typed since for the other to bring
 * back. For the same reason a new step doesn't empty `undone`.
 */
export class Store {
  readonly done: Step[] = [];
  readonly undone: Step[] = [];

  constructor(
    public state: State,
    private readonly onChange: () => void = () => {},
  ) {}

  /** For what the user types or switches. */
  readonly update: Update = (changes) => {
    this.state = { ...this.state, ...changes };
    this.onChange();
  };

  replace(name: string, changes: Partial<State>): void {
    this.record(name, () => this.update(changes));
  }

  /** Makes one step of all that `change` updates. */
  record(name: string, change: () => void): void {
    const before = this.state;
    change();
    const changed = keysOf(before).filter((key) => key !== "tab" && !isSame(before[key], this.state[key]));
    if (changed.length) this.done.push({ name, values: pick(before, changed) });
  }

  /** For a slow result, worked out from `basis`. It is turned down if a value that it replaces has changed since. */
  replaceUnlessEdited(basis: State, name: string, changes: Partial<State>): boolean {
    const isUntouched = keysOf(changes).every((key) => isSame(basis[key], this.state[key]));
    if (isUntouched) this.replace(name, changes);
    return isUntouched;
  }

  undo(): void {
    this.#swap(this.done, this.undone);
  }

  redo(): void {
    this.#swap(this.undone, this.done);
  }

  #swap(from: Step[], to: Step[]): void {
    const step = from.pop();
    if (!step) return;
    to.push({ name: step.name, values: pick(this.state, keysOf(step.values)) });
    this.update(step.values);
  }
}
