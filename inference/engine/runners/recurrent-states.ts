import type { InferenceSession, Tensor } from "onnxruntime-node";
import type { Entry, StateStore } from "./runner.ts";
import { Stacker } from "./stacker.ts";
import { type Feeds, feedable } from "./tensors.ts";

/** A graph's input of a fixed size for each sequence, and the output that has its next value. */
export interface RecurrentInput {
  name: string;
  output: string;
  /** For one sequence that has no tokens yet. */
  empty(): Tensor;
}

/** The states of the sequences of one run: a tensor for each input, with a row for each sequence. Never written to. */
interface Stack {
  tensors: Tensor[];
  rows: number;
  users: number;
}

interface Place {
  stack: Stack;
  row: number;
}

type Outputs = InferenceSession.ReturnType;

/**
 * Carries states of convolution and linear attention from run to run, in whichever memory the graph leaves them. A copy
 * shares its tensors, and a batch that goes on unchanged is fed its own outputs, so most steps move nothing.
 */
export class RecurrentStates implements StateStore {
  readonly count: number;
  readonly #inputs: readonly RecurrentInput[];
  readonly #places = new Map<number, Place>();
  readonly #stacker = new Stacker();

  constructor(inputs: readonly RecurrentInput[], count: number) {
    this.#inputs = inputs;
    this.count = count;
  }

  copy(source: number, target: number): void {
    this.#put(target, this.#places.get(source) as Place);
  }

  free(state: number): void {
    const stack = this.#places.get(state)?.stack;
    this.#places.delete(state);
    if (stack && --stack.users === 0) for (const tensor of stack.tensors) tensor.dispose();
  }

  /** Runs a graph with the entries' states among its feeds, and keeps those that it returns. */
  async run(session: Pick<InferenceSession, "run">, feeds: Feeds, entries: readonly Entry[]): Promise<Outputs> {
    const before = new Set(entries.map(({ state }) => this.#places.get(state)?.stack));
    const [first] = before;
    const isUnchanged =
      before.size === 1 &&
      first?.rows === entries.length &&
      entries.every(({ state }, row) => this.#places.get(state)?.row === row);
    if (!isUnchanged) await this.#separate(before);
    const rows = isUnchanged ? [first.tensors] : entries.map(({ state }) => this.#tensorsOf(state));
    const fed = await this.#stacker.joined(rows);
    const states = Object.fromEntries(this.#inputs.map(({ name }, index) => [name, fed[index]]));
    const outputs = await session.run({ ...feeds, ...states });
    if (rows.length > 1) for (const tensor of fed) tensor.dispose();

    const tensors = this.#inputs.map(({ output }) => feedable(outputs[output]));
    const stack = { tensors, rows: entries.length, users: 0 };
    for (const [row, { state }] of entries.entries()) this.#put(state, { stack, row });
    // A snapshot of one row must not keep the whole batch's memory.
    await this.#separate(before);
    return outputs;
  }

  async release(): Promise<void> {
    for (const state of this.#places.keys()) this.free(state);
    await this.#stacker.release();
  }

  #tensorsOf(state: number): Tensor[] {
    return this.#places.get(state)?.stack.tensors ?? this.#inputs.map(({ empty }) => empty());
  }

  #put(state: number, place: Place): void {
    place.stack.users++;
    this.free(state);
    this.#places.set(state, place);
  }

  /** Gives each state that lies in one of these stacks tensors of its own. */
  async #separate(stacks: ReadonlySet<Stack | undefined>): Promise<void> {
    if (![...stacks].some((stack) => stack?.users && stack.rows > 1)) return;
    for (const [state, { stack, row }] of [...this.#places]) {
      if (stack.rows === 1 || !stacks.has(stack)) continue;
      const tensors = await this.#stacker.row(stack.tensors, row);
      this.#put(state, { stack: { tensors, rows: 1, users: 0 }, row: 0 });
    }
  }
}
