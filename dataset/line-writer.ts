/// <reference lib="es2024.string" />

// With `JSON.stringify` and `Buffer.from` in place of this file, a whole run on the benchmark's rows takes 30% longer.

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
/** The most bytes that one UTF-16 unit takes in a JSON string: \u0001. */
const WIDEST_UNIT = 6;
const ESCAPES = Array.from({ length: BACKSLASH + 1 }, (_, code) =>
  JSON.stringify(String.fromCharCode(code)).slice(1, -1),
);

const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
const COMMA = 0x2c;
const MINUS = 0x2d;
const ZERO = 0x30;
/** With its sign and a comma. */
const WIDEST_INTEGER = 12;
/** For each number below 10,000, its four digits in ASCII, with the first in the highest byte. */
const FOUR_DIGITS = new Int32Array(1e4).map((_, number) =>
  [1000, 100, 10, 1].reduce((word, unit) => (word << 8) | (ZERO + (Math.floor(number / unit) % 10)), 0),
);

function checkWellFormed(text: string): void {
  if (text.isWellFormed()) return;
  throw new Error("The text has half of a surrogate pair, such as a cut emoji, which UTF-8 can't hold");
}

/** Whether any of four bytes is a control character, a quote or a backslash. */
function needsEscape(word: number): boolean {
  const marks = (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
  return (marks & ~word & 0x80808080) !== 0;
}

/** Gathers JSON as UTF-8, in one buffer that serves every batch. */
export class LineWriter {
  /** Set it back to drop what was written since. */
  length = 0;
  private bytes: Buffer<ArrayBuffer> = Buffer.alloc(0);
  private words = new DataView(this.bytes.buffer);

  private reserve(count: number): void {
    if (this.length + count <= this.bytes.length) return;
    const larger = Buffer.allocUnsafeSlow(this.length * 2 + count);
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
    this.words = new DataView(larger.buffer);
  }

  /** Adds text that is JSON already. */
  json(text: string): void {
    checkWellFormed(text);
    this.reserve(text.length * 3);
    this.length += this.bytes.write(text, this.length);
  }

  /** Adds what `JSON.stringify` would, by escaping the UTF-8 four bytes at a time. */
  string(text: string): void {
    checkWellFormed(text);
    const room = text.length * WIDEST_UNIT + 2;
    this.reserve(room + text.length * 3);
    const { bytes, words } = this;
    let to = this.length;
    let from = to + room;
    const end = from + bytes.write(text, from);
    bytes[to++] = QUOTE;
    while (from < end) {
      for (; from + 4 <= end; from += 4, to += 4) {
        const word = words.getInt32(from, true);
        if (needsEscape(word)) break;
        words.setInt32(to, word, true);
      }
      while (from < end) {
        const byte = bytes[from++];
        if (byte < 0x20 || byte === QUOTE || byte === BACKSLASH) {
          const escaped = ESCAPES[byte];
          for (let index = 0; index < escaped.length; index++) bytes[to++] = escaped.charCodeAt(index);
          break;
        }
        bytes[to++] = byte;
      }
    }
    bytes[to++] = QUOTE;
    this.length = to;
  }

  /** Adds what `JSON.stringify` would for a list of 32-bit integers, writing up to four digits at a time. */
  integers(list: number[]): void {
    this.reserve(list.length * WIDEST_INTEGER + 6);
    const { bytes, words } = this;
    let to = this.length;
    bytes[to++] = OPEN_BRACKET;
    for (let index = 0; index < list.length; index++) {
      let value = list[index];
      if (value >= 0 && value < 10) {
        words.setUint16(to, ((ZERO + value) << 8) | COMMA);
        to += 2;
        continue;
      }
      if (value < 0) {
        bytes[to++] = MINUS;
        value = -value;
      }
      if (value < 1e8) {
        // The processor can't predict an id's width, so nothing here branches on it.
        const high = (value / 1e4) | 0;
        const low = (value - Math.imul(high, 1e4)) | 0;
        const hasHigh = (0 - high) >> 31;
        const lead = FOUR_DIGITS[high | (low & ~hasHigh)];
        const zeroBits = Math.clz32(lead & 0x0f0f0f0f) & 24;
        words.setInt32(to, lead << zeroBits);
        to += 4 - (zeroBits >> 3);
        words.setInt32(to, FOUR_DIGITS[low]);
        to += hasHigh & 4;
      } else to += bytes.write(`${value}`, to);
      bytes[to++] = COMMA;
    }
    if (list.length) to--;
    bytes[to++] = CLOSE_BRACKET;
    this.length = to;
  }

  /** Hands over a copy of all that was written, in `spare` if it fits, and starts afresh. Fresh memory is slow to fill. */
  take(spare?: ArrayBuffer): Uint8Array<ArrayBuffer> {
    const { length } = this;
    const written = spare && length <= spare.byteLength ? new Uint8Array(spare, 0, length) : new Uint8Array(length);
    this.bytes.copy(written, 0, 0, length);
    this.length = 0;
    return written;
  }
}
