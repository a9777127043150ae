// Fills one pattern's table of states by classes of characters, as the kernel's scan of a text asks.
// The table also holds where words end and the next match begins, so most words cost no branch at all.
import {
  COLUMN_COUNT,
  COLUMNS,
  CURRENT_ROW,
  CUTS,
  END_COLUMN,
  END_OF_TEXT,
  FINISHED,
  FIRST_STATE,
  IN_GAP,
  MARKED,
  MARKS,
  MAX_STATES,
  NEEDS_ENTRY,
  RESTART_SHIFT,
  ROW,
  ROW_MASK,
  SCANNER_BYTES,
  STUCK,
  TABLE,
  UNKNOWN,
  WANTED,
} from "../kernel/scan.ts";
import type { Machine } from "../machine.ts";
import type { Nfa, Upcoming } from "./nfa.ts";

/** The text is a row of pieces: matches, and the gaps between them. */
export type Piece = "match" | "gap";
/** Whether a word ends between two pieces. */
export type CutRule = (before: Piece, after: Piece) => boolean;

interface State {
  /** The threads of the match under way, best first. */
  threads: number[];
  /**
   * Threads that an earlier attempt followed from here to no match. A thread that meets one ends at once, which keeps
   * the time linear for a pattern like `\s+$`.
   */
  doomed: number[];
  /** The piece that has just ended, while no match is under way. */
  last?: Piece;
}

/** Most blocks of this many characters have one class, which is found for all at once. */
const BLOCK = 256;

export class Scanner {
  readonly #nfa: Nfa;
  readonly #cuts: CutRule;
  readonly #machine: Machine;
  readonly #address: number;
  readonly #mixedBlocks = new Set([0]);
  readonly #columnsBySignature = new Map<number, number>();
  readonly #rows = new Map<string, number>();
  readonly #states: State[] = [];

  constructor(nfa: Nfa, cuts: CutRule, machine: Machine) {
    this.#machine = machine;
    this.#address = machine.allocate(SCANNER_BYTES);
    this.#nfa = nfa;
    this.#cuts = cuts;
    this.#rowOf({ threads: [], doomed: [] });
  }

  /** Splits the `count` words at the machine's `ends`, of which the first begins at `start`, and gives their new number. */
  refine(start: number, count: number): number {
    const { kernel, end, ends } = this.#machine;
    let status = kernel.startScan(this.#address, start, end, ends, count);
    for (; status < 0; status = kernel.scan(this.#address, end, ends)) if (status === NEEDS_ENTRY) this.#learn();
    return status;
  }

  /** Fills in the entry that the kernel wants. */
  #learn(): void {
    const { ints } = this.#machine;
    const address = this.#address;
    if (this.#rows.size + 3 > MAX_STATES || this.#columnsBySignature.size + END_COLUMN + 1 === COLUMN_COUNT)
      this.#forget();
    const row = ints[(address + CURRENT_ROW) >> 2];
    const code = ints[(address + WANTED) >> 2];
    const ended = code === END_OF_TEXT;
    const properties = ended ? 0 : this.#nfa.alphabet.propertiesOf(code);
    const index = ((address + TABLE + row) >> 2) + (ended ? END_COLUMN : this.#columnOf(code, properties));
    if (ints[index] === UNKNOWN) ints[index] = this.#entryOf(row, ended ? undefined : (set) => set(code, properties));
  }

  /** Empties the tables, which bounds their memory for any pattern. The two rows that the kernel holds on to move. */
  #forget(): void {
    const { bytes, ints } = this.#machine;
    const [current, marked] = [CURRENT_ROW, MARKED].map((field) => (this.#address + field) >> 2);
    const held = [ints[current], (ints[marked] >> RESTART_SHIFT) & ROW_MASK || FIRST_STATE];
    const [state, restart] = held.map((row) => this.#states[row / ROW]);
    bytes.fill(0, this.#address + TABLE, this.#address + SCANNER_BYTES);
    this.#columnsBySignature.clear();
    this.#rows.clear();
    this.#rowOf({ threads: [], doomed: [] });
    ints[current] = this.#rowOf(state);
    ints[marked] = (this.#rowOf(restart) << RESTART_SHIFT) | (ints[marked] & CUTS);
  }

  #columnOf(code: number, properties: number): number {
    const { bytes } = this.#machine;
    const columns = this.#address + COLUMNS;
    if (bytes[columns + code]) return bytes[columns + code];
    const { alphabet } = this.#nfa;
    const signature = alphabet.signatureOf(code, properties);
    const column = this.#columnsBySignature.get(signature) ?? this.#columnsBySignature.size + END_COLUMN + 1;
    this.#columnsBySignature.set(signature, column);
    bytes[columns + code] = column;
    const first = code - (code % BLOCK);
    if (this.#mixedBlocks.has(first) || !alphabet.areAlike(first, BLOCK)) this.#mixedBlocks.add(first);
    else bytes.fill(column, columns + first, columns + first + BLOCK);
    return column;
  }

  #rowOf(state: State): number {
    const key = `${state.threads} ${state.doomed.toSorted()} ${state.last}`;
    const row = this.#rows.get(key) ?? (this.#rows.size + 1) * ROW;
    this.#rows.set(key, row);
    this.#states[row / ROW] = state;
    return row;
  }

  #entryOf(row: number, character: Upcoming | undefined): number {
    const nfa = this.#nfa;
    const state = this.#states[row / ROW];
    const upcoming = character ?? (() => false);
    const seen = new Set<number>();
    const failing = nfa.advance(state.doomed, upcoming, seen).takers;
    const doomed = nfa.after(failing);
    let { takers, matches } = nfa.advance(state.threads, upcoming, new Set(seen));
    if (state.threads.length && !matches) {
      return takers.length ? this.#rowOf({ threads: nfa.after(takers), doomed }) : STUCK;
    }
    if (!character) return FINISHED;
    const last = matches ? "match" : state.last;
    let cuts = false;
    if (!takers.length) {
      takers = nfa.advance([nfa.start], upcoming, seen).takers;
      const piece = takers.length ? "match" : "gap";
      cuts = last !== undefined && (last === "match" || piece === "match") && this.#cuts(last, piece);
    }
    if (!takers.length) {
      const gap = this.#rowOf({ threads: [], doomed, last: "gap" });
      return gap === row && !doomed.length ? IN_GAP : gap | Number(cuts);
    }
    const entry = this.#rowOf({ threads: nfa.after(takers), doomed }) | Number(cuts);
    if (nfa.surelyMatches(takers)) return entry;
    // The scanner comes back here only if none of the takers leads to a match.
    const restart = this.#rowOf({ threads: [], doomed: [...failing, ...takers], last });
    return (restart << RESTART_SHIFT) | entry | MARKS;
  }
}
