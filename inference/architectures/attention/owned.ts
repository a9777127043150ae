// For the CPU, where Node's binding copies every output. The caller owns the cache, a pool of blocks that is an input
// only, and writes into it the rows that the graph returns for the new tokens.
import { type CacheDesign, headAttributes, type Site, unpack } from "./cache-design.ts";

/** Larger blocks are slower to multiply, and smaller ones no faster. */
export const OWNED_BLOCK_SIZE = 64;

/** A block that one sequence of a step reads, or one that several do. Each kind is a run of the pool. */
export const BLOCK_KINDS = ["private", "shared"] as const;
export type BlockKind = (typeof BLOCK_KINDS)[number];

export const poolInput = (kind: BlockKind, part: "keys" | "values", layer: number): string =>
  `${kind}_${part}.${layer}`;
export const maskInput = (kind: BlockKind, window: number | null): string => `${kind}_mask.${window ?? "all"}`;

/** One layer's rotated queries and keys and its values, each [1, tokens, features], and the pool's tensors. */
interface Layer {
  index: number;
  query: string;
  key: string;
  value: string;
  pool: Record<BlockKind, { keys: string; values: string }>;
}

/**
 * Any number of new tokens of one sequence. Its rows are gathered for the fused operator: two copies, which cost
 * little beside a chunk of prefill, or in a short context.
 */
function fusedAttention({ graph, model }: Site): (layer: Layer) => string {
  const { keyValueHeads, headSize } = model;
  const rows = graph.input("past_rows", "int32", [1, keyValueHeads, "past_length"]);
  const lengths = [graph.input("last_position", "int32", [1]), graph.input("total_length", "int32", [])];
  return ({ index, query, key, value, pool }) => {
    const past = [pool.private.keys, pool.private.values].map((blocks) =>
      graph.apply("Gather", [graph.reshape(blocks, -1, headSize), rows]),
    );
    const outputs = ["attended", "present_key", "present_value"].map((hint) => graph.name(hint));
    const inputs = [query, key, value, ...past, ...lengths];
    graph.node("com.microsoft.GroupQueryAttention", inputs, outputs, headAttributes(model, index));
    return outputs[0];
  };
}

/**
 * One new token of each of several sequences, reading each block once, where it lies. A row is one query head of one
 * sequence. A block is scored against its readers' rows, and the softmax is put together from the blocks' sums.
 */
