import type { LlamaLike } from "../architecture.ts";
import { type Blocks, decoder, llamaBlocks } from "../decoder.ts";
import type { Family } from "../family.ts";
import type { Layers } from "../layers.ts";
import { llama } from "./llama.ts";

export interface Granite extends LlamaLike {
  /** Of attention's scores. */
  scale: number;
  embeddingScale: number;
  updateScale: number;
  logitScale: number;
}

export function graniteDecoder(layers: Layers, model: Granite, { mixer, feedForward }: Blocks): string {
  const { graph } = layers;
  const blocks: Blocks = {
    mixer: (input, layer) => layers.scaled(mixer(input, layer), model.updateScale),
    feedForward: (input, layer) => layers.scaled(feedForward(input, layer), model.updateScale),
  };
  const logits = decoder(layers, blocks, layers.scaled(layers.embed(), model.embeddingScale));
  return graph.apply("Mul", [logits, graph.float(model.logitScale)]);
}

/** Llama with four constant factors. */
export const granite: Family<Granite> = {
  defaults: llama.defaults,
  read: (config) => ({
    ...llama.read(config),
    scale: config.positive("attention_multiplier", 1),
    embeddingScale: config.positive("embedding_multiplier", 1),
    updateScale: config.positive("residual_multiplier", 1),
    logitScale: 1 / config.positive("logits_scaling", 1),
  }),
  build: (layers, model) => graniteDecoder(layers, model, llamaBlocks(layers, model)),
};
