import type { LlamaLike } from "../architecture.ts";
import { perToken } from "../attention/cache-design.ts";
import { attend, queryKeyValue } from "../attention/self-attention.ts";
import { decoder, llamaBlocks } from "../decoder.ts";
import type { Family } from "../family.ts";
import type { Layers } from "../layers.ts";
import { ropeParameters, trainedLength } from "../rope.ts";
import { mistral } from "./mistral.ts";

interface Ministral3 extends LlamaLike {
  /** A query grows by `rate` times the logarithm of how many stretches of `length` its position has begun. */
  queryGrowth: { rate: number; length: number };
}

const USUAL_ROPE = {
  type: "yarn",
  rope_theta: 1e6,
  factor: 16,
  original_max_position_embeddings: 16384,
  mscale: 1,
  mscale_all_dim: 1,
  llama_4_scaling_beta: 0.1,
};

/** Gives [tokens, 1]. */
function queryFactors({ graph, store }: Layers, { contextLength, queryGrowth: { rate, length } }: Ministral3): string {
  const factorAt = (_: unknown, position: number): number => 1 + rate * Math.log(1 + Math.floor(position / length));
  const table = store.floats(
    "query_factors",
    [Float32Array.from({ length: contextLength }, factorAt)],
    [contextLength, 1],
  );
  return graph.apply("Gather", [table, graph.reshape(perToken(graph, "position_ids"), -1)]);
}

/** Mistral whose queries grow with their position, which keeps attention sharp in a long context. */
export const ministral3: Family<Ministral3> = {
  defaults: {
    ...mistral.defaults,
    vocab_size: 131072,
    num_hidden_layers: 34,
    head_dim: 128,
    max_position_embeddings: 262144,
    rms_norm_eps: 1e-5,
    sliding_window: null,
  },
  read(stated) {
    const config = stated.has("rope_parameters") ? stated : stated.with({ rope_parameters: USUAL_ROPE });
    const rate = ropeParameters(config).number("llama_4_scaling_beta", 0);
    return { ...mistral.read(config), queryGrowth: { rate, length: trainedLength(config) } };
  },
  build(layers, model) {
    const { graph } = layers;
    const { hiddenSize, heads, keyValueHeads, headSize } = model;
    const factors = queryFactors(layers, model);
    return decoder(layers, {
      ...llamaBlocks(layers, model),
      mixer(input, layer) {
        const prefix = `model.layers.${layer}.self_attn`;
        const projected = queryKeyValue(layers, input, prefix);
        const [queries, rest] = graph.split(projected, -1, heads * headSize, 2 * keyValueHeads * headSize);
        const packed = graph.apply("Concat", [graph.apply("Mul", [queries, factors]), rest], { axis: -1 });
        const attended = attend(layers, { layer, packed }, model);
        return layers.linear(attended, heads * headSize, [[`${prefix}.o_proj`, hiddenSize]]);
      },
    });
  },
};
