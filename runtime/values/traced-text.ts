import { exceeded } from "../limits.ts";
import { RichText, type Str } from "./kinds.ts";
import { Origin, type Path } from "./origin.ts";
import { rawText } from "./text.ts";

/** A run of characters with one origin. Those with none are the template's own. */
export interface Piece {
  end: number;
  origin?: Origin;
  /** Stands for the `{% generation %}` block that printed it. */
  block?: object;
}

/** How many more pieces and joins may be made. They are counted apart from steps, which are then those of `apply`. */
export const originMeter = { left: 1 / 0 };

function spendOrigins(count: number): void {
  originMeter.left -= count;
  if (originMeter.left < 0) exceeded("work");
}

/** One side of a join. Of the template's own text, only the length matters. */
type Half = TracedText | number;

const halfOf = (text: Str): Half => (text instanceof TracedText ? text : rawText(text).length);

/** A string that knows where its characters came from. Like the engine's own, it is a rope until it is looked into. */
export class TracedText extends RichText {
  constructor(
    readonly text: string,
    /** The one origin of all the text, or its pieces. A rope has halves instead. */
    private known: Origin | Piece[] | undefined,
    private left: Half = 0,
    private right: Half = 0,
  ) {
    super();
  }

  get type(): string {
    return "str";
  }

  get pieces(): Piece[] {
    this.known ??= this.flatten();
    return this.known instanceof Origin
      ? [{ end: this.text.length, origin: this.known, block: undefined }]
      : this.known;
  }

  private flatten(): Piece[] {
    const pieces: Piece[] = [];
    const waiting: Half[] = [this];
    let offset = 0;
    for (let part = waiting.pop(); part !== undefined; part = waiting.pop()) {
      if (typeof part === "number") {
        offset += part;
        append(pieces, OWN_TEXT, offset);
      } else if (part.known instanceof Origin) {
        offset += part.text.length;
        append(pieces, { end: 0, origin: part.known, block: undefined }, offset);
      } else if (part.known) {
        for (const piece of part.known) append(pieces, piece, offset + piece.end);
        offset += part.text.length;
      } else waiting.push(part.right, part.left);
    }
    this.left = this.right = 0;
    return pieces;
  }

  cut(start: number, end: number): Str {
    const text = this.text.slice(start, end);
    if (this.known instanceof Origin) return this.withSameOrigin(text, this.known);
    const { pieces } = this;
    let index = 0;
    for (let high = pieces.length; index < high; ) {
      const middle = (index + high) >> 1;
      if (pieces[middle].end <= start) index = middle + 1;
      else high = middle;
    }
    const kept: Piece[] = [];
    for (let covered = 0; covered < text.length; index++) {
      covered = Math.min(pieces[index].end - start, text.length);
      append(kept, pieces[index], covered);
    }
    return traced(text, kept);
  }

  rewrite(change: (text: string) => string): Str {
    const whole = change(this.text);
    if (this.known instanceof Origin) return this.withSameOrigin(whole, this.known);
    const { pieces } = this;
    const changed: Piece[] = [];
    let joined = "";
    for (const [index, piece] of pieces.length > 1 ? pieces.entries() : []) {
      joined += change(this.text.slice(pieces[index - 1]?.end ?? 0, piece.end));
      append(changed, piece, joined.length);
    }
    if (joined === whole) return traced(whole, changed);
    // The change looked across pieces, so all of the result counts as the request's. A role is trusted, so it comes last.
    const blamed =
      pieces.find(({ origin }) => origin && origin.key !== "role") ?? pieces.find(({ origin }) => origin) ?? pieces[0];
    return traced(whole, [{ ...blamed, end: whole.length }]);
  }

  private withSameOrigin(text: string, origin: Origin): Str {
    if (text === this.text) return this;
    spendOrigins(1);
    return withOrigin(text, origin);
  }

  withoutMarkup(): Str {
    return this;
  }

  join(left: Str, right: Str): Str {
    if (left === "" || right === "") return this;
    spendOrigins(1);
    const text = rawText(left) + rawText(right);
    const added = halfOf(right);
    // Own text after own text needs no deeper rope.
    return typeof added === "number" && !this.known && typeof this.right === "number"
      ? new TracedText(text, undefined, this.left, this.right + added)
      : new TracedText(text, undefined, halfOf(left), added);
  }
}

const OWN_TEXT: Piece = { end: 0, origin: undefined, block: undefined };

function append(pieces: Piece[], { origin, block }: Piece, end: number): void {
  spendOrigins(1);
  const last = pieces.at(-1);
  if (last && last.origin === origin && last.block === block) last.end = end;
  else if (end > (last?.end ?? 0)) pieces.push({ end, origin, block });
}

function traced(text: string, pieces: Piece[]): Str {
  if (!text || !pieces.some(({ origin, block }) => origin || block)) return text;
  spendOrigins(1);
  // A list that grew by `push` keeps room for many more.
  return new TracedText(text, pieces.slice());
}

export function piecesOf(text: Str): Piece[] {
  return text instanceof TracedText ? text.pieces : [{ end: rawText(text).length }];
}

export function withOrigin(text: string, origin: Origin): Str {
  return text && new TracedText(text, origin);
}

export function fromRequest(text: string, [name, ...keys]: Path): Str {
  return withOrigin(
    text,
    keys.reduce((parent, key) => new Origin(parent, key), new Origin(undefined, name)),
  );
}

export function markGenerated(text: Str): Str {
  const block = {};
  const pieces = piecesOf(text);
  spendOrigins(pieces.length);
  return traced(
    rawText(text),
    pieces.map(({ end, origin }) => ({ end, origin, block })),
  );
}
