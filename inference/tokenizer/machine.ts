// A memory and the kernel that works on it: as WebAssembly where that is allowed, and else as JavaScript.
import { BINARY } from "./kernel/binary.ts";
import { useHeap } from "./kernel/heap.ts";
import * as script from "./kernel/index.ts";
import { FIXED_BYTES } from "./kernel/layout.ts";
import { utf8Length } from "./utf8.ts";

export type Kernel = typeof script;

const PAGE = 1 << 16;
/** Addresses are positive 32-bit numbers. */
const MOST_BYTES = 2 ** 31 - PAGE;
/** There is room for a space before a text, and a lookup may read beyond its end. */
const SLACK = 16;

const encoder = new TextEncoder();
const aligned = (size: number): number => Math.ceil(size / 64) * 64;

/** Null once compiling has failed, so that a page reports one violation of its policy and no more. */
let compiled: WebAssembly.Module | null | undefined;
/** The memory that the JavaScript kernel works on. */
let scriptHeap: Uint8Array | undefined;

function useScriptHeap(bytes: Uint8Array<ArrayBuffer>): void {
  scriptHeap = bytes;
  useHeap(bytes.buffer);
}

function instantiate(size: number): { buffer: ArrayBuffer; kernel: Kernel } {
  try {
    if (compiled === undefined && BINARY && globalThis.WebAssembly) {
      compiled = null;
      compiled = new WebAssembly.Module(Uint8Array.from(atob(BINARY), (letter) => letter.charCodeAt(0)));
    }
    if (compiled) {
      const memory = new WebAssembly.Memory({ initial: size / PAGE, maximum: size / PAGE });
      const { exports } = new WebAssembly.Instance(compiled, { env: { memory } });
      return { buffer: memory.buffer, kernel: exports as unknown as Kernel };
    }
  } catch {
    // WebAssembly is forbidden, or the process may not reserve the addresses that its memory takes.
  }
  return { buffer: new ArrayBuffer(size), kernel: script };
}

/**
 * Its memory has the tables, which are allocated before `open`, and then room for a text and its words' ends. The system
 * gives memory only to the pages that get written. A WebAssembly memory can't shrink, so a text that needs more room
 * moves everything to a larger one until `release`.
 */
export class Machine {
  bytes: Uint8Array<ArrayBuffer> = new Uint8Array(0);
  ints: Int32Array = new Int32Array(0);
  /** The addresses of the text that was written last, and of a slot for each of its bytes and one more. */
  start = 0;
  end = 0;
  ends = 0;
  #kernel: Kernel = script;
  #text = "";
  #textRoom: Uint8Array = this.bytes;
  #tableBytes = FIXED_BYTES;
  #usualBytes = 0;

  /** Holds until the memory moves, or another machine is used. */
  get kernel(): Kernel {
    if (this.#kernel === script && scriptHeap !== this.bytes) useScriptHeap(this.bytes);
    return this.#kernel;
  }

  allocate(size: number): number {
    const address = aligned(this.#tableBytes);
    this.#tableBytes = address + size;
    return address;
  }

  open(room: number): void {
    this.start = this.end = aligned(this.#tableBytes) + SLACK;
    this.#move(this.start + room, 0);
    this.#usualBytes = this.bytes.length;
  }

  #move(size: number, kept: number): void {
    if (size > MOST_BYTES) throw new RangeError("The text is too long to tokenize at once");
    const { buffer, kernel } = instantiate(Math.ceil(size / PAGE) * PAGE);
    const old = this.bytes;
    this.#kernel = kernel;
    this.bytes = new Uint8Array(buffer);
    this.bytes.set(old.subarray(0, kept));
    this.ints = new Int32Array(buffer);
    this.#textRoom = this.bytes.subarray(this.start);
    if (scriptHeap === old) useScriptHeap(this.bytes);
  }

  /** Gives the address of room that lies after the text and its ends, and holds until the next call. */
  spare(size: number): number {
    const address = aligned(this.start + 5 * (this.end - this.start) + 8 * SLACK);
    if (address + size > this.bytes.length)
      this.#move(Math.max(address + size, Math.min(address + 2 * size, MOST_BYTES)), this.bytes.length);
    return address;
  }

  set(address: number, value: number): void {
    this.ints[address >> 2] = value;
  }

  copy(address: number, { buffer, byteOffset, byteLength }: ArrayBufferView): void {
    this.bytes.set(new Uint8Array(buffer, byteOffset, byteLength), address);
  }

  /** Writes a text as UTF-8, with a lone surrogate as U+FFFD. */
  write(text: string): void {
    if (text === this.#text) return;
    if (15 * text.length + 8 * SLACK > this.#textRoom.length) {
      const size = this.start + 5 * utf8Length(text) + 8 * SLACK;
      if (size > this.bytes.length) this.#move(size, this.start);
    }
    this.#text = text;
    // For a few letters, the call to the encoder costs more than the work.
    const room = this.#textRoom;
    let length = 0;
    if (text.length <= 32)
      for (; length < text.length && text.charCodeAt(length) < 0x80; length++) room[length] = text.charCodeAt(length);
    this.end = this.start + (length === text.length ? length : encoder.encodeInto(text, room).written);
    this.ends = (this.end + SLACK) & ~3;
  }

  /** Lets go of the text, and of the room that a long one took. */
  release(): void {
    this.#text = "";
    this.end = this.start;
    if (this.bytes.length > this.#usualBytes) this.#move(this.#usualBytes, this.start);
  }
}
