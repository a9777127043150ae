// Runs one pattern over UTF-8 with a table of states by classes of characters, which it fills as the text asks.
// The table also holds where words end and the next match begins, so most words cost no branch at all.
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

const END_OF_TEXT = 0x110000;
const ROW = 256;
const MAX_STATES = 512;
/** Column 0 is that of characters with no class yet, and stays unknown. */
const END_COLUMN = 1;
const FIRST_STATE = ROW;

// A positive entry holds these flags, the next state's row, and the row to restart in if the scanner gets stuck.
const CUTS = 1;
/** The threads that take this character may all fail, and then this is where to go back to. */
const MARKS = 2;
const ROW_MASK = (MAX_STATES - 1) * ROW;
const RESTART_SHIFT = 9;
// The other entries:
const UNKNOWN = 0;
const STUCK = -1;
const IN_GAP = -2;
const FINISHED = -3;

export class Scanner {
  readonly #nfa: Nfa;
  readonly #cuts: CutRule;
  // The system gives memory only to the pages of these that get written.
  readonly #table = new Int32Array(MAX_STATES * ROW);
  /** The table's entries for ASCII by byte instead of by class, as far as they need no mark. */
  readonly #byByte = new Int32Array(MAX_STATES * ROW);
  readonly #columns = new Uint8Array(END_OF_TEXT);
  /** 1 for an ASCII character that is known to leave a gap going on. */
  readonly #inert = new Uint8Array(256);
  readonly #columnsBySignature = new Map<number, number>();
  readonly #rows = new Map<string, number>();
  readonly #states: State[] = [];

  constructor(nfa: Nfa, cuts: CutRule) {
    this.#nfa = nfa;
    this.#cuts = cuts;
    this.#rowOf({ threads: [], doomed: [] });
  }

  /**
   * Splits the words whose ends are `ends[from..to)`, of which the first begins at `start`. It writes the finer ends
   * from `ends[0]` on, and returns their number. With a slot for each byte up to `to`, it overwrites none unread.
   */
  refine(bytes: Uint8Array, start: number, ends: Int32Array, from: number, to: number): number {
    const table = this.#table;
    const byByte = this.#byByte;
    const columns = this.#columns;
    let count = 0;
    let at = start | 0;
    for (let word = from; word < to; word++) {
      const end = ends[word];
      let row = FIRST_STATE;
      let markedAt = 0;
      let marked = 0;
      for (;;) {
        for (; at < end; at++) {
          const entry = byByte[row | bytes[at]];
          if (entry === UNKNOWN) break;
          ends[count] = at;
          count = (count + (entry & CUTS)) | 0;
          row = entry & ROW_MASK;
        }
        let code = END_OF_TEXT;
        let next = (at + 1) | 0;
        let column = END_COLUMN;
        if (at < end) {
          code = bytes[at];
          if (code >= 0x80) {
            code = (code << 6) ^ bytes[next];
            if (code < 0x3800) {
              code ^= 0x3080;
              next = (at + 2) | 0;
            } else if (code < 0x3c00) {
              code = (code << 6) ^ bytes[at + 2] ^ 0xe2080;
              next = (at + 3) | 0;
            } else {
              code = (code << 12) ^ (bytes[at + 2] << 6) ^ bytes[at + 3] ^ 0x3c82080;
              next = (at + 4) | 0;
            }
          }
          column = columns[code];
        }
        const entry = table[row | column];
        if (code >= 0x80 && (entry === row || entry === IN_GAP)) {
          // Most Asian scripts come in long runs of three bytes a character that leave the state as it is.
          for (at = next; at < end && bytes[at] >> 4 === 0xe; at = (at + 3) | 0) {
            code = (bytes[at] << 12) ^ (bytes[at + 1] << 6) ^ bytes[at + 2] ^ 0xe2080;
            if (table[row | columns[code]] !== entry) break;
          }
        } else if (entry > 0) {
          if (entry & MARKS) {
            markedAt = at;
            marked = entry;
          } else if (code < 0x80) byByte[row | code] = entry;
          ends[count] = at;
          count = (count + (entry & CUTS)) | 0;
          row = entry & ROW_MASK;
          at = next;
        } else if (entry === STUCK) {
          count -= marked & CUTS;
          row = (marked >> RESTART_SHIFT) & ROW_MASK;
          at = markedAt;
        } else if (entry === IN_GAP) {
          this.#inert[code] = 1;
          at = this.#skipGap(bytes, next, end);
        } else if (entry === FINISHED) {
          break;
        } else {
          const kept = this.#learn(row, code, marked);
          row = kept & ROW_MASK;
          marked = kept;
        }
      }
      ends[count++] = end;
    }
    return count;
  }

  #skipGap(bytes: Uint8Array, start: number, end: number): number {
    const inert = this.#inert;
    let at = start;
    while (at + 3 < end && inert[bytes[at]] & inert[bytes[at + 1]] & inert[bytes[at + 2]] & inert[bytes[at + 3]])
      at += 4;
    while (at < end && inert[bytes[at]]) at++;
    return at;
  }

  /** Fills in an entry. Since rows may move, it returns `marked` as it is afterwards, with the current row in it. */
  #learn(row: number, code: number, marked: number): number {
    let [current, restart] = [row, (marked >> RESTART_SHIFT) & ROW_MASK];
    if (this.#rows.size + 3 > MAX_STATES || this.#columnsBySignature.size + END_COLUMN + 1 === ROW) {
      const kept = [current, restart || FIRST_STATE].map((old) => this.#states[old / ROW]);
      this.#forget();
      [current, restart] = kept.map((state) => this.#rowOf(state));
    }
    const ended = code === END_OF_TEXT;
    const properties = ended ? 0 : this.#nfa.alphabet.propertiesOf(code);
    const index = current | (ended ? END_COLUMN : this.#columnOf(code, properties));
    if (this.#table[index] === UNKNOWN) {
      this.#table[index] = this.#entryOf(current, ended ? undefined : (set) => set(code, properties));
    }
    return (restart << RESTART_SHIFT) | current | (marked & CUTS);
  }

  /** Empties the tables, which bounds their memory for any pattern. */
  #forget(): void {
    this.#table.fill(UNKNOWN);
    this.#byByte.fill(UNKNOWN);
    this.#columns.fill(0);
    this.#columnsBySignature.clear();
    this.#rows.clear();
    this.#rowOf({ threads: [], doomed: [] });
  }

  #columnOf(code: number, properties: number): number {
    const signature = this.#nfa.alphabet.signatureOf(code, properties);
    const column = this.#columnsBySignature.get(signature) ?? this.#columnsBySignature.size + END_COLUMN + 1;
    this.#columnsBySignature.set(signature, column);
    this.#columns[code] = column;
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
