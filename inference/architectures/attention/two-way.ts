// The fused operators are causal. A run of one image's tokens, which see each other both ways, lets such an operator
// write its keys and values, and then attends again under a mask. The CPU's graph has a masked path of its own.
import type { Activation } from "../../weights/blocks/block-form.ts";
import { headShapeOf } from "../architecture.ts";
import { IMAGE_INPUTS } from "../image-inputs.ts";
import { type Projections, perToken, type Site, unpack } from "./cache-design.ts";

/**
 * Gives `causal`, [tokens, the heads' features] of `type`, unless the run is an image. `cached` gives the sequence's
 * `length` keys and then its values, the new ones included, each [key-value heads, length, head size].
 */
export function orTwoWay(
  site: Site,
  projections: Projections,
  causal: string,
  type: Activation,
  cached: (length: string) => string[],
): string {
  const { graph, model } = site;
  if (!model.imageUse?.isTwoWay) return causal;
  const { layer, rotary, scale } = projections;
  const { keyValueHeads, headSize } = headShapeOf(model, layer);
  const group = model.heads / keyValueHeads;
  const width = model.heads * headSize;
  const swap = (value: string): string => graph.apply("Transpose", [value], { perm: [1, 0, 2] });

  function masked(): string {
    const mask = graph.input(IMAGE_INPUTS.mask(model.windows[layer]), "float32", ["image_queries", "image_keys"]);
    const [keys, values] = cached(graph.apply("Shape", [mask], { start: 1 })).map((part) =>
      graph.cast(part, "float32"),
    );
    const unturned = graph.reshape(unpack(site, projections)[0], 1, -1, width);
    const turned = rotary
      ? graph.apply("com.microsoft.RotaryEmbedding", [unturned, perToken(graph, "position_ids"), ...rotary])
      : unturned;
    const scaled = graph.apply("Mul", [graph.cast(turned, "float32"), graph.float(scale)]);
    // A row is one query head of one token.
    const queries = graph.reshape(swap(graph.reshape(scaled, -1, keyValueHeads, group * headSize)), 0, -1, headSize);
    const scores = graph.apply("MatMul", [queries, graph.apply("Transpose", [keys], { perm: [0, 2, 1] })]);
    const attended = graph.apply("MatMul", [graph.apply("Softmax", [graph.apply("Add", [scores, mask])]), values]);
    return graph.reshape(swap(graph.reshape(attended, 0, -1, group * headSize)), -1, width);
  }

  // Since one branch reads `causal`, neither runs before the cache is written.
  const chosen = graph.choose(graph.input(IMAGE_INPUTS.isTwoWay, "bool", []), masked, () =>
    graph.cast(causal, "float32"),
  );
  return type === "float32" ? chosen : graph.cast(chosen, type);
}
