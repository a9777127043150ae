import type { HeadShape } from "../../architectures/architecture.ts";
import type { PoolType } from "../../architectures/attention/in-place.ts";

/** Node 20 has these, but the declarations of its edition of JavaScript don't. */
interface ResizableBuffer extends ArrayBuffer {
  resize(bytes: number): void;
}
const ResizableBuffer = ArrayBuffer as unknown as new (
  bytes: number,
  options: { maxByteLength: number },
) => ResizableBuffer;

const ARRAYS = { float32: Float32Array, float16: Uint16Array };
type Values = Float32Array | Uint16Array;

export interface PoolShape {
  type: PoolType;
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
  readonly #array: (typeof ARRAYS)[PoolType];
  readonly #buffers: ResizableBuffer[];
  /** The number of values of one block in each plane. */
  readonly #spans: number[];
  readonly #blockAt: number[] = [];
  readonly #places = new Map<number, number>();

  constructor(shape: PoolShape) {
    this.#shape = shape;
    this.#array = ARRAYS[shape.type];
    const planes = shape.layers.flatMap((layer) => [layer, layer]);
    this.#spans = planes.map(({ keyValueHeads, headSize }) => keyValueHeads * shape.blockSize * headSize);
    this.#buffers = this.#spans.map(
      (span) => new ResizableBuffer(0, { maxByteLength: shape.mostBlocks * span * this.#array.BYTES_PER_ELEMENT }),
    );
  }

  get size(): number {
    return this.#blockAt.length;
  }

  /** A block that the pool doesn't have yet is added. Its values are finite, but mean nothing until they are written. */
  placeOf(block: number): number {
    const known = this.#places.get(block);
    if (known !== undefined) return known;
    this.#put(block, this.size);
    this.#fit();
    return this.size - 1;
  }

  view(plane: number, firstPlace: number, places: number): Values {
    const offset = firstPlace * this.#spans[plane] * this.#array.BYTES_PER_ELEMENT;
    return new this.#array(this.#buffers[plane], offset, places * this.#spans[plane]);
  }

  /** Lets the first `places` be viewed, even if some hold no block. It lasts until a block is added or removed. */
  reach(places: number): void {
    if (places > this.size) this.#fit(places);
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
  write(rows: Values, targets: readonly [block: number, offset: number][]): void {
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

  #fit(places = this.size): void {
    for (const [plane, buffer] of this.#buffers.entries()) {
      buffer.resize(places * this.#spans[plane] * this.#array.BYTES_PER_ELEMENT);
    }
  }

  #move(from: number, to: number): void {
    for (const plane of this.#buffers.keys()) this.view(plane, to, 1).set(this.view(plane, from, 1));
  }

  #swap(one: number, other: number): void {
    const held = new this.#array(Math.max(...this.#spans));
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
