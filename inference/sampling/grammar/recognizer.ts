// Earley's algorithm over bytes. It needs no compiling, and follows what is too large to write out for XGrammar.
import type { StructuralTag } from "../../../chat/reply/constraints.ts";
import { type Machine, machineOf, type State } from "./machines.ts";
import { END } from "./token-trie.ts";

/** A machine that was started at one place in the text, with all that wait for it to end. */
interface Run {
  machine: Machine;
  callers: Step[];
}

interface Step {
  run: Run;
  state: State;
  mustConsume?: boolean;
}

/** What may come at one place in the text. */
interface Place {
  expected: (Step & { bytes: { has(byte: number): boolean } })[];
  mayEnd: boolean;
}

/** A byte that a grammar can read in more ways than this is refused, so that it can't hold up the thread. */
const MOST_STEPS = 500_000;

/** A caller that would only end is skipped, or each byte of a text would pass through every rule that came before it. */
function pastTailCall(caller: Step): Step {
  const { run, state } = caller;
  if (run.callers.length !== 1) return caller;
  const { mayEnd, moves } = run.machine(state);
  return mayEnd && !moves.length ? run.callers[0] : caller;
}

export class Recognizer {
  readonly #root: Run;
  /** One for each byte since `settle`, after the place where that was called. */
  #places: Place[];

  constructor({ format }: StructuralTag) {
    this.#root = { machine: machineOf(format), callers: [] };
    this.#places = [this.#placeAfter([{ run: this.#root, state: 0 }])];
  }

  /** Moves past a byte, or `END`, if it fits. */
  accept(byte: number): boolean {
    const { expected, mayEnd } = this.#places.at(-1) as Place;
    const steps = byte === END ? [] : expected.filter(({ bytes }) => bytes.has(byte));
    const place = this.#placeAfter(steps);
    const fits = byte === END ? mayEnd : place.mayEnd || place.expected.length > 0;
    if (fits) this.#places.push(place);
    return fits;
  }

  rollBack(count: number): void {
    this.#places.length -= count;
  }

  /** What has been accepted won't be rolled back. */
  settle(): void {
    this.#places = this.#places.slice(-1);
  }

  #placeAfter(steps: Step[]): Place {
    const expected: Place["expected"] = [];
    const started = new Map<Machine, Run>();
    const seen = new Map<Run, Set<State>>();
    const ended = new Set<Run>();
    for (const { run, state } of steps) {
      if (steps.length > MOST_STEPS) return { expected: [], mayEnd: false };
      const states = seen.get(run) ?? new Set();
      if (states.has(state)) continue;
      seen.set(run, states.add(state));
      const { mayEnd, moves } = run.machine(state);
      if (mayEnd && !ended.has(run)) {
        ended.add(run);
        const isEmpty = started.get(run.machine) === run;
        for (const caller of run.callers) if (!isEmpty || !caller.mustConsume) steps.push(caller);
      }
      for (const [term, after, mustConsume] of moves) {
        if (typeof term !== "function") {
          expected.push({ run, state: after, bytes: term });
          continue;
        }
        const inner = started.get(term) ?? { machine: term, callers: [] };
        started.set(term, inner);
        if (inner.callers.push({ run, state: after, mustConsume }) === 1) steps.push({ run: inner, state: 0 });
        else if (ended.has(inner) && !mustConsume) steps.push({ run, state: after });
      }
    }
    for (const run of started.values()) run.callers = run.callers.map(pastTailCall);
    return { expected, mayEnd: ended.has(this.#root) };
  }
}
