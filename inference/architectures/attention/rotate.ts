// The fused operators take a token's row of the tables from its place in the cache, and turn only some widths of a head.
import { type Architecture, headShapeOf } from "../architecture.ts";
import { IMAGE_INPUTS } from "../image-inputs.ts";
import type { Layers } from "../layers.ts";
import type { Rope } from "../rope.ts";
import { type Projections, perToken, unpack } from "./cache-design.ts";

export function needsRotatingApart(model: Architecture, layer: number, { frequencies, short }: Rope): boolean {
  return Boolean(short || model.imageUse?.pairAxes) || 2 * frequencies.length < headShapeOf(model, layer).headSize;
}

/** Each token's row, as [tokens, 1], then the cosines and the sines that it is a row of. */
function rotaryInputs(layers: Layers, rope: Rope): string[] {
  const { graph, model } = layers;
  if (model.imageUse?.pairAxes) {
    return [graph.input(IMAGE_INPUTS.tokenPlaces, "int64", ["tokens", 1]), ...layers.tokenRotaryTables(rope)];
  }
  const positions = perToken(graph, "position_ids");
  const skipped = rope.short && graph.apply("Mul", [perToken(graph, "is_long"), graph.integers(rope.short.length)]);
  const rows = graph.reshape(skipped ? graph.apply("Add", [positions, skipped]) : positions, -1, 1);
  return [rows, ...layers.rotaryTables(rope)];
}

/** Norms and turns the queries and keys, so that attention has neither left to do. */
export function rotateApart(layers: Layers, projections: Projections, rope: Rope): Projections {
  const { graph, model, design } = layers;
  const { heads } = model;
  const { keyValueHeads, headSize } = headShapeOf(model, projections.layer);
  const width = (heads + 2 * keyValueHeads) * headSize;
  // Each token counts as a sequence, since the operator takes none that is longer than its tables.
  const rotary = rotaryInputs(layers, rope);
  const parts = unpack(layers, projections).map((part, index) => {
    const count = index ? keyValueHeads : heads;
    const byToken = graph.reshape(part, -1, 1, count * headSize);
    if (index === 2) return byToken;
    return graph.apply("com.microsoft.RotaryEmbedding", [byToken, ...rotary], {
      num_heads: count,
      rotary_embedding_dim: 2 * rope.frequencies.length,
    });
  });
  const packed = graph.reshape(
    graph.apply("Concat", parts, { axis: -1 }),
    ...(design.hasBatchAxis ? [1] : []),
    -1,
    width,
  );
  return { ...projections, packed, norms: undefined, rotary: undefined };
}
