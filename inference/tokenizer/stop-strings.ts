import type { Vocabulary } from "./vocabulary.ts";

/** The spelling, by id, of each special token that a stop string holds. */
export function specialTokensIn(stops: readonly string[], { added }: Vocabulary): Map<number, string> {
  const held = added.filter(({ special, content }) => special && stops.some((stop) => stop.includes(content)));
  return new Map(held.map(({ id, content }) => [id, content]));
}

/** Passes text on up to the first stop string, holding back any end that may be the start of one. */
export class StopStrings {
  /** The stop string that came. */
  match: string | undefined;
  readonly #stops: readonly string[];
  #held = "";
  /** The same text as it came. A token has `shown`, which is passed on in place of its spelling. */
  readonly #pieces: { text: string; shown?: string }[] = [];

  constructor(stops: readonly string[]) {
    this.#stops = stops;
  }

  get found(): boolean {
    return this.match !== undefined;
  }

  push(text: string): string {
    return this.#add({ text });
  }

  /** A token is matched by its spelling, and passes as `shown`, whole or not at all. */
  pushToken(spelling: string, shown: string = spelling): string {
    return this.#add({ text: spelling, shown });
  }

  /** The first stop string that would be complete if this text came next. */
  matchAfter(text: string): string | undefined {
    const all = this.#held + text;
    return this.#stops.filter((stop) => all.includes(stop)).sort((a, b) => all.indexOf(a) - all.indexOf(b))[0];
  }

  /** Gives what was held back for a stop string that never came. */
  flush(): string {
    return this.found ? "" : this.#release(this.#held.length);
  }

  #add(piece: { text: string; shown?: string }): string {
    if (this.found || !piece.text) return "";
    this.#pieces.push(piece);
    this.#held += piece.text;
    this.match = this.matchAfter("");
    return this.#release(this.match === undefined ? this.#possibleStart() : this.#held.indexOf(this.match));
  }

  #release(length: number): string {
    let [passed, done] = ["", 0];
    while (done < length) {
      const [first] = this.#pieces;
      const part = first.text.slice(0, length - done);
      if (part === first.text) this.#pieces.shift();
      else if (first.shown === undefined) first.text = first.text.slice(part.length);
      else break;
      passed += first.shown ?? part;
      done += part.length;
    }
    this.#held = this.#held.slice(done);
    return passed;
  }

  #possibleStart(): number {
    const text = this.#held;
    let start = 0;
    while (start < text.length && !this.#stops.some((stop) => stop.startsWith(text.slice(start)))) start++;
    return start;
  }
}
