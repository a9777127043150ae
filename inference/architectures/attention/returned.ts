import type { Activation } from "../../weights/blocks/block-form.ts";
import { headShapeOf } from "../architecture.ts";
import { type CacheDesign, headAttributes, unpack } from "./cache-design.ts";
import { orTwoWay } from "./two-way.ts";

/**
 * The usual shape of an export: one sequence, whose whole cache goes in and comes out again, longer. `cached` is the type
 * of that cache, and the one that attention computes in.
 */
export const returnedCache = (activation: Activation, cached = activation): CacheDesign => ({
  activation,
  wire(site) {
    const { graph, model } = site;
    const { heads, vocabularySize } = model;
    const ids = graph.reshape(graph.input("input_ids", "int64", [1, "sequence_length"]), -1);
    const mask = graph.input("attention_mask", "int64", [1, "total_sequence_length"]);
    const length = graph.apply("Shape", [mask], { start: 1 });
    const lastPosition = graph.cast(graph.apply("Sub", [length, graph.integers(1)]), "int32");
    const total = graph.cast(graph.apply("Squeeze", [length]), "int32");
    const returned = new Set<number>();
    const fitted = (value: string, type: Activation): string =>
      cached === activation ? value : graph.cast(value, type);

    return {
      ids,
      wanted: graph.integers(-1),
      attend(projections) {
        const { layer, rotary = [] } = projections;
        const { keyValueHeads, headSize } = headShapeOf(model, layer);
        const shape = (tokens: string): (string | number)[] => [1, keyValueHeads, tokens, headSize];
        const packed = graph.reshape(projections.packed, 1, -1, (heads + 2 * keyValueHeads) * headSize);
        const parts = [`${layer}.key`, `${layer}.value`];
        const past = parts.map((part) => graph.input(`past_key_values.${part}`, cached, shape("past_length")));
        const present = parts.map((part) =>
          returned.has(layer) ? graph.name("repeated") : graph.output(`present.${part}`, cached, shape("total_length")),
        );
        returned.add(layer);
        const attended = graph.name("attended");
        const toCached = (value: string): string => fitted(value, cached);
        graph.node(
          "com.microsoft.GroupQueryAttention",
          [
            ...unpack(site, { ...projections, packed }).map(toCached),
            ...past,
            lastPosition,
            total,
            ...rotary.map(toCached),
          ],
          [attended, ...present],
          headAttributes(model, projections),
        );
        const causal = graph.reshape(fitted(attended, activation), -1, heads * headSize);
        return orTwoWay(site, { ...projections, packed }, causal, activation, () =>
          present.map((part) => graph.reshape(part, keyValueHeads, -1, headSize)),
        );
      },
      finish(logits) {
        const output = graph.output("logits", "float32", [1, 1, vocabularySize]);
        graph.node("Unsqueeze", [logits, graph.integers(0)], [output]);
      },
    };
  },
});

export const RETURNED_CACHE: CacheDesign = returnedCache("float32");
