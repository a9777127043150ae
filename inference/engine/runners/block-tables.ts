// The inputs that tell the CPU's graph which sequence reads which block. See attention/owned.ts for their use.
import { Tensor } from "onnxruntime-node";
import { type Architecture, headShapeOf } from "../../architectures/architecture.ts";
import { forHeads, maskInput, OWNED_BLOCK_SIZE, READINGS } from "../../architectures/attention/owned.ts";
import type { Entry } from "./runner.ts";
import { type Feeds, integerList, integers } from "./tensors.ts";

/** A block that a step reads: its index in the sequences that have it, and their places among the entries. */
export interface BlockUse {
  index: number;
  readers: number[];
}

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

/** Shows a token at position `past` the rows of a block that are before it and within its window. */
function reveal(mask: Float32Array, at: number, { index }: BlockUse, past: number, window: number | null): void {
  const offsetOf = (position: number): number =>
    at + Math.min(Math.max(position - index * OWNED_BLOCK_SIZE, 0), OWNED_BLOCK_SIZE);
  mask.fill(0, offsetOf(window === null ? 0 : past + 1 - window), offsetOf(past));
}

/** `uses` is in the pool's order. A shared block is scored against every sequence's rows, and the mask picks its readers. */
export function blockTables(
  model: Architecture,
  keyValueHeads: number,
  entries: readonly Entry[],
  uses: BlockUse[],
): Feeds {
  const { heads } = model;
  const windows = model.windows.filter((_, layer) => headShapeOf(model, layer).keyValueHeads === keyValueHeads);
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
    feeds[own(`${reading}_rows`)] = new Tensor(rows, [blocks.length, keyValueHeads, width]);

    const maskRows = reading === "first" ? 1 : width;
    for (const window of new Set(windows)) {
      const mask = new Float32Array(blocks.length * maskRows * OWNED_BLOCK_SIZE).fill(Number.NEGATIVE_INFINITY);
      for (let row = 0; row < blocks.length * maskRows; row++) {
        const use = blocks[Math.floor(row / maskRows)];
        const reader = readerAt(use, row % maskRows);
        if (use.readers.includes(reader)) reveal(mask, row * OWNED_BLOCK_SIZE, use, entries[reader].past, window);
      }
      feeds[own(maskInput(reading, window))] = new Tensor(mask, [blocks.length, 1, maskRows, OWNED_BLOCK_SIZE]);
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
