// What every family's processor shares.
import { ModelError } from "../../workers/model-error.ts";
import type { Config } from "../weights/config.ts";
import type { ImageLayout, Pixels, ProcessorSettings, Size } from "./types.ts";

/** Rows of pixels, each with red in its lowest byte, then green and blue. The highest byte means nothing. */
export interface Bitmap extends Size {
  data: Int32Array;
}

export type Filter = "lanczos" | "bilinear" | "bicubic";

export interface PixelSettings {
  filter: Filter;
  /** For each colour, a byte becomes `(byte * scale - mean) / deviation`. */
  scale: number;
  means: number[];
  deviations: number[];
}

/** The work on pixels. A family is given it, so that counting tokens loads none of it. */
export interface Canvas {
  resize(bitmap: Bitmap, size: Size): Bitmap;
  /** Writes the normalized values of one area from `at` on, a colour at a time, each colour `copies` times. */
  copy(bitmap: Bitmap, area: Area, values: Float32Array, at: number, copies?: number): void;
}

export interface Area extends Size {
  left: number;
  top: number;
}

export interface Family<Settings extends ProcessorSettings> {
  /** `image` holds the image processor's settings, and `processor` those of the processor around it. */
  read(image: Config, processor: Config): Settings;
  layout(settings: Settings, size: Size, field: string): ImageLayout;
  pixels(settings: Settings, bitmap: Bitmap, canvas: Canvas): Pixels;
}

/** By PIL's numbers. */
const FILTERS: Record<number, Filter> = { 1: "lanczos", 2: "bilinear", 3: "bicubic" };

export function unsupportedSetting(config: Config, key: string): ModelError {
  return new ModelError(
    "unsupported",
    `its image processor's ${key} ${JSON.stringify(config.get(key))} is not supported`,
  );
}

/** `defaults` are those of the family's class in transformers. */
export function readPixelSettings(given: Config, defaults: object): PixelSettings {
  const config = given.withDefaults({
    do_rescale: true,
    do_normalize: true,
    image_mean: 0.5,
    image_std: 0.5,
    ...defaults,
  });
  if (config.get("do_resize") === false) throw unsupportedSetting(config, "do_resize");
  const filter = FILTERS[config.number("resample", 2)];
  if (!filter) throw unsupportedSetting(config, "resample");

  const factor = config.get("do_rescale") ? config.positive("rescale_factor", 1 / 255) : 1;
  if (!config.get("do_normalize"))
    return { filter, scale: Math.fround(factor), means: [0, 0, 0], deviations: [1, 1, 1] };

  // transformers folds the rescaling into the mean and the deviation, in 32-bit floats.
  const read = (key: string): number[] => {
    const value = config.get(key);
    const values = typeof value === "number" ? [value, value, value] : config.numbers(key, 3);
    return values.map((one) => Math.fround(Math.fround(one) * Math.fround(1 / factor)));
  };
  return { filter, scale: 1, means: read("image_mean"), deviations: read("image_std") };
}
