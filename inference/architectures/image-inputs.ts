// How images enter a text model's graph. engine/runners/image-feeds.ts fills the inputs that are declared here.
import type { Config } from "../weights/config.ts";
import type { Layers } from "./layers.ts";
import { type Rope, ropeParameters } from "./rope.ts";

/** What a text model does with an image's tokens, besides taking features in place of their embeddings. */
export interface ImageUse {
  /** How many of the first layers are followed by an addition of features. */
  deepstack?: number;
  /** Where positions have three parts, the one that turns each rotary pair: 0 for time, 1 for row, 2 for column. */
  pairAxes?: number[];
  /** Whether an image's tokens see each other both ways. */
  isTwoWay?: boolean;
}

export const IMAGE_INPUTS = {
  /** For each token, its row of the features. Text has the first, which is zeros. */
  rows: "image.rows",
  isText: "image.is_text",
  /** Level 0 replaces embeddings, and each later one is added after a layer. */
  features: (level: number): string => `image.features.${level}`,
  pairPositions: "image.pair_positions",
  /** Counts the run's tokens from 0. */
  tokenPlaces: "image.token_places",
  isTwoWay: "image.is_two_way",
  mask: (window: number | null): string => `image.mask.${window ?? "all"}`,
};

export const isImageInput = (name: string): boolean => name.startsWith("image.");

/** [tokens, hidden size], with zeros for text. */
export function imageFeatures({ graph, model, design }: Layers, level: number, type = design.activation): string {
  const features = graph.input(IMAGE_INPUTS.features(level), "float32", ["image_rows", model.hiddenSize]);
  const picked = graph.apply("Gather", [features, graph.input(IMAGE_INPUTS.rows, "int32", ["tokens"])]);
  return type === "float32" ? picked : graph.cast(picked, type);
}

/** Puts features in place of the image tokens' embeddings, which are of `type`. */
export function withImages(layers: Layers, embedded: string, type = layers.design.activation): string {
  const { graph, model } = layers;
  if (!model.imageUse) return embedded;
  const isText = graph.input(IMAGE_INPUTS.isText, "float32", ["tokens", 1]);
  const text = graph.apply("Mul", [embedded, type === "float32" ? isText : graph.cast(isText, type)]);
  return graph.apply("Add", [text, imageFeatures(layers, 0, type)]);
}

/** The pairs take time, row and column in turn, until `mrope_section`'s rows and columns are used up. */
export function readPairAxes(config: Config, { frequencies, short }: Rope, usualSections: number[]): number[] {
  const parameters = ropeParameters(config).withDefaults({ mrope_section: usualSections });
  if (short) throw parameters.unsupported("rope_type", "no rope that changes with the length, beside images");
  const sections = parameters.numbers("mrope_section", 3);
  return frequencies.map((_, pair) => (pair < 3 * sections[pair % 3] ? pair % 3 : 0));
}
