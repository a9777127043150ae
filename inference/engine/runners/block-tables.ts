// The inputs that tell the CPU's graph which sequence reads which block. See attention/in-place.ts for their use.
import { Tensor } from "onnxruntime-node";
import { type Architecture, headShapeOf } from "../../architectures/architecture.ts";
import { forHeads, maskInput, OWNED_BLOCK_SIZE, READINGS } from "../../architectures/attention/in-place.ts";
import type { Entry } from "./runner.ts";
import { type Feeds, integerList, integers } from "./tensors.ts";

/** A block that a step reads: its index in the sequences that have it, and their places among the entries. */
export interface BlockUse {
  index: number;
  readers: number[];
}

/** A place that only fills up the last tile. It lies past every sequence's end, so the masks hide it. */
export const UNREAD: BlockUse = { index: Number.POSITIVE_INFINITY, readers: [0] };

export function blockUses(entries: readonly Entry[]): Map<number, BlockUse> {
  const uses = new Map<number, BlockUse>();
  for (const [reader, { blocks, past }] of entries.entries()) {
    // The block that the new token goes to counts even if it is empty, so that each sequence has one of its own.
    for (let index = 0; index * OWNED_BLOCK_SIZE <= past; index++) {
      const use = uses.get(blocks[index]) ?? { index, readers: [] };
      use.readers.push(reader);
      uses.set(blocks[index], use);
    }
  }
  return uses;
}

const oldestSeen = (position: number, window: number | null): number => (window === null ? 0 : position + 1 - window);

/** Shows the rows of a block from position `oldest` up to `past`. */
function reveal(mask: Float32Array, at: number, { index }: BlockUse, oldest: number, past: number): void {
  const offsetOf = (position: number): number =>
    at + Math.min(Math.max(position - index * OWNED_BLOCK_SIZE, 0), OWNED_BLOCK_SIZE);
  mask.fill(0, offsetOf(oldest), offsetOf(past));
}

function windowsOf(model: Architecture, keyValueHeads: number): Set<number | null> {
  return new Set(model.windows.filter((_, layer) => headShapeOf(model, layer).keyValueHeads === keyValueHeads));
}

/** For the tokens of one entry. `uses` is in the pool's order, and fills its `tiles`. */
export function loneTables(
  model: Architecture,
  keyValueHeads: number,
  { tokens, past, isTwoWay }: Entry,
  uses: BlockUse[],
  tiles: number,
): Feeds {
  const group = model.heads / keyValueHeads;
  const pooled = uses.length * OWNED_BLOCK_SIZE;
  const width = pooled + tokens.length;
  const sizes = (...values: number[]): Tensor => integers("int64", [values.length], (at) => values[at]);
  const feeds: Feeds = {
    lone_split: sizes(pooled, tokens.length),
    lone_tiling: sizes(0, 0, tiles, uses.length / tiles, OWNED_BLOCK_SIZE),
  };
  for (const window of windowsOf(model, keyValueHeads)) {
    const mask = new Float32Array(tokens.length * group * width).fill(Number.NEGATIVE_INFINITY);
    for (let row = 0; row < tokens.length * group; row++) {
      const token = Math.floor(row / group);
      const oldest = oldestSeen(past + token, window);
      for (const [place, use] of uses.entries())
        reveal(mask, row * width + place * OWNED_BLOCK_SIZE, use, oldest, past);
      const seen = isTwoWay ? tokens.length : token + 1;
      mask.fill(0, row * width + pooled + Math.max(oldest - past, 0), row * width + pooled + seen);
    }
    feeds[forHeads(maskInput("lone", window), keyValueHeads)] = new Tensor(mask, [tokens.length * group, width]);
  }
  return feeds;
}

/** `uses` is in the pool's order. A shared block is scored against every sequence's rows, and the mask picks its readers. */
export function blockTables(
  model: Architecture,
  keyValueHeads: number,
  entries: readonly Entry[],
  uses: BlockUse[],
  tiles: number,
): Feeds {
  const { heads } = model;
  const own = (name: string): string => forHeads(name, keyValueHeads);
  const group = heads / keyValueHeads;
  const sharedPlaces = [...uses.keys()].filter((place) => uses[place].readers.length > 1);
  const shared = sharedPlaces.map((place) => ({ ...uses[place], readers: uses[place].readers.slice(1) }));
  const feeds: Feeds = {
    is_sharing: integers("bool", [], () => Number(shared.length > 0)),
    shared_places: integerList(sharedPlaces),
  };
  // A row's highest score is among its own token's, which are listed first, and the highest of each of its blocks.
  const peaks = Array.from({ length: entries.length * heads }, (_, row) => [row]);
  let nextPeak = peaks.length;

  for (const reading of READINGS) {
    const blocks = reading === "first" ? uses : shared;
    const blockAxes = reading === "first" ? [tiles, blocks.length / tiles] : [blocks.length];
    const width = (reading === "first" ? 1 : entries.length) * group;
    const readerAt = (use: BlockUse, column: number): number =>
      reading === "first" ? use.readers[0] : Math.floor(column / group);
    const rows = new Int32Array(blocks.length * keyValueHeads * width);
    for (let at = 0; at < rows.length; at++) {
      const [slab, column] = [Math.floor(at / width), at % width];
      const reader = readerAt(blocks[Math.floor(slab / keyValueHeads)], column);
      rows[at] = reader * heads + (slab % keyValueHeads) * group + (column % group);
      peaks[rows[at]].push(nextPeak++);
    }
    feeds[own(`${reading}_rows`)] = new Tensor(rows, [...blockAxes, keyValueHeads, width]);

    const maskRows = reading === "first" ? 1 : width;
    for (const window of windowsOf(model, keyValueHeads)) {
      const mask = new Float32Array(blocks.length * maskRows * OWNED_BLOCK_SIZE).fill(Number.NEGATIVE_INFINITY);
      for (let row = 0; row < blocks.length * maskRows; row++) {
        const use = blocks[Math.floor(row / maskRows)];
        const reader = readerAt(use, row % maskRows);
        const { past } = entries[reader];
        if (use.readers.includes(reader)) reveal(mask, row * OWNED_BLOCK_SIZE, use, oldestSeen(past, window), past);
      }
      feeds[own(maskInput(reading, window))] = new Tensor(mask, [...blockAxes, 1, maskRows, OWNED_BLOCK_SIZE]);
    }
  }

  const most = Math.max(1, ...peaks.map((list) => list.length));
  feeds[own("row_peaks")] = integers("int32", [peaks.length, most], (at) => {
    const list = peaks[Math.floor(at / most)];
    return list[at % most] ?? list[0];
  });
  const owners = new Float32Array(entries.length * uses.length);
  for (const [place, { readers }] of uses.entries()) owners[readers[0] * uses.length + place] = 1;
  feeds.owners = new Tensor(owners, [entries.length, uses.length]);
  return feeds;
}
