// A byte-level vocabulary spells a text with one letter for each of its UTF-8 bytes.
import { ByteLevelPreTokenizer } from "@huggingface/tokenizers";
import { Spelling } from "./bpe/spelling.ts";
import { forEachByte } from "./utf8.ts";

const LETTERS: string[] = Object.values(new ByteLevelPreTokenizer({ type: "ByteLevel" }).byte_encoder);
/** By byte. */
export const LETTER_UNITS: Uint16Array = Uint16Array.from(LETTERS, (letter) => letter.charCodeAt(0));
const BYTES = new Int16Array(Math.max(...LETTER_UNITS) + 1).fill(-1);
for (const [byte, unit] of LETTER_UNITS.entries()) BYTES[unit] = byte;

/** -1 for a unit that is no byte's letter. */
export const byteOfLetter = (unit: number): number => (unit < BYTES.length ? BYTES[unit] : -1);

const plain = new Spelling();
const spelling = new Spelling();
const pushLetter = (byte: number): void => spelling.push(LETTER_UNITS[byte]);

export function spellBytes(text: string): string {
  spelling.clear();
  forEachByte(plain.clear().append(text), pushLetter);
  return spelling.text();
}

export function bytesOfSpelling(letters: string): Uint8Array {
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < bytes.length; index++)
    bytes[index] = Math.max(0, byteOfLetter(letters.charCodeAt(index)));
  return bytes;
}
