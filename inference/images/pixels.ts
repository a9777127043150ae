// Turns an image file into what a model's vision half takes.
import { decode } from "./decode.ts";
import type { Bitmap, Canvas, PixelSettings } from "./family.ts";
import { uprightSize } from "./header.ts";
import { headerOf, refuseDamaged } from "./picture.ts";
import { familyOf } from "./processor.ts";
import { resize } from "./resize.ts";
import type { Picture, Pixels, ProcessorSettings } from "./types.ts";

function turnUpright(bitmap: Bitmap, orientation: number): Bitmap {
  if (orientation === 1) return bitmap;
  const { width, height } = uprightSize(bitmap, orientation);
  // These are the steps through the stored pixels for one pixel to the right, and one down, in the upright image.
  const column = [2, 3, 7, 8].includes(orientation) ? -1 : 1;
  const row = ([3, 4, 6, 7].includes(orientation) ? -1 : 1) * bitmap.width;
  const [right, down] = orientation > 4 ? [row, column] : [column, row];
  const corner = Math.max(0, -right * (width - 1)) + Math.max(0, -down * (height - 1));
  const stored = bitmap.data;
  const data = new Int32Array(stored.length);
  for (let y = 0, to = 0; y < height; y++) {
    for (let x = 0, from = corner + y * down; x < width; x++, from += right) data[to++] = stored[from];
  }
  return { data, width, height };
}

/** An image's colours, as transformers' `load_image` gives them. */
export async function bitmapOf(picture: Picture): Promise<Bitmap> {
  const header = headerOf(picture.bytes, picture.field);
  const bitmap = await decode(picture, header);
  if (bitmap.width !== header.width || bitmap.height !== header.height) {
    refuseDamaged(picture.field, "its pixels are not of the size that its header states");
  }
  return turnUpright(bitmap, header.orientation);
}

function canvasOf({ filter, scale, means, deviations }: PixelSettings): Canvas {
  const tables = means.map((mean, colour) =>
    Float32Array.from({ length: 256 }, (_, byte) => Math.fround(byte * scale - mean) / deviations[colour]),
  );
  return {
    resize: (bitmap, size) => resize(bitmap, size, filter),
    copy({ data, width: stride }, { left, top, width, height }, values, at, copies = 1) {
      let to = at;
      for (let plane = 0; plane < 3 * copies; plane++) {
        const colour = Math.floor(plane / copies);
        const table = tables[colour];
        const shift = 8 * colour;
        for (let y = top; y < top + height; y++) {
          const start = y * stride + left;
          for (let from = start, end = start + width; from < end; from++)
            values[to++] = table[(data[from] >> shift) & 255];
        }
      }
    },
  };
}

export async function pixelsOf(settings: ProcessorSettings, picture: Picture): Promise<Pixels> {
  const family = familyOf(settings, picture.field);
  return family.pixels(settings, await bitmapOf(picture), canvasOf(settings as ProcessorSettings & PixelSettings));
}
