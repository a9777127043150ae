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
