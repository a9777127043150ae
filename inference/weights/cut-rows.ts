import type { Tensor } from "./tensor-source.ts";

/** Cuts a matrix into several of `rowCounts` rows. It is read once, so they must be read whole and in order. */
export function cutRows(pieces: Tensor, columns: number, rowCounts: number[]): Tensor[] {
  const { takeRows } = pieces;
  if (takeRows) {
    let end = 0;
    return rowCounts.map((count) => {
      end += count;
      return takeRows(end - count, count);
    });
  }
  const source = pieces[Symbol.iterator]();
  let rest: Float32Array = new Float32Array();
  return rowCounts.map(function* (rows) {
    for (let wanted = rows * columns; wanted > 0; ) {
      if (!rest.length) rest = source.next().value;
      const piece = rest.subarray(0, wanted);
      rest = rest.subarray(piece.length);
      wanted -= piece.length;
      yield piece;
    }
  });
}

/** Enough rows to tell a column's size to a few percent. */
const SAMPLE_ROWS = 512;

/** The same rows, with the first pieces joined into one that is large enough to stand for the matrix. */
export function* withSampleFirst(pieces: Iterable<Float32Array>, columns: number): Generator<Float32Array> {
  const source = pieces[Symbol.iterator]();
  const first: Float32Array[] = [];
  let [next, length] = [source.next(), 0];
  for (; !next.done && length < SAMPLE_ROWS * columns; next = source.next()) {
    first.push(next.value);
    length += next.value.length;
  }
  const sample = new Float32Array(length);
  for (const piece of first.reverse()) {
    length -= piece.length;
    sample.set(piece, length);
  }
  yield sample;
  for (; !next.done; next = source.next()) yield next.value;
}
