import type { Spelling } from "./bpe/spelling.ts";

const encoder = new TextEncoder();

export const utf8 = (text: string): Uint8Array => encoder.encode(text);

/** The length of `utf8(text)`, in which a lone surrogate is the three bytes of U+FFFD. */
export function utf8Length(text: string): number {
  let length = 0;
  for (let index = 0; index < text.length; index++) {
    const point = text.codePointAt(index) as number;
    length += point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    if (point >= 0x10000) index++;
  }
  return length;
}

/** A lookup may read this far beyond a text's end. */
const SLACK = 16;
const USUAL_BYTES = 4096;
const MOST_KEPT_BYTES = 1 << 20;

/** A text's UTF-8 bytes in a buffer that is used again. A lone surrogate is written as U+FFFD. */
export class Utf8Text {
  bytes: Uint8Array = new Uint8Array(USUAL_BYTES);
  view: DataView = new DataView(this.bytes.buffer);
  length = 0;
  text = "";

  #resize(size: number): void {
    this.bytes = new Uint8Array(size);
    this.view = new DataView(this.bytes.buffer);
  }

  write(text: string): this {
    if (text === this.text) return this;
    this.text = text;
    const most = 3 * text.length + SLACK;
    if (most > this.bytes.length) this.#resize(Math.max(most, 2 * this.bytes.length));
    // For a few letters, the call to the encoder costs more than the work.
    const { bytes } = this;
    let length = 0;
    if (text.length <= 32)
      for (; length < text.length && text.charCodeAt(length) < 0x80; length++) bytes[length] = text.charCodeAt(length);
    this.length = length === text.length ? length : encoder.encodeInto(text, bytes).written;
    return this;
  }

  /** Lets go of the text, and of the room that a long one took. */
  clear(): void {
    this.text = "";
    this.length = 0;
    if (this.bytes.length > MOST_KEPT_BYTES) this.#resize(USUAL_BYTES);
  }
}

/** The code point of the character of more than one byte that starts at `at`. */
export function pointAt(bytes: Uint8Array, at: number): number {
  const lead = bytes[at];
  const second = bytes[at + 1] & 0x3f;
  if (lead < 0xe0) return ((lead & 0x1f) << 6) | second;
  const three = (second << 6) | (bytes[at + 2] & 0x3f);
  return lead < 0xf0 ? ((lead & 0xf) << 12) | three : ((lead & 7) << 18) | (three << 6) | (bytes[at + 3] & 0x3f);
}

export const sizeOfCharacter = (lead: number): number => (lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4);

export function isPairAt(units: Uint16Array, index: number, length: number): boolean {
  return (units[index] & 0xfc00) === 0xd800 && index + 1 < length && (units[index + 1] & 0xfc00) === 0xdc00;
}

/** Calls `visit` with each byte that `utf8` gives for a spelling. For a word, this is several times as fast. */
export function forEachByte({ units, length }: Spelling, visit: (byte: number) => void): void {
  for (let index = 0; index < length; index++) {
    let point = units[index];
    if (point < 0x80) {
      visit(point);
      continue;
    }
    if (isPairAt(units, index, length)) point = 0x10000 + ((point & 0x3ff) << 10) + (units[++index] & 0x3ff);
    else if (point >= 0xd800 && point < 0xe000) point = 0xfffd;
    const trailing = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    visit(((0xff80 >> trailing) & 0xff) | (point >> (6 * trailing)));
    for (let shift = 6 * trailing - 6; shift >= 0; shift -= 6) visit(0x80 | ((point >> shift) & 0x3f));
  }
}
