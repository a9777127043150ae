import type { Splitter } from "./batches.ts";

const [NEWLINE, SPACE, QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] =
  Buffer.from('\n "\\,[]{}');

/** The items of a JSON array, or objects that follow one another as jq prints them. Only their nesting is read. */
export class ValueSplitter implements Splitter {
  start = 0;
  startLine = 1;
  private line = 1;
  private inArray = false;
  private inRow = false;
  private inString = false;
  /** How far an escape at the end of one chunk reaches into the next. */
  private overhang = 0;
  /** Open brackets in the row. */
  private depth = 0;

  constructor(private readonly label: string) {}

  /** After a fault in the nesting, nobody can tell where the next row starts. */
  private fail(line: number, reason: string): never {
    throw new Error(`${this.label}, line ${line}: Invalid JSON: ${reason}`);
  }

  /** The index after the string's closing quote, or the chunk's end. */
  private skipString(chunk: Buffer, from: number): number {
    let index = from;
    while (index < chunk.length) {
      const byte = chunk[index++];
      if (byte === BACKSLASH) index++;
      else if (byte === QUOTE) return index;
      else if (byte === NEWLINE) this.fail(this.line, "a string has no closing quote, or an unescaped line break");
    }
    this.inString = true;
    this.overhang = index - chunk.length;
    return chunk.length;
  }

  /** Whether this byte, which is outside any row and not blank, starts one. */
  private startsRow(byte: number): boolean {
    if (byte === (this.inArray ? CLOSE_LIST : OPEN_LIST)) {
      this.inArray = !this.inArray;
      return false;
    }
    if (byte === COMMA) return false;
    return this.inArray || byte === OPEN_OBJECT || this.fail(this.line, "there is text after the last row");
  }

  split(chunk: Buffer, offset: number): number[] {
    const spans: number[] = [];
    const endRow = (end: number): void => {
      spans.push(this.start, offset + end, this.startLine);
      this.inRow = false;
    };
    let index = 0;
    if (this.inString) {
      this.inString = false;
      index = this.skipString(chunk, this.overhang);
    }
    while (index < chunk.length) {
      const byte = chunk[index++];
      if (byte === NEWLINE) this.line++;
      if (byte <= SPACE) continue;
      // A row with no brackets, such as null, runs up to the next separator.
      if (this.inRow && !this.depth && (byte === COMMA || byte === CLOSE_LIST)) endRow(index - 1);
      if (!this.inRow) {
        if (!this.startsRow(byte)) continue;
        this.inRow = true;
        this.start = offset + index - 1;
        this.startLine = this.line;
      }
      if (byte === QUOTE) index = this.skipString(chunk, index);
      else if (byte === OPEN_OBJECT || byte === OPEN_LIST) this.depth++;
      else if ((byte === CLOSE_OBJECT || byte === CLOSE_LIST) && this.depth && !--this.depth) endRow(index);
    }
    if (!this.inRow) this.start = offset + chunk.length;
    return spans;
  }

  end(): number[] {
    if (this.inRow) this.fail(this.startLine, "the row that starts here never ends. Is the file cut short?");
    return this.inArray ? this.fail(this.line, 'the array has no closing "]". Is the file cut short?') : [];
  }
}