function blockAttention({ graph, model }: Site): (layer: Layer, kinds: readonly BlockKind[]) => string {
  const { heads, keyValueHeads, headSize, windows } = model;
  const group = heads / keyValueHeads;
  const rowsOf = (kind: BlockKind): string =>
    graph.input(`${kind}_rows`, "int32", [`${kind}_blocks`, keyValueHeads, `${kind}_readers`]);
  const rows = { private: rowsOf("private"), shared: rowsOf("shared") };
  for (const kind of BLOCK_KINDS) {
    const shape = [`${kind}_blocks`, 1, kind === "private" ? 1 : "shared_readers", OWNED_BLOCK_SIZE];
    for (const window of new Set(windows)) graph.input(maskInput(kind, window), "float32", shape);
  }
  const peaksOfRow = graph.input("row_peaks", "int32", ["rows", "peaks"]);
  const owners = graph.input("owners", "float32", ["sequences", "private_blocks"]);
  const scoring = { transB: 1, alpha: { float: headSize ** -0.5 } };
  const alongLast = (operator: string, input: string): string => graph.apply(operator, [input, graph.integers(-1)]);

  return ({ index, query, key, value, pool }, kinds) => {
    const queries = graph.reshape(query, -1, headSize);
    const scores = kinds.map((kind) => {
      const readers = graph.apply("Gather", [queries, rows[kind]]);
      const product = graph.apply("com.microsoft.FusedMatMul", [readers, pool[kind].keys], scoring);
      return graph.apply("Add", [product, maskInput(kind, windows[index])]);
    });
    // A token's own key and value aren't in the pool yet.
    const ownPair = [graph.reshape(query, -1, group, headSize), graph.reshape(key, -1, 1, headSize)];
    const ownScore = graph.reshape(graph.apply("com.microsoft.FusedMatMul", ownPair, scoring), -1, 1);

    const blockPeaks = scores.map((score) => graph.reshape(alongLast("ReduceMax", score), -1, 1));
    const allPeaks = graph.apply("Concat", [ownScore, ...blockPeaks], { axis: 0 });
    const peak = graph.apply("ReduceMax", [graph.apply("Gather", [allPeaks, peaksOfRow]), graph.integers(1)], {
      keepdims: 0,
    });
    const weigh = (score: string, top: string): string => graph.apply("Exp", [graph.apply("Sub", [score, top])]);

    // Each part is [sequence's key-value heads, group, head size + 1]: the weighted values, then the weights' sum.
    const parts = kinds.map((kind, place) => {
      const weights = weigh(scores[place], graph.apply("Gather", [peak, rows[kind]]));
      const sums = [graph.apply("MatMul", [weights, pool[kind].values]), alongLast("ReduceSum", weights)];
      const perBlock = graph.apply("Concat", sums, { axis: -1 });
      if (kind === "private")
        return graph.apply("MatMul", [owners, graph.reshape(perBlock, 0, heads * (headSize + 1))]);
      const total = graph.reshape(
        graph.apply("ReduceSum", [perBlock, graph.integers(0)]),
        keyValueHeads,
        -1,
        group * (headSize + 1),
      );
      return graph.reshape(graph.apply("Transpose", [total], { perm: [1, 0, 2] }), 0, -1);
    });
    const past = graph.reshape(parts.length > 1 ? graph.apply("Add", parts) : parts[0], -1, group, headSize + 1);
    const [pastValues, pastWeight] = graph.split(past, -1, headSize, 1);
    const ownWeight = graph.reshape(weigh(ownScore, peak), -1, group, 1);
    const ownValues = graph.apply("Mul", [ownWeight, graph.reshape(value, -1, 1, headSize)]);
    const mixed = [graph.apply("Add", [pastValues, ownValues]), graph.apply("Add", [pastWeight, ownWeight])];
    return graph.apply("Div", mixed);
  };
}

export const OWNED_CACHE: CacheDesign = {
  activation: "float32",
  wire(site) {
    const { graph, model, rotary } = site;
    const { heads, keyValueHeads, headSize, vocabularySize } = model;
    const positions = graph.input("position_ids", "int64", [1, "tokens"]);
    const [isFused, isSharing] = ["is_fused", "is_sharing"].map((name) => graph.input(name, "bool", []));
    const [fused, blockwise] = [fusedAttention(site), blockAttention(site)];
    const rotate = (part: string): string => graph.apply("com.microsoft.RotaryEmbedding", [part, positions, ...rotary]);
    const newRows: string[] = [];

    function poolOf(kind: BlockKind, layer: number): Layer["pool"][BlockKind] {
      const shape = [`${kind}_pool`, keyValueHeads, OWNED_BLOCK_SIZE, headSize];
      return {
        keys: graph.input(poolInput(kind, "keys", layer), "float32", shape),
        values: graph.input(poolInput(kind, "values", layer), "float32", shape),
      };
    }

    return {
      ids: graph.input("input_ids", "int32", ["tokens"]),
      wanted: graph.input("wanted", "int32", ["wanted_tokens"]),
      attend(projections) {
        const index = projections.layer;
        const [query, key, value] = unpack(site, projections);
        const pool = { private: poolOf("private", index), shared: poolOf("shared", index) };
        const layer = { index, query: rotate(query), key: rotate(key), value, pool };
        const flat = (attended: string): string => graph.reshape(attended, -1, heads * headSize);
        newRows.push(layer.key, layer.value);
        return graph.choose(
          isFused,
          () => flat(fused(layer)),
          () =>
            graph.choose(
              isSharing,
              () => flat(blockwise(layer, BLOCK_KINDS)),
              () => flat(blockwise(layer, ["private"])),
            ),
        );
      },
      finish(logits) {
        graph.node("Identity", [logits], [graph.output("logits", "float32", ["wanted_tokens", vocabularySize])]);
        // One output for all layers, since each tensor that crosses to JavaScript has a cost of its own.
        graph.node("Concat", newRows, [graph.output("new_rows", "float32")], { axis: -1 });
      },
    };
  },
};
