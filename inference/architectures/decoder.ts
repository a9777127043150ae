import type { LlamaLike } from "./architecture.ts";
import { selfAttention } from "./attention/self-attention.ts";
import { gatedFeedForward } from "./feed-forward.ts";
import { imageFeatures, withImages } from "./image-inputs.ts";
import type { Layers, Stream } from "./layers.ts";

/** The two halves of each layer. Each reads the normalized stream, and gives what is added to the stream. */
export interface Blocks {
  /** Attention, or whatever else lets tokens see each other. */
  mixer(input: string, layer: number): string;
  feedForward(input: string, layer: number): string;
  /** The names of the norms before the two halves, and after the last layer, if not Llama's. */
  norms?: { mixer: string; feedForward: string; final: string };
}

const LLAMA_NORMS = { mixer: "input_layernorm", feedForward: "post_attention_layernorm", final: "norm" };

/** A stack of layers that norm before each half, from the embeddings to the logits of the wanted tokens. */
export function decoder(layers: Layers, blocks: Blocks, embedded = withImages(layers, layers.embed())): string {
  const { mixer, feedForward, norms = LLAMA_NORMS } = blocks;
  const { layerCount, imageUse } = layers.model;
  let stream: Stream = { residual: embedded, normalized: layers.norm(embedded, `model.layers.0.${norms.mixer}`) };

  for (let layer = 0; layer < layerCount; layer++) {
    const isLast = layer + 1 === layerCount;
    // Once the last layer has its keys and values, only the tokens whose logits are wanted matter.
    const needed = (value: string): string => (isLast ? layers.wantedRows(value) : value);
    const mixed = needed(mixer(stream.normalized, layer));
    stream = layers.addAndNorm(needed(stream.residual), mixed, `model.layers.${layer}.${norms.feedForward}`);
    const nextNorm = isLast ? `model.${norms.final}` : `model.layers.${layer + 1}.${norms.mixer}`;
    let update = feedForward(stream.normalized, layer);
    if (layer < (imageUse?.deepstack ?? 0))
      update = layers.graph.apply("Add", [update, needed(imageFeatures(layers, layer + 1))]);
    stream = layers.addAndNorm(stream.residual, update, nextNorm);
  }
  return layers.logits(stream.normalized);
}

export function llamaBlocks(layers: Layers, model: LlamaLike): Blocks {
  return {
    mixer: (input, layer) => selfAttention(layers, input, layer, model),
    feedForward: (input, layer) =>
      gatedFeedForward(layers, input, `model.layers.${layer}.mlp`, { biased: model.bias.mlp }),
  };
}
