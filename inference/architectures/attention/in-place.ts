// Attention that reads the blocks of the CPU's pool where they lie. owned.ts chooses among these and the fused operator.
import type { Graph } from "../../onnx/graph.ts";
import { headShapeOf } from "../architecture.ts";
import type { Projections, Site } from "./cache-design.ts";

export type PoolType = "float32" | "float16";

/** Larger blocks are slower to multiply, and smaller ones no faster. */
export const OWNED_BLOCK_SIZE = 64;

/** Each block of a step is scored for its first reader. One that has more is scored again, for all the others. */
export const READINGS = ["first", "shared"] as const;
export type Reading = (typeof READINGS)[number];

/** Layers with another number of key-value heads need tables of their own, and names for their sizes. */
export const forHeads = (name: string, keyValueHeads: number): string => `${name}.${keyValueHeads}`;
export const maskInput = (reading: Reading | "lone", window: number | null): string =>
  `${reading}_mask.${window ?? "all"}`;

export interface Layer extends Projections {
  /** The queries, keys and values before rotation, each [1, tokens, features]. */
  projections: string[];
  /** The pool's keys and values, each [tiles, a tile's blocks × heads × block size, head size]. */
  pool: string[];
  poolType: PoolType;
}

/** Turns [1, tokens, any number of heads' features] by the new tokens' positions. */
export type Rotate = (part: string, rotary: Layer["rotary"]) => string;

export function widened(graph: Graph, { poolType }: Layer, part: string): string {
  return poolType === "float32" ? part : graph.cast(part, "float32");
}

/**
 * `multiply` is given each tile of a plane in 32 bits, as [blocks, key-value heads, block size, head size], and the same
 * tile of each of the `factors`. The CPU has no product of 16-bit floats, and widening a long context in one piece
 * takes twice as long, because the copy doesn't stay in the processor's caches.
 */
function overTiles(
  { graph, model }: Site,
  layer: Layer,
  plane: string,
  factors: string[],
  multiply: (blocks: string, ...factors: string[]) => string,
): string {
  const { keyValueHeads, headSize } = headShapeOf(model, layer.layer);
  const tiles = graph.reshape(plane, 0, -1, keyValueHeads, OWNED_BLOCK_SIZE, headSize);
  if (layer.poolType === "float32") return multiply(tiles, ...factors);
  return graph.mapSlices(
    [[tiles, layer.poolType], ...factors.map((factor): [string, "float32"] => [factor, "float32"])],
    ([tile, ...slices]) => multiply(widened(graph, layer, tile), ...slices),
  );
}

function scoresOf(graph: Graph, { scale }: Layer, queries: string, keys: string): string {
  return graph.apply("com.microsoft.FusedMatMul", [queries, keys], { transB: 1, alpha: { float: scale } });
}

/**
 * A few new tokens of one sequence, such as a token and its draft. A row is one query head of one token. Its scores
 * for all blocks, and then for the new tokens, are laid side by side for one softmax.
 */
export function loneAttention(site: Site, rotate: Rotate, layer: Layer): string {
  const { graph, model } = site;
  const { projections, pool, rotary } = layer;
  const { keyValueHeads, headSize } = headShapeOf(model, layer.layer);
  const groupWidth = (model.heads / keyValueHeads) * headSize;
  const own = (name: string): string => forHeads(name, keyValueHeads);
  const mask = graph.input(own(maskInput("lone", model.windows[layer.layer])), "float32", [
    own("lone_rows"),
    "lone_keys",
  ]);
  const swap = (value: string): string => graph.apply("Transpose", [value], { perm: [1, 0, 2] });
  const byHead = (part: string, width: number): string => swap(graph.reshape(part, -1, keyValueHeads, width));
  /** Between [tiles, blocks, key-value heads, rows, block size] and [key-value heads, rows, tiles, blocks, block size]. */
  const swapPairs = (value: string): string => graph.apply("Transpose", [value], { perm: [2, 3, 0, 1, 4] });

  const queries = graph.reshape(byHead(rotate(projections[0], rotary), groupWidth), 0, -1, headSize);
  const [keys, values] = [rotate(projections[1], rotary), projections[2]].map((part) => byHead(part, headSize));
  const pastScores = overTiles(site, layer, pool[0], [], (blocks) => scoresOf(graph, layer, queries, blocks));
  const parts = [graph.reshape(swapPairs(pastScores), 0, 0, -1), scoresOf(graph, layer, queries, keys)];
  const weights = graph.apply("Softmax", [graph.apply("Add", [graph.apply("Concat", parts, { axis: -1 }), mask])]);

  const [pastWeights, newWeights] = [graph.name("past_weights"), graph.name("new_weights")];
  graph.node("Split", [weights, graph.input("lone_split", "int64", [2])], [pastWeights, newWeights], { axis: -1 });
  const byBlock = swapPairs(graph.apply("Reshape", [pastWeights, graph.input("lone_tiling", "int64", [5])]));
  const perBlock = overTiles(site, layer, pool[1], [byBlock], (blocks, part) => graph.apply("MatMul", [part, blocks]));
  const past = graph.apply("ReduceSum", [perBlock, graph.integers(0, 1)], { keepdims: 0 });
  const attended = graph.apply("Add", [past, graph.apply("MatMul", [newWeights, values])]);
  return graph.reshape(swap(graph.reshape(attended, 0, -1, groupWidth)), 1, -1, model.heads * headSize);
}

