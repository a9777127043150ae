import { ModelError } from "../../../workers/model-error.ts";
import { patchPlaces, type VisionFamily } from "./tower.ts";

export const gemma3: VisionFamily = {
  build(layers, { hiddenSize, mergeSize, normEpsilon }) {
    const { graph, textSize } = layers;
    const byToken = graph.reshape(layers.siglip(), -1, mergeSize ** 2, hiddenSize);
    const pooled = graph.apply("ReduceMean", [byToken, graph.integers(1)], { keepdims: 0 });
    const scales = layers.weight("multi_modal_projector.mm_soft_emb_norm.weight", [hiddenSize], 1);
    const normed = graph.apply("SimplifiedLayerNormalization", [pooled, scales], { epsilon: { float: normEpsilon } });
    const projection = layers.weight("multi_modal_projector.mm_input_projection_weight", [hiddenSize, textSize]);
    return [graph.apply("MatMul", [normed, projection])];
  },

  inputs({ side, mergeSize }, rows, columns) {
    if (rows !== side || columns !== side) {
      throw new ModelError("corrupt", "The image processor's size doesn't fit image_size in config.json");
    }
    return { positions: Int32Array.from(patchPlaces(side, side, mergeSize), ([row, column]) => row * side + column) };
  },
};
