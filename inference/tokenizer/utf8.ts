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

/** Calls `visit` with each byte of `utf8(text)`. For a word, this is several times as fast as making that array. */
export function forEachByte(text: string, visit: (byte: number) => void): void {
  for (let index = 0; index < text.length; index++) {
    let point = text.codePointAt(index) as number;
    if (point < 0x80) {
      visit(point);
      continue;
    }
    if (point >= 0x10000) index++;
    else if (point >= 0xd800 && point < 0xe000) point = 0xfffd;
    const trailing = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    visit(((0xff80 >> trailing) & 0xff) | (point >> (6 * trailing)));
    for (let shift = 6 * trailing - 6; shift >= 0; shift -= 6) visit(0x80 | ((point >> shift) & 0x3f));
  }
}
