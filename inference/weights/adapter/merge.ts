// The arithmetic of LoRA on a matrix that comes a few rows at a time. Each function changes the pieces in place.

/** Can be asked for more than once. */
export type Rows = () => Iterable<Float32Array>;

/** A product of two matrices: `left` has `rank` columns, and `right` has `rank` rows. */
export interface LowRank {
  left: Float32Array;
  right: Float32Array;
  rank: number;
  scale: number;
}

export function editRows(rows: Rows, columns: number, edit: (row: Float32Array, index: number) => void): Rows {
  return function* () {
    let index = 0;
    for (const piece of rows()) {
      for (let start = 0; start < piece.length; start += columns) edit(piece.subarray(start, start + columns), index++);
      yield piece;
    }
  };
}

export function transposed(matrix: Float32Array, rows: number): Float32Array {
  const columns = matrix.length / rows;
  return matrix.map((_, i) => matrix[(i % rows) * columns + Math.floor(i / rows)]);
}

export function addProduct(rows: Rows, columns: number, { left, right, rank, scale }: LowRank): Rows {
  // Four terms in each pass over a row take less than half the time. Those past the rank count for nothing.
  const terms = Array.from({ length: Math.ceil(rank / 4) * 4 }, (_, k) => right.subarray((k % rank) * columns));
  return editRows(rows, columns, (row, index) => {
    const factor = (k: number): number => (k < rank ? scale * left[index * rank + k] : 0);
    for (let k = 0; k < rank; k += 4) {
      const [a, b, c, d] = terms.slice(k, k + 4);
      const [p, q, r, s] = [factor(k), factor(k + 1), factor(k + 2), factor(k + 3)];
      for (let i = 0; i < columns; i++) row[i] += p * a[i] + q * b[i] + r * c[i] + s * d[i];
    }
  });
}

/** DoRA gives each output's weights a length of their own. A linear layer has an output in each row. */
export function setRowLengths(rows: Rows, columns: number, lengths: Float32Array): Rows {
  return editRows(rows, columns, (row, index) => {
    let squares = 0;
    for (let i = 0; i < columns; i++) squares += row[i] * row[i];
    const factor = lengths[index] / Math.sqrt(squares);
    for (let i = 0; i < columns; i++) row[i] *= factor;
  });
}

/** An embedding has an output in each column, so it is read twice. */
export function setColumnLengths(rows: Rows, columns: number, lengths: Float32Array): Rows {
  return function* () {
    const squares = new Float64Array(columns);
    for (const piece of rows()) for (let i = 0; i < piece.length; i++) squares[i % columns] += piece[i] * piece[i];
    const factors = squares.map((sum, column) => lengths[column] / Math.sqrt(sum));
    yield* editRows(rows, columns, (row) => {
      for (let i = 0; i < columns; i++) row[i] *= factors[i];
    })();
  };
}
