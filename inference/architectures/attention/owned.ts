// For the CPU, where Node's binding copies every output. The caller owns the cache, a pool of blocks that is an input
// only, and writes into it the rows that the graph returns for the new tokens.
// The weights push everything else out of the processor's caches, so in a small model each node of a layer costs a
// hundredth of a step, and so do 20 inputs. Hence what is done once for all layers, or only inside a branch.
import type { Graph } from "../../onnx/graph.ts";
import { headShapeOf } from "../architecture.ts";
import { type CacheDesign, headAttributes, perToken, type Site, unpack } from "./cache-design.ts";
import {
  blockAttention,
  forHeads,
  type Layer,
  loneAttention,
  type PoolType,
  READINGS,
  type Rotate,
  widened,
} from "./in-place.ts";

export const poolInput = (plane: number): string => `pool.${plane}`;

const LARGEST_FLOAT16 = 65504;

/** An infinity in the pool would spoil even the sums that give it no weight, so a value that is too large is capped. */
function narrowed(graph: Graph, rows: string): string {
  return graph.cast(
    graph.apply("Clip", [rows, graph.float(-LARGEST_FLOAT16), graph.float(LARGEST_FLOAT16)]),
    "float16",
  );
}

/**
 * Any number of new tokens of one sequence. Its rows are gathered for the fused operator. Those copies cost
 * little beside a chunk of prefill, or in a short context.
 */
function fusedAttention({ graph, model }: Site): (layer: Layer) => string {
  const lengths = [graph.input("last_position", "int32", [1]), graph.input("total_length", "int32", [])];
  return (layer) => {
    const { projections, pool, rotary = [] } = layer;
    const { keyValueHeads } = headShapeOf(model, layer.layer);
    const rows = graph.input(forHeads("past_rows", keyValueHeads), "int32", [keyValueHeads, "past_length"]);
    const past = pool.map((plane) => widened(graph, layer, graph.apply("Gather", [plane, rows], { axis: 1 })));
    const outputs = ["attended", "present_key", "present_value"].map((hint) => graph.name(hint));
    graph.node(
      "com.microsoft.GroupQueryAttention",
      [...projections, ...past, ...lengths, ...rotary],
      outputs,
      headAttributes(model, layer),
    );
    return outputs[0];
  };
}

/** Neighbouring layers with the same tables, whose keys one operator can rotate. */
function runsRotatedAlike(layers: Layer[]): Layer[][] {
  const starts = [...layers.keys()].filter((at) => at === 0 || layers[at].rotary !== layers[at - 1].rotary);
  return starts.map((start, run) => layers.slice(start, starts[run + 1]));
}

export const ownedCache = (poolType: PoolType): CacheDesign => ({
  activation: "float32",
  hasBatchAxis: true,
  wire(site) {
    const { graph, model } = site;
    const positions = perToken(graph, "position_ids");
    const [isFused, isLone, isSharing] = ["is_fused", "is_lone", "is_sharing"].map((name) =>
      graph.input(name, "bool", []),
    );
    const rotate: Rotate = (part, rotary) =>
      rotary ? graph.apply("com.microsoft.RotaryEmbedding", [part, positions, ...rotary]) : part;
    const fused = fusedAttention(site);
    const layers: Layer[] = [];

    return {
      ids: graph.input("input_ids", "int32", ["tokens"]),
      wanted: graph.input("wanted", "int32", ["wanted_tokens"]),
      attend(projections) {
        const index = projections.layer;
        const { keyValueHeads, headSize } = headShapeOf(model, index);
        const pool = [0, 1].map((part) =>
          graph.input(poolInput(2 * index + part), poolType, ["tiles", forHeads("pool", keyValueHeads), headSize]),
        );
        const layer = { ...projections, projections: unpack(site, projections), pool, poolType };
        layers[index] ??= layer;
        const several = (): string =>
          graph.choose(
            isSharing,
            () => blockAttention(site, rotate, layer, READINGS),
            () => blockAttention(site, rotate, layer, ["first"]),
          );
        const inPlace = (): string => graph.choose(isLone, () => loneAttention(site, rotate, layer), several);
        return graph.choose(isFused, () => fused(layer), inPlace);
      },
      finish(logits) {
        graph.node("Squeeze", [logits, graph.integers(0)], [graph.output("logits", "float32")]);
        const join = (parts: string[]): string =>
          parts.length > 1 ? graph.apply("Concat", parts, { axis: -1 }) : parts[0];
        const partOf = (some: Layer[], part: number): string => join(some.map(({ projections }) => projections[part]));
        const keys = join(runsRotatedAlike(layers).map((run) => rotate(partOf(run, 1), run[0].rotary)));
        // [2, tokens, each layer's heads × head size]
        const rows = [keys, partOf(layers, 2)].map((part) => (poolType === "float16" ? narrowed(graph, part) : part));
        graph.node("Concat", rows, [graph.output("new_rows", poolType)], { axis: 0 });
        graph.separateLookups();
      },
    };
  },
});
