import type { Type } from "../analyze/types.ts";
import type { Func, Local } from "./ir.ts";

/** What is known of a local at one point of the code. */
export interface LocalState {
  /** Where it holds. Another function may run at any later time. */
  func: Func;
  type: Type;
  /** A local that holds `fields()` of the value. */
  view?: Local;
  /** The macro is defined, or the namespace made. That stays true until its frame starts again, in inner functions too. */
  exists?: boolean;
}

export type StateChanges = Map<Local, LocalState | undefined>;

/** The state of each local, with an undo log, so that a branch costs what it changes and not all that is known. */
export class LocalStates {
  private readonly known = new Map<Local, LocalState | undefined>();
  private readonly log: [Local, LocalState | undefined][] = [];

  get(local: Local): LocalState | undefined {
    return this.known.get(local);
  }

  set(local: Local, state: LocalState | undefined): void {
    this.log.push([local, this.known.get(local)]);
    this.known.set(local, state);
  }

  /** Lowers code that may not run, and gives back what it learned in place of keeping it. */
  tentatively<T>(lower: () => T): [T, StateChanges] {
    const start = this.log.length;
    const result = lower();
    const changes: StateChanges = new Map();
    for (const [local, before] of this.log.splice(start).reverse()) {
      if (!changes.has(local)) changes.set(local, this.known.get(local));
      this.known.set(local, before);
    }
    return [result, changes];
  }

  /** Keeps what holds whichever of two branches ran. */
  merge(left: StateChanges, right: StateChanges): void {
    for (const local of new Set([...left.keys(), ...right.keys()])) {
      const [a, b] = [left, right].map((changes) => (changes.has(local) ? changes.get(local) : this.get(local)));
      const agreed = a && b && a.func === b.func;
      const view = a?.view === b?.view ? a?.view : undefined;
      if (agreed) this.set(local, { func: a.func, type: a.type | b.type, view, exists: a.exists && b.exists });
      else if (this.get(local)) this.set(local, undefined);
    }
  }
}
