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
