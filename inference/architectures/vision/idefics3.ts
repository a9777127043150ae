import { patchPlaces, type VisionFamily } from "./tower.ts";

const { fround } = Math;

/**
 * The row or column of the position table for each of `count` patches. transformers finds it by comparing fractions in
 * 32-bit floats, whose rounding decides for a patch that lies on a bound.
 */
function buckets(count: number, side: number): number[] {
  const bounds = Array.from({ length: side - 1 }, (_, at) => fround((at + 1) / side));
  return Array.from({ length: count }, (_, patch) => {
    const fraction = fround(patch * fround(1 / count));
    return bounds.filter((bound) => bound <= fraction).length;
  });
}

export const idefics3: VisionFamily = {
  build(layers, { hiddenSize, mergeSize }) {
    const width = hiddenSize * mergeSize ** 2;
    const shuffled = layers.graph.reshape(layers.siglip(), -1, width);
    return [layers.multiply("connector.modality_projection.proj", shuffled, [layers.textSize, width])];
  },

  inputs({ side, mergeSize }, rows, columns) {
    const [down, across] = [buckets(rows, side), buckets(columns, side)];
    const places = patchPlaces(rows, columns, mergeSize);
    return { positions: Int32Array.from(places, ([row, column]) => down[row] * side + across[column]) };
  },
};
