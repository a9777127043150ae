// What the parts that handle images hand to each other. The public types reach this file, so it must not need Node's types.

/** In pixels, after EXIF rotation. */
export interface Size {
  width: number;
  height: number;
}

/** An image file of a request. Only its header has been read. */
export interface Picture extends Size {
  bytes: Uint8Array;
  /** Where the caller's request has it, for errors. */
  field: string;
}

/** What a family's processor reads from a model's configs. It is plain data, since it is sent to the engine's process. */
export interface ProcessorSettings {
  family: "idefics3" | "gemma3" | "qwen3_vl";
  /** The token that a template prints for an image. */
  placeholder: string;
  /** The token whose embedding an image's features replace. */
  imageToken: string;
  /** Why no image can be taken, where the configs are damaged or ask for what is not supported. */
  refusal?: string;
}

/** What an image of some size becomes in a prompt. */
export interface ImageLayout {
  /** What replaces the placeholder. Each `imageToken` in it takes the next row of the image's features. */
  text: string;
  /** The rows and columns that those tokens form, for a model whose positions have three parts. */
  grid?: [rows: number, columns: number];
}

/** A processor's `pixel_values` for one image, as transformers shapes them, without a batch axis. */
export interface Pixels {
  values: Float32Array;
  shape: number[];
  /** The patches' rows and columns, where `values` is a list of patches. */
  grid?: [rows: number, columns: number];
}

/** An image of a job. */
export interface PromptImage extends Picture, Pick<ImageLayout, "grid"> {
  /** SHA-256 of `bytes`, in hexadecimal. */
  hash: string;
  /** The places in the prompt of its image tokens, in order. */
  places: number[];
}

/** An image as the text model takes it. Each array has a row of the text model's hidden size for each image token. */
export interface ImageFeatures {
  embeddings: Float32Array;
  /** What is added to those tokens after each of the first layers. */
  deepstack: Float32Array[];
}

/** The vision half of a model. */
export interface ImageEncoder {
  /** It runs off the calling thread. What it remembers serves only calls with the same salt. */
  encode(image: PromptImage, salt: string, signal: AbortSignal): Promise<ImageFeatures>;
  release(): Promise<void>;
}
