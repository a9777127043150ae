import type { HeadShape } from "../../architectures/architecture.ts";

/** Node 20 has these, but the declarations of its edition of JavaScript don't. */
interface ResizableBuffer extends ArrayBuffer {
  resize(bytes: number): void;
}
const ResizableBuffer = ArrayBuffer as unknown as new (
  bytes: number,
  options: { maxByteLength: number },
) => ResizableBuffer;

export interface PoolShape {
  /** Each layer has a plane of keys, then one of values. */
  layers: HeadShape[];
  blockSize: number;
  mostBlocks: number;
}

/**
 * Keys and values on the CPU. A plane is [places, heads, block size, head size]. The blocks in use fill the first
 * places with no gap, and the buffers are resized in place, so memory is taken and given back a block at a time.
 */
export class BlockPool {
  readonly #shape: PoolShape;
  readonly #buffers: ResizableBuffer[];
  /** The number of values of one block in each plane. */
  readonly #spans: number[];
  readonly #blockAt: number[] = [];
  readonly #places = new Map<number, number>();

  constructor(shape: PoolShape) {
    this.#shape = shape;
    const planes = shape.layers.flatMap((layer) => [layer, layer]);
    this.#spans = planes.map(({ keyValueHeads, headSize }) => keyValueHeads * shape.blockSize * headSize);
    this.#buffers = this.#spans.map(
      (span) => new ResizableBuffer(0, { maxByteLength: shape.mostBlocks * span * Float32Array.BYTES_PER_ELEMENT }),
    );
  }

  get size(): number {
    return this.#blockAt.length;
  }

  /** A block that the pool doesn't have yet is added, as zeros. */
  placeOf(block: number): number {
    const known = this.#places.get(block);
    if (known !== undefined) return known;
    this.#put(block, this.size);
    this.#fit();
    return this.size - 1;
  }

  view(plane: number, firstPlace: number, places: number): Float32Array {
    const offset = firstPlace * this.#spans[plane] * Float32Array.BYTES_PER_ELEMENT;
    return new Float32Array(this.#buffers[plane], offset, places * this.#spans[plane]);
  }

  copy(source: number, target: number): void {
    this.#move(this.placeOf(source), this.placeOf(target));
  }

  remove(block: number): void {
    const place = this.#places.get(block);
    if (place === undefined) return;
    const last = this.size - 1;
    this.#move(last, place);
    this.#put(this.#blockAt[last], place);
    this.#blockAt.pop();
    this.#places.delete(block);
    this.#fit();
  }

  /** Moves blocks into the first places, and gives their order there. Those that are there already stay. */
  bringToFront(blocks: readonly number[]): number[] {
    const wanted = new Set(blocks);
    const places = blocks.map((block) => this.placeOf(block));
    let vacant = 0;
    for (const place of places.filter((place) => place >= blocks.length)) {
      while (wanted.has(this.#blockAt[vacant])) vacant++;
      this.#swap(place, vacant);
    }
    return this.#blockAt.slice(0, blocks.length);
  }

  /** `rows` is [keys or values, tokens, layers, heads, head size]. Each token goes to a position in a block. */
  write(rows: Float32Array, targets: readonly [block: number, offset: number][]): void {
    const { layers, blockSize } = this.#shape;
    const places = targets.map(([block]) => this.placeOf(block));
    const rowWidth = rows.length / (2 * targets.length);
    let column = 0;
    for (const [layer, { keyValueHeads, headSize }] of layers.entries()) {
      for (const part of [0, 1]) {
        const values = this.view(2 * layer + part, 0, this.size);
        for (let token = 0; token < targets.length; token++) {
          for (let head = 0; head < keyValueHeads; head++) {
            const from = (part * targets.length + token) * rowWidth + column + head * headSize;
            const row = (places[token] * keyValueHeads + head) * blockSize + targets[token][1];
            values.set(rows.subarray(from, from + headSize), row * headSize);
          }
        }
      }
      column += keyValueHeads * headSize;
    }
  }

  #put(block: number, place: number): void {
    this.#blockAt[place] = block;
    this.#places.set(block, place);
  }

  #fit(): void {
    for (const [plane, buffer] of this.#buffers.entries()) {
      buffer.resize(this.size * this.#spans[plane] * Float32Array.BYTES_PER_ELEMENT);
    }
  }

  #move(from: number, to: number): void {
    for (const plane of this.#buffers.keys()) this.view(plane, to, 1).set(this.view(plane, from, 1));
  }

  #swap(one: number, other: number): void {
    const held = new Float32Array(Math.max(...this.#spans));
    for (const plane of this.#buffers.keys()) {
      const [left, right] = [this.view(plane, one, 1), this.view(plane, other, 1)];
      held.set(left);
      left.set(right);
      right.set(held.subarray(0, right.length));
    }
    const [first, second] = [this.#blockAt[one], this.#blockAt[other]];
    this.#put(first, other);
    this.#put(second, one);
  }
}
