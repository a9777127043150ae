// Where top-k and top-p cut a vocabulary, found without sorting it.

/** The k-th largest value, by one pass with a min-heap of the largest so far. */
export function kthLargest(values: Float32Array, k: number): number {
  const heap = new Float32Array(k).fill(Number.NEGATIVE_INFINITY);
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (!(value > heap[0])) continue;
    let place = 0;
    for (let child = 1; child < k; child = 2 * place + 1) {
      if (child + 1 < k && heap[child + 1] < heap[child]) child++;
      if (heap[child] >= value) break;
      heap[place] = heap[child];
      place = child;
    }
    heap[place] = value;
  }
  return heap[0];
}

/** Adding weights from the largest down, the one that reaches `mass`, and how many equal to it that takes. */
export function massCutoff(weights: readonly number[], mass: number): { weight: number; ties: number } {
  let candidates = weights;
  let needed = mass;
  for (;;) {
    const pivot = candidates[candidates.length >> 1];
    const larger: number[] = [];
    const smaller: number[] = [];
    let largerMass = 0;
    for (const weight of candidates) {
      if (weight < pivot) smaller.push(weight);
      if (weight <= pivot) continue;
      larger.push(weight);
      largerMass += weight;
    }
    if (larger.length && largerMass >= needed) {
      candidates = larger;
      continue;
    }
    needed -= largerMass;
    const pivotMass = pivot * (candidates.length - larger.length - smaller.length);
    if (pivotMass >= needed || !smaller.length) return { weight: pivot, ties: Math.max(Math.ceil(needed / pivot), 1) };
    needed -= pivotMass;
    candidates = smaller;
  }
}
