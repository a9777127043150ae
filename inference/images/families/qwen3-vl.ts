// Qwen3-VL and Qwen3.5 see an image near its own size, as patches. A square of patches becomes one token.
import { badRequest } from "../../../runtime/chat/request.ts";
import { type Family, type PixelSettings, readPixelSettings } from "../family.ts";
import type { ProcessorSettings, Size } from "../types.ts";

export interface Qwen3VlSettings extends ProcessorSettings, PixelSettings {
  family: "qwen3_vl";
  patchSize: number;
  mergeSize: number;
  /** A patch spans this many frames of a video, so an image is repeated as often. */
  frames: number;
  fewestPixels: number;
  mostPixels: number;
}

const MOST_ASPECT_RATIO = 200;

const DEFAULTS = {
  resample: 3,
  image_mean: [0.48145466, 0.4578275, 0.40821073],
  image_std: [0.26862954, 0.26130258, 0.27577711],
};

const roundHalfToEven = (value: number): number => (value % 1 === 0.5 ? 2 * Math.round(value / 2) : Math.round(value));

/** The rows and columns of tokens, by transformers' `smart_resize`. */
function gridOf(settings: Qwen3VlSettings, { width, height }: Size): [rows: number, columns: number] {
  const { fewestPixels, mostPixels } = settings;
  const side = settings.patchSize * settings.mergeSize;
  const [rows, columns] = [roundHalfToEven(height / side), roundHalfToEven(width / side)];
  const pixels = rows * columns * side * side;
  if (pixels > mostPixels) {
    const shrink = Math.sqrt((height * width) / mostPixels);
    return [Math.max(1, Math.floor(height / shrink / side)), Math.max(1, Math.floor(width / shrink / side))];
  }
  if (pixels < fewestPixels) {
    const grow = Math.sqrt(fewestPixels / (height * width));
    return [Math.ceil((height * grow) / side), Math.ceil((width * grow) / side)];
  }
  return [rows, columns];
}

export const qwen3Vl: Family<Qwen3VlSettings> = {
  read(image) {
    const size = image.section("size");
    return {
      family: "qwen3_vl",
      placeholder: "<|image_pad|>",
      imageToken: "<|image_pad|>",
      ...readPixelSettings(image, DEFAULTS),
      patchSize: image.count("patch_size", 14),
      mergeSize: image.count("merge_size", 2),
      frames: image.count("temporal_patch_size", 2),
      fewestPixels: image.optionalCount("min_pixels") ?? size.count("shortest_edge", 56 * 56),
      mostPixels: image.optionalCount("max_pixels") ?? size.count("longest_edge", 28 * 28 * 1280),
    };
  },

  layout(settings, { width, height }, field) {
    if (Math.max(width, height) / Math.min(width, height) > MOST_ASPECT_RATIO) {
      badRequest(
        `${field} has ${width}×${height} pixels, and this model takes no image with one side over ` +
          `${MOST_ASPECT_RATIO} times the other`,
      );
    }
    const grid = gridOf(settings, { width, height });
    return { text: settings.imageToken.repeat(grid[0] * grid[1]), grid };
  },

  pixels(settings, bitmap, canvas) {
    const { patchSize, mergeSize, frames } = settings;
    const [rows, columns] = gridOf(settings, bitmap);
    const side = patchSize * mergeSize;
    const resized = canvas.resize(bitmap, { width: columns * side, height: rows * side });
    const length = 3 * frames * patchSize * patchSize;
    const merged = mergeSize * mergeSize;
    const count = rows * columns * merged;
    const values = new Float32Array(count * length);
    for (let patch = 0; patch < count; patch++) {
      const [token, part] = [Math.floor(patch / merged), patch % merged];
      const left = (token % columns) * side + (part % mergeSize) * patchSize;
      const top = Math.floor(token / columns) * side + Math.floor(part / mergeSize) * patchSize;
      canvas.copy(resized, { left, top, width: patchSize, height: patchSize }, values, patch * length, frames);
    }
    return { values, shape: [count, length], grid: [rows * mergeSize, columns * mergeSize] };
  },
};
