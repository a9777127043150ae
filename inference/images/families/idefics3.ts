// SmolVLM and Idefics3 see an image as square tiles, and then as a whole at the size of one tile.
import { type Family, type PixelSettings, readPixelSettings } from "../family.ts";
import type { ProcessorSettings, Size } from "../types.ts";

export interface Idefics3Settings extends ProcessorSettings, PixelSettings {
  family: "idefics3";
  longestEdge: number;
  tileSize: number;
  tokensPerTile: number;
  splits: boolean;
}

const LONGEST_EDGE = 4096;
const AROUND = "<fake_token_around_image>";

/** Gives the longer side a length, and the other its share of it after `round`. The order of operations is Python's. */
function withLongerSide({ width, height }: Size, length: number, round: (side: number) => number): Size {
  const ratio = width / height;
  const shorter = round(Math.trunc(width >= height ? length / ratio : length * ratio));
  return width >= height ? { width: length, height: shorter } : { width: shorter, height: length };
}

/** The sizes to which an image is resized, one after the other. */
function sizesOf({ longestEdge, tileSize, splits }: Idefics3Settings, size: Size): [scaled: Size, tiled: Size] {
  let scaled = withLongerSide(size, longestEdge, (side) => Math.max(1, side + (side % 2)));
  if (longestEdge > LONGEST_EDGE) scaled = withLongerSide(scaled, LONGEST_EDGE, (side) => Math.max(1, side));
  if (!splits) return [scaled, { width: tileSize, height: tileSize }];
  const wholeTiles = (side: number): number => Math.max(1, Math.ceil(side / tileSize)) * tileSize;
  return [scaled, withLongerSide(scaled, wholeTiles(Math.max(scaled.width, scaled.height)), wholeTiles)];
}

function tilesOf({ width, height }: Size, tileSize: number): [rows: number, columns: number] {
  return width > tileSize || height > tileSize ? [height / tileSize, width / tileSize] : [0, 0];
}

export const idefics3: Family<Idefics3Settings> = {
  read: (image, processor) => ({
    family: "idefics3",
    placeholder: "<image>",
    imageToken: "<image>",
    ...readPixelSettings(image, { resample: 1 }),
    longestEdge: image.section("size").count("longest_edge", image.has("size") ? undefined : 4 * 364),
    tileSize: image.section("max_image_size").count("longest_edge", 364),
    tokensPerTile: processor.count("image_seq_len", 169),
    splits: image.get("do_image_splitting") !== false,
  }),

  layout(settings, size) {
    const [rows, columns] = tilesOf(sizesOf(settings, size)[1], settings.tileSize);
    const tile = settings.imageToken.repeat(settings.tokensPerTile);
    let text = "";
    for (let row = 1; row <= rows; row++) {
      for (let column = 1; column <= columns; column++) text += `${AROUND}<row_${row}_col_${column}>${tile}`;
      text += row < rows ? "\n" : "\n\n";
    }
    return { text: `${text}${AROUND}<global-img>${tile}${AROUND}` };
  },

  pixels(settings, bitmap, canvas) {
    const { tileSize } = settings;
    const [scaled, tiled] = sizesOf(settings, bitmap);
    const whole = canvas.resize(canvas.resize(bitmap, scaled), tiled);
    const [rows, columns] = tilesOf(tiled, tileSize);
    const count = rows * columns;
    const square = { width: tileSize, height: tileSize };
    const length = 3 * tileSize * tileSize;
    const values = new Float32Array((count + 1) * length);
    for (let tile = 0; tile < count; tile++) {
      const area = { left: (tile % columns) * tileSize, top: Math.floor(tile / columns) * tileSize, ...square };
      canvas.copy(whole, area, values, tile * length);
    }
    canvas.copy(canvas.resize(whole, square), { left: 0, top: 0, ...square }, values, count * length);
    return { values, shape: [count + 1, 3, tileSize, tileSize] };
  },
};
