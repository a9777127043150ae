// For the CPU, where Node's binding copies every output. The caller owns the cache, a pool of blocks that is an input
// only, and writes into it the rows that the graph returns for the new tokens.
// The weights push everything else out of the processor's caches, so in a small model each node of a layer costs a
// hundredth of a step, and so do 20 inputs. Hence what is done once for all layers, or only inside a branch.
import { headShapeOf } from "../architecture.ts";
import { type CacheDesign, headAttributes, type Projections, perToken, type Site, unpack } from "./cache-design.ts";

/** Larger blocks are slower to multiply, and smaller ones no faster. */
export const OWNED_BLOCK_SIZE = 64;

/** Each block of a step is scored for its first reader. One that has more is scored again, for all the others. */
export const READINGS = ["first", "shared"] as const;
export type Reading = (typeof READINGS)[number];

export const poolInput = (plane: number): string => `pool.${plane}`;
/** Layers with another number of key-value heads need tables of their own, and names for their sizes. */
export const forHeads = (name: string, keyValueHeads: number): string => `${name}.${keyValueHeads}`;
export const maskInput = (reading: Reading, window: number | null): string => `${reading}_mask.${window ?? "all"}`;

interface Layer extends Projections {
  /** The queries, keys and values before rotation, each [1, tokens, features]. */
  projections: string[];
  /** The pool's keys and values, each [blocks × heads × block size, head size]. */
  pool: string[];
}

/** Turns [1, tokens, any number of heads' features] by the new tokens' positions. */
type Rotate = (part: string, rotary: Layer["rotary"]) => string;

/**
 * Any number of new tokens of one sequence. Its rows are gathered for the fused operator: two copies, which cost
 * little beside a chunk of prefill, or in a short context.
 */