/**
 * One new token of each of several sequences, reading each block where it lies. A row is one query head of one
 * sequence. A block is scored against its readers' rows, and the softmax is put together from the blocks' sums.
 */
export function blockAttention(site: Site, rotate: Rotate, attending: Layer, readings: readonly Reading[]): string {
  const { graph, model } = site;
  const { layer, projections, pool, rotary } = attending;
  const { heads, windows } = model;
  const { keyValueHeads, headSize } = headShapeOf(model, layer);
  const group = heads / keyValueHeads;
  const own = (name: string): string => forHeads(name, keyValueHeads);
  const blockAxes = { first: ["tiles", "tile_blocks"], shared: ["shared_blocks"] };
  const rowsOf = (reading: Reading): string =>
    graph.input(own(`${reading}_rows`), "int32", [...blockAxes[reading], keyValueHeads, own(`${reading}_readers`)]);
  const rows = { first: rowsOf("first"), shared: rowsOf("shared") };
  const maskOf = (reading: Reading): string => {
    const shape = [...blockAxes[reading], 1, reading === "first" ? 1 : own("shared_readers"), OWNED_BLOCK_SIZE];
    return graph.input(own(maskInput(reading, windows[layer])), "float32", shape);
  };
  const sharedPlaces = graph.input("shared_places", "int32", ["shared_blocks"]);
  const peaksOfRow = graph.input(own("row_peaks"), "int32", ["rows", own("peaks")]);
  const owners = graph.input("owners", "float32", ["sequences", "first_blocks"]);
  const alongLast = (operator: string, input: string): string => graph.apply(operator, [input, graph.integers(-1)]);
  const weigh = (score: string, peak: string): string => graph.apply("Exp", [graph.apply("Sub", [score, peak])]);

  /** From [blocks, key-value heads, readers' rows, head size + 1] to [sequences, heads × (head size + 1)]. */
  const sumBySequence: Record<Reading, (perBlock: string) => string> = {
    first: (perBlock) => graph.apply("MatMul", [owners, graph.reshape(perBlock, -1, heads * (headSize + 1))]),
    shared(perBlock) {
      const total = graph.apply("ReduceSum", [perBlock, graph.integers(0)]);
      const byHead = graph.reshape(total, keyValueHeads, -1, group * (headSize + 1));
      return graph.reshape(graph.apply("Transpose", [byHead], { perm: [1, 0, 2] }), 0, -1);
    },
  };

  const [query, key, value] = [rotate(projections[0], rotary), rotate(projections[1], rotary), projections[2]];
  type Product = (plane: string, factor: string, multiply: (blocks: string, factor: string) => string) => string;
  const withBlocks: Record<Reading, Product> = {
    first: (plane, factor, multiply) => overTiles(site, attending, plane, [factor], multiply),
    shared(plane, factor, multiply) {
      const all = graph.reshape(plane, -1, keyValueHeads, OWNED_BLOCK_SIZE, headSize);
      return multiply(widened(graph, attending, graph.apply("Gather", [all, sharedPlaces])), factor);
    },
  };
  const queries = graph.reshape(query, -1, headSize);
  const scores = readings.map((reading) => {
    const readers = graph.apply("Gather", [queries, rows[reading]]);
    const product = withBlocks[reading](pool[0], readers, (blocks, part) => scoresOf(graph, attending, part, blocks));
    return graph.apply("Add", [product, maskOf(reading)]);
  });
  // A token's own key and value aren't in the pool yet.
  const [ownQuery, ownKey] = [graph.reshape(query, -1, group, headSize), graph.reshape(key, -1, 1, headSize)];
  const ownScore = graph.reshape(scoresOf(graph, attending, ownQuery, ownKey), -1, 1);

  const blockPeaks = scores.map((score) => graph.reshape(alongLast("ReduceMax", score), -1, 1));
  const peaks = graph.apply("Gather", [graph.apply("Concat", [ownScore, ...blockPeaks], { axis: 0 }), peaksOfRow]);
  const peak = graph.apply("ReduceMax", [peaks, graph.integers(1)], { keepdims: 0 });

  // The sum of a row's weights goes along with its weighted values, as one more feature.
  const sums = readings.map((reading, at) => {
    const weights = weigh(scores[at], graph.apply("Gather", [peak, rows[reading]]));
    const values = withBlocks[reading](pool[1], weights, (blocks, part) => graph.apply("MatMul", [part, blocks]));
    const parts = [values, alongLast("ReduceSum", weights)];
    return sumBySequence[reading](graph.apply("Concat", parts, { axis: -1 }));
  });
  const past = graph.reshape(sums.length > 1 ? graph.apply("Add", sums) : sums[0], -1, group, headSize + 1);
  const [pastValues, pastWeight] = graph.split(past, -1, headSize, 1);
  const ownWeight = graph.reshape(weigh(ownScore, peak), -1, group, 1);
  const ownValues = graph.apply("Mul", [ownWeight, graph.reshape(value, -1, 1, headSize)]);
  const totals = [graph.apply("Add", [pastValues, ownValues]), graph.apply("Add", [pastWeight, ownWeight])];
  return graph.reshape(graph.apply("Div", totals), 1, -1, heads * headSize);
}
