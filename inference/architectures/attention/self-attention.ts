import type { Biases } from "../architecture.ts";
import type { Layers, Projection } from "../layers.ts";
import type { Rope } from "../rope.ts";
import type { Projections } from "./cache-design.ts";
import { needsRotatingApart, rotateApart } from "./rotate.ts";

/** How one layer attends. */
export interface Attention {
  /** Null for a layer that isn't told positions. */
  rope: Rope | null;
  bias?: Biases;
  queryKeyNorm?: boolean;
  /** What the scores are multiplied by, if not the head size's inverse root. */
  scale?: number;
}

/** Gives [tokens, the queries' features, then the keys', then the values']. */
export function queryKeyValue(
  layers: Layers,
  input: string,
  prefix: string,
  biased?: boolean,
  queryWidth?: number,
): string {
  const { hiddenSize, heads, keyValueHeads, headSize } = layers.model;
  const projections: Projection[] = [
    [`${prefix}.q_proj`, queryWidth ?? heads * headSize],
    [`${prefix}.k_proj`, keyValueHeads * headSize],
    [`${prefix}.v_proj`, keyValueHeads * headSize],
  ];
  if (layers.dtype === layers.finerDtype) return layers.linear(input, hiddenSize, projections, biased);
  const queries = layers.linear(input, hiddenSize, [projections[0]], biased);
  const keysAndValues = layers.linear(input, hiddenSize, projections.slice(1), biased, layers.finerDtype);
  return layers.graph.apply("Concat", [queries, keysAndValues], { axis: -1 });
}

/** Attention between its projections, for a family that makes those itself. Gives [tokens, the heads' features]. */
export function attend(
  layers: Layers,
  projections: Pick<Projections, "layer" | "packed" | "norms">,
  { rope, scale = layers.model.headSize ** -0.5 }: Attention,
): string {
  const ready = { ...projections, scale, rotary: rope ? layers.rotaryTables(rope) : undefined };
  const isApart = rope && needsRotatingApart(layers.model, projections.layer, rope);
  return layers.cache.attend(isApart ? rotateApart(layers, ready, rope) : ready);
}

/** Attention with its weights under Llama's names. */
export function selfAttention(layers: Layers, input: string, layer: number, attention: Attention): string {
  const { hiddenSize, heads, headSize } = layers.model;
  const { bias, queryKeyNorm } = attention;
  const prefix = `model.layers.${layer}.self_attn`;
  const headNorm = (name: string): string => layers.normWeight(`${prefix}.${name}`, headSize);
  const packed = queryKeyValue(layers, input, prefix, bias?.queryKeyValue);
  const norms: Projections["norms"] = queryKeyNorm ? [headNorm("q_norm"), headNorm("k_norm")] : undefined;
  const attended = attend(layers, { layer, packed, norms }, attention);
  return layers.linear(attended, heads * headSize, [[`${prefix}.o_proj`, hiddenSize]], bias?.attentionOutput);
}
