import type { Splitter } from "./batches.ts";

const NEWLINE = 0x0a;

/** JSON Lines. */
export class LineSplitter implements Splitter {
  start = 0;
  startLine = 1;

  split(chunk: Buffer, offset: number): number[] {
    const spans: number[] = [];
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, end + 1)) {
      spans.push(this.start, offset + end, this.startLine++);
      this.start = offset + end + 1;
    }
    return spans;
  }

  end(offset: number): number[] {
    return offset > this.start ? [this.start, offset, this.startLine] : [];
  }
}
