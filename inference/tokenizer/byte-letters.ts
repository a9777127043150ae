// A byte-level vocabulary spells a text with one letter for each of its UTF-8 bytes.
import { ByteLevelPreTokenizer } from "@huggingface/tokenizers";
import { Spelling } from "./bpe/spelling.ts";
import { forEachByte } from "./utf8.ts";

const LETTERS: string[] = Object.values(new ByteLevelPreTokenizer({ type: "ByteLevel" }).byte_encoder);
const UNITS = Uint16Array.from(LETTERS, (letter) => letter.charCodeAt(0));
const BYTES = new Map(LETTERS.map((letter, byte) => [letter, byte]));

const plain = new Spelling();
const spelling = new Spelling();
const pushLetter = (byte: number): void => spelling.push(UNITS[byte]);

/** The result holds until the next call. */
export function byteSpellingOf(text: Spelling): Spelling {
  spelling.clear();
  forEachByte(text, pushLetter);
  return spelling;
}

export const spellBytes = (text: string): string => byteSpellingOf(plain.clear().append(text)).text();

export function bytesOfSpelling(letters: string): Uint8Array {
  return Uint8Array.from(letters, (letter) => BYTES.get(letter) ?? 0);
}
