/** Passes text on up to the first stop string, holding back any end that may be the start of one. */
export class StopStrings {
  found = false;
  readonly #stops: readonly string[];
  #held = "";

  constructor(stops: readonly string[]) {
    this.#stops = stops;
  }

  push(piece: string): string {
    if (this.found) return "";
    const text = this.#held + piece;
    const matches = this.#stops.map((stop) => text.indexOf(stop)).filter((index) => index >= 0);
    this.found = matches.length > 0;
    const cut = this.found ? Math.min(...matches) : this.#possibleStart(text);
    this.#held = this.found ? "" : text.slice(cut);
    return text.slice(0, cut);
  }

  /** What was held back for a stop string that never came. */
  end(): string {
    return this.#held;
  }

  #possibleStart(text: string): number {
    let start = 0;
    while (start < text.length && !this.#stops.some((stop) => stop.startsWith(text.slice(start)))) start++;
    return start;
  }
}
