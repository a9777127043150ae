import type { Config } from "../weights/config.ts";
import type { Architecture } from "./architecture.ts";
import type { ImageUse } from "./image-inputs.ts";
import type { Layers } from "./layers.ts";
import type { Vision } from "./vision/tower.ts";

/** One `model_type`: how its config is read, and how its layers are laid out. */
export interface Family<Model extends Architecture = Architecture> {
  /** What transformers assumes when config.json leaves a key out. */
  defaults: object;
  /** The `model_type`s of multimodal checkpoints whose `text_config` is of this family, unless it names another. */
  textModelOf?: string[];
  /** Keys that such a checkpoint's class treats as having these values, whatever its `text_config` says. */
  multimodalOverrides?: object;
  /** Refuses by name what isn't implemented. It runs before any weights are fetched. */
  read(config: Config): Model;
  /** For a checkpoint whose vision half is run, if an image is more to this family than other embeddings. */
  readImageUse?(config: Config, model: Model, vision: Vision): ImageUse;
  /** Gives the logits of the wanted tokens. */
  build(layers: Layers, model: Model): string;
}