function fusedAttention({ graph, model }: Site): (layer: Layer) => string {
  const lengths = [graph.input("last_position", "int32", [1]), graph.input("total_length", "int32", [])];
  return (layer) => {
    const { projections, pool, rotary = [] } = layer;
    const { keyValueHeads } = headShapeOf(model, layer.layer);
    const rows = graph.input(forHeads("past_rows", keyValueHeads), "int32", [1, keyValueHeads, "past_length"]);
    const past = pool.map((plane) => graph.apply("Gather", [plane, rows]));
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

/**
 * One new token of each of several sequences, reading each block where it lies. A row is one query head of one
 * sequence. A block is scored against its readers' rows, and the softmax is put together from the blocks' sums.
 */
function blockAttention(
  { graph, model }: Site,
  rotate: Rotate,
  attending: Layer,
  readings: readonly Reading[],
): string {
  const { layer, projections, pool, rotary, scale } = attending;
  const { heads, windows } = model;
  const { keyValueHeads, headSize } = headShapeOf(model, layer);
  const group = heads / keyValueHeads;
  const own = (name: string): string => forHeads(name, keyValueHeads);
  const rowsOf = (reading: Reading): string =>
    graph.input(own(`${reading}_rows`), "int32", [`${reading}_blocks`, keyValueHeads, own(`${reading}_readers`)]);
  const rows = { first: rowsOf("first"), shared: rowsOf("shared") };
  const maskOf = (reading: Reading): string => {
    const shape = [`${reading}_blocks`, 1, reading === "first" ? 1 : own("shared_readers"), OWNED_BLOCK_SIZE];
    return graph.input(own(maskInput(reading, windows[layer])), "float32", shape);
  };
  const sharedPlaces = graph.input("shared_places", "int32", ["shared_blocks"]);
  const peaksOfRow = graph.input(own("row_peaks"), "int32", ["rows", own("peaks")]);
  const owners = graph.input("owners", "float32", ["sequences", "first_blocks"]);
  const alongLast = (operator: string, input: string): string => graph.apply(operator, [input, graph.integers(-1)]);
  const weigh = (score: string, peak: string): string => graph.apply("Exp", [graph.apply("Sub", [score, peak])]);

  /** From [blocks, key-value heads, readers' rows, head size + 1] to [sequences, heads × (head size + 1)]. */
  const sumBySequence: Record<Reading, (perBlock: string) => string> = {
    first: (perBlock) => graph.apply("MatMul", [owners, graph.reshape(perBlock, 0, -1)]),
    shared(perBlock) {
      const total = graph.apply("ReduceSum", [perBlock, graph.integers(0)]);
      const byHead = graph.reshape(total, keyValueHeads, -1, group * (headSize + 1));
      return graph.reshape(graph.apply("Transpose", [byHead], { perm: [1, 0, 2] }), 0, -1);
    },
  };

  const [query, key, value] = [rotate(projections[0], rotary), rotate(projections[1], rotary), projections[2]];
  const scoring = { transB: 1, alpha: { float: scale } };
  const all = pool.map((plane) => graph.reshape(plane, -1, keyValueHeads, OWNED_BLOCK_SIZE, headSize));
  const blocks = readings.map((reading) =>
    reading === "first" ? all : all.map((plane) => graph.apply("Gather", [plane, sharedPlaces])),
  );
  const queries = graph.reshape(query, -1, headSize);
  const scores = readings.map((reading, at) => {
    const readers = graph.apply("Gather", [queries, rows[reading]]);
    const product = graph.apply("com.microsoft.FusedMatMul", [readers, blocks[at][0]], scoring);
    return graph.apply("Add", [product, maskOf(reading)]);
  });
  // A token's own key and value aren't in the pool yet.
  const ownPair = [graph.reshape(query, -1, group, headSize), graph.reshape(key, -1, 1, headSize)];
  const ownScore = graph.reshape(graph.apply("com.microsoft.FusedMatMul", ownPair, scoring), -1, 1);

  const blockPeaks = scores.map((score) => graph.reshape(alongLast("ReduceMax", score), -1, 1));
  const peaks = graph.apply("Gather", [graph.apply("Concat", [ownScore, ...blockPeaks], { axis: 0 }), peaksOfRow]);
  const peak = graph.apply("ReduceMax", [peaks, graph.integers(1)], { keepdims: 0 });

  // The sum of a row's weights goes along with its weighted values, as one more feature.
  const sums = readings.map((reading, at) => {
    const weights = weigh(scores[at], graph.apply("Gather", [peak, rows[reading]]));
    const parts = [graph.apply("MatMul", [weights, blocks[at][1]]), alongLast("ReduceSum", weights)];
    return sumBySequence[reading](graph.apply("Concat", parts, { axis: -1 }));
  });
  const past = graph.reshape(sums.length > 1 ? graph.apply("Add", sums) : sums[0], -1, group, headSize + 1);
  const [pastValues, pastWeight] = graph.split(past, -1, headSize, 1);
  const ownWeight = graph.reshape(weigh(ownScore, peak), -1, group, 1);
  const ownValues = graph.apply("Mul", [ownWeight, graph.reshape(value, -1, 1, headSize)]);
  const totals = [graph.apply("Add", [pastValues, ownValues]), graph.apply("Add", [pastWeight, ownWeight])];
  return graph.reshape(graph.apply("Div", totals), 1, -1, heads * headSize);
}

/** Neighbouring layers with the same tables, whose keys one operator can rotate. */
function runsRotatedAlike(layers: Layer[]): Layer[][] {
  const starts = [...layers.keys()].filter((at) => at === 0 || layers[at].rotary !== layers[at - 1].rotary);
  return starts.map((start, run) => layers.slice(start, starts[run + 1]));
}

export const OWNED_CACHE: CacheDesign = {
  activation: "float32",
  hasBatchAxis: true,
  wire(site) {
    const { graph, model } = site;
    const positions = perToken(graph, "position_ids");
    const [isFused, isSharing] = ["is_fused", "is_sharing"].map((name) => graph.input(name, "bool", []));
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
          graph.input(poolInput(2 * index + part), "float32", [forHeads("pool", keyValueHeads), headSize]),
        );
        const layer = { ...projections, projections: unpack(site, projections), pool };
        layers[index] ??= layer;
        return graph.choose(
          isFused,
          () => fused(layer),
          () =>
            graph.choose(
              isSharing,
              () => blockAttention(site, rotate, layer, READINGS),
              () => blockAttention(site, rotate, layer, ["first"]),
            ),
        );
      },
      finish(logits) {
        graph.node("Squeeze", [logits, graph.integers(0)], [graph.output("logits", "float32")]);
        const join = (parts: string[]): string =>
          parts.length > 1 ? graph.apply("Concat", parts, { axis: -1 }) : parts[0];
        const partOf = (some: Layer[], part: number): string => join(some.map(({ projections }) => projections[part]));
        const keys = join(runsRotatedAlike(layers).map((run) => rotate(partOf(run, 1), run[0].rotary)));
        // [2, tokens, each layer's heads × head size]
        graph.node("Concat", [keys, partOf(layers, 2)], [graph.output("new_rows", "float32")], {
          axis: 0,
        });
      },
    };
  },
};
