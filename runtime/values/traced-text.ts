import { spend } from "../limits.ts";
import { RichText, type Str } from "./kinds.ts";
import { rawText } from "./text.ts";

/** A place in a request, such as ["messages", 2, "content"]. */
export type Path = (string | number)[];

/** A run of characters with one origin. Those with no path are the template's own. */
export interface Piece {
  end: number;
  path?: Path;
  /** Stands for the `{% generation %}` block that printed it. */
  block?: object;
}

/** A string that knows where its characters came from. Like the engine's own, it is a rope until it is looked into. */
export class TracedText extends RichText {
  readonly type = "str";

  constructor(
    readonly text: string,
    private flat: Piece[] | undefined,
    private halves?: [Str, Str],
  ) {
    super();
  }

  get pieces(): Piece[] {
    this.flat ??= this.flatten();
    return this.flat;
  }

  private flatten(): Piece[] {
    const pieces: Piece[] = [];
    const waiting: Str[] = [this];
    let offset = 0;
    for (let part = waiting.pop(); part !== undefined; part = waiting.pop()) {
      if (part instanceof TracedText && !part.flat && part.halves) waiting.push(part.halves[1], part.halves[0]);
      else {
        for (const piece of piecesOf(part)) append(pieces, piece, offset + piece.end);
        offset += rawText(part).length;
      }
    }
    this.halves = undefined;
    return pieces;
  }

  cut(start: number, end: number): Str {
    const { pieces } = this;
    const text = this.text.slice(start, end);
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
    const { pieces } = this;
    const whole = change(this.text);
    const changed: Piece[] = [];
    let joined = "";
    for (const [index, piece] of pieces.length > 1 ? pieces.entries() : []) {
      joined += change(this.text.slice(pieces[index - 1]?.end ?? 0, piece.end));
      append(changed, piece, joined.length);
    }
    if (joined === whole) return traced(whole, changed);
    // The change looked across pieces, so all of the result counts as the request's. A role is trusted, so it comes last.
    const blamed =
      pieces.find(({ path }) => path && path.at(-1) !== "role") ?? pieces.find(({ path }) => path) ?? pieces[0];
    return traced(whole, [{ ...blamed, end: whole.length }]);
  }

  withoutMarkup(): Str {
    return this;
  }

  join(left: Str, right: Str): Str {
    if (left === "" || right === "") return this;
    spend(8);
    return new TracedText(rawText(left) + rawText(right), undefined, [left, right]);
  }
}

function append(pieces: Piece[], { path, block }: Piece, end: number): void {
  spend(8);
  const last = pieces.at(-1);
  if (last && last.path === path && last.block === block) last.end = end;
  else if (end > (last?.end ?? 0)) pieces.push({ end, path, block });
}

function traced(text: string, pieces: Piece[]): Str {
  return text && pieces.some(({ path, block }) => path || block) ? new TracedText(text, pieces) : text;
}

export function piecesOf(text: Str): Piece[] {
  return text instanceof TracedText ? text.pieces : [{ end: rawText(text).length }];
}

export function fromRequest(text: string, path: Path): Str {
  return traced(text, [{ end: text.length, path }]);
}

export function markGenerated(text: Str): Str {
  const block = {};
  spend(piecesOf(text).length * 8);
  return traced(
    rawText(text),
    piecesOf(text).map((piece) => ({ ...piece, block })),
  );
}
