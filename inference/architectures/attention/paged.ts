import type { Extent } from "../../onnx/graph.ts";
import { type Architecture, headShapeOf, headShapesOf } from "../architecture.ts";
import { type CacheDesign, headAttributes } from "./cache-design.ts";
import { orTwoWay } from "./two-way.ts";

/** The most values that WebGPU's TopK sorts in one dispatch. The whole vocabulary would take about 170. */
export const LOGITS_PER_GROUP = 2048;
const HALF_BYTES = 2;
/** The widest head that CUDA's FlashAttention takes. */
const WIDEST_FLASH_HEAD = 256;

/** A window that holds the whole context, as Phi-4-mini's does, never slides. Stating it would only cost faster kernels. */
export const slidingWindows = ({ windows, contextLength }: Architecture): Architecture["windows"] =>
  windows.map((window) => (window && window < contextLength ? window : null));

/**
 * For a wider head, CUDA's prefill first copies a layer's keys and values out of the cache, once for each query head.
 * This is what that takes for each token of the run's longest sequence, times the run's sequences.
 */
export function stagedBytesPerToken(model: Architecture): number {
  const widest = Math.max(...headShapesOf(model).map(({ headSize }) => headSize));
  return widest > WIDEST_FLASH_HEAD ? 2 * model.heads * widest * HALF_BYTES : 0;
}

/**
 * For GPUs. The cache is a set of initializers, which PagedAttention writes in place, so it never leaves the device and
 * a step sends only ids and block tables. `zeros` gives that many bytes for the cache to start from.
 */
export function pagedCache(blockCount: number, blockSize: number, zeros: (bytes: number) => Extent): CacheDesign {
  return {
    activation: "float16",
    wire(site) {
      const { graph, model } = site;
      const { vocabularySize, normEpsilon } = model;
      const caches = headShapesOf(model).map(({ keyValueHeads, headSize }) => {
        const shape = [blockCount, blockSize, keyValueHeads, headSize];
        const start = zeros(shape.reduce((bytes, size) => bytes * size, HALF_BYTES));
        return [graph.external("float16", shape, start), graph.external("float16", shape, start)];
      });
      const tables = [
        graph.input("token_starts", "int32", ["sequences_and_one"]),
        graph.input("past_lengths", "int32", ["sequences"]),
        graph.input("block_table", "int32", ["sequences", "blocks"]),
      ];
      const blockTable = tables[2];
      // The most new tokens of a sequence, then an upper and a lower bound on the longest sequence. Without the first two,
      // the operator reads the lengths back from the device in every layer. Without the third, CUDA never splits the keys.
      const bounds = graph.input("bounds", "int32", [3]);
      const windowed = { ...model, windows: slidingWindows(model) };

      return {
        ids: graph.input("input_ids", "int32", ["tokens"]),
        wanted: graph.input("wanted", "int32", ["sequences"]),
        attend(projections) {
          const { packed, norms = ["", ""], rotary = ["", ""] } = projections;
          const causal = graph.apply(
            "com.microsoft.PagedAttention",
            [packed, "", "", ...caches[projections.layer], ...tables, ...rotary, "", "", ...norms, "", "", bounds],
            { ...headAttributes(windowed, projections), qk_norm_epsilon: { float: normEpsilon } },
          );
          const { keyValueHeads, headSize } = headShapeOf(model, projections.layer);
          return orTwoWay(site, projections, causal, "float16", (length) =>
            caches[projections.layer].map((cache) => {
              const rows = graph.reshape(graph.apply("Gather", [cache, blockTable]), -1, keyValueHeads, headSize);
              const written = graph.apply("Slice", [rows, graph.integers(0), length]);
              return graph.apply("Transpose", [written], { perm: [1, 0, 2] });
            }),
          );
        },
        finish(logits) {
          graph.node("Identity", [logits], [graph.output("logits", "float32", ["sequences", vocabularySize])]);
          const groups = Math.ceil(vocabularySize / LOGITS_PER_GROUP);
          const padding = graph.integers(0, 0, 0, groups * LOGITS_PER_GROUP - vocabularySize);
          const padded = graph.apply("Pad", [logits, padding, graph.float(-1e30)]);
          graph.node(
            "TopK",
            [graph.reshape(padded, 0, groups, LOGITS_PER_GROUP), graph.input("top_count", "int64", [1])],
            [graph.output("top_logits", "float32"), graph.output("top_places", "int64")],
          );
        },
      };
    },
  };
}
