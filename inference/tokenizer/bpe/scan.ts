// Reads a BPE model's two long lists straight from the bytes of a tokenizer.json. For Gemma's, JSON.parse alone takes
// several times the time and memory of all this, to make a million strings and arrays that are used once.
import type { Config } from "../../../sources/json.ts";
import { Spelling } from "./spelling.ts";
import { BpeTables } from "./tables.ts";

const [QUOTE, BACKSLASH, COMMA, COLON, BLANK, ZERO, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Array.from(
  '"\\,: 0[]{}',
  (character) => character.charCodeAt(0),
);
const LEAST_POINTS = [0, 0x80, 0x800, 0x10000];
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

function giveUp(): never {
  throw new SyntaxError("Not laid out as the Rust library writes it");
}

class Scanner {
  at = 0;

  constructor(readonly bytes: Uint8Array) {}

  /** The next byte that is not white space. */
  peek(): number {
    const { bytes } = this;
    let { at } = this;
    let byte = bytes[at];
    while (byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09) byte = bytes[++at];
    this.at = at;
    return byte;
  }

  takes(byte: number): boolean {
    if (this.peek() !== byte) return false;
    this.at++;
    return true;
  }

  expect(byte: number): void {
    if (!this.takes(byte)) giveUp();
  }

  items(open: number, close: number, readItem: () => void): void {
    this.expect(open);
    if (this.takes(close)) return;
    do readItem();
    while (this.takes(COMMA));
    this.expect(close);
  }

  /** Calls `readValue` with each key. Where it returns false, the value is passed over unchecked. */
  members(readValue: (key: string) => boolean): void {
    this.items(OPEN_OBJECT, CLOSE_OBJECT, () => {
      const key = this.string(new Spelling()).text();
      this.expect(COLON);
      if (!readValue(key)) this.#skipValue();
    });
  }

  #skipValue(): void {
    const ignored = new Spelling();
    for (let depth = 0; ; ) {
      const byte = this.peek() ?? giveUp();
      if (!depth && (byte === COMMA || byte === CLOSE_OBJECT)) return;
      if (byte === OPEN_LIST || byte === OPEN_OBJECT) depth++;
      if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
      if (byte === QUOTE) this.string(ignored.clear());
      else this.at++;
    }
  }

  /** Adds a string to the end of a spelling. */
  string(spelling: Spelling): Spelling {
    this.expect(QUOTE);
    const { bytes } = this;
    for (let byte = bytes[this.at++]; byte !== QUOTE; byte = bytes[this.at++]) {
      if (byte >= 0x80) this.#character(byte, spelling);
      else if (byte === BACKSLASH) this.#escape(spelling);
      else spelling.push(byte >= BLANK ? byte : giveUp());
    }
    return spelling;
  }

  #character(lead: number, spelling: Spelling): void {
    const trailing = lead < 0xc0 || lead >= 0xf8 ? giveUp() : lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
    let point = lead & (0x3f >> trailing);
    for (let count = 0; count < trailing; count++) {
      const byte = this.bytes[this.at++];
      point = (byte & 0xc0) === 0x80 ? (point << 6) | (byte & 0x3f) : giveUp();
    }
    if (point < LEAST_POINTS[trailing] || point > 0x10ffff || (point >= 0xd800 && point < 0xe000)) giveUp();
    if (point < 0x10000) spelling.push(point);
    else spelling.append(String.fromCodePoint(point));
  }

  #escape(spelling: Spelling): void {
    let written = String.fromCharCode(this.bytes[this.at++]);
    while (written[0] === "u" && written.length < 5) written += String.fromCharCode(this.bytes[this.at++]);
    spelling.append(JSON.parse(`"\\${written}"`));
  }

  wholeNumber(): number {
    const first = this.peek();
    const start = this.at;
    let number = 0;
    for (let digit = first - ZERO; digit >= 0 && digit <= 9; digit = this.bytes[++this.at] - ZERO) {
      number = 10 * number + digit;
    }
    return this.at === start || (first === ZERO && this.at > start + 1) ? giveUp() : number;
  }
}

function scanVocab(scanner: Scanner, { ids }: BpeTables): void {
  const token = new Spelling();
  scanner.items(OPEN_OBJECT, CLOSE_OBJECT, () => {
    scanner.string(token.clear());
    scanner.expect(COLON);
    ids.set(token, scanner.wholeNumber());
  });
}

/** A merge is `["left", "right"]`, or `"left right"` in older files. */
function scanMerges(scanner: Scanner, tables: BpeTables): void {
  const pair = new Spelling();
  scanner.items(OPEN_LIST, CLOSE_LIST, () => {
    const isList = scanner.takes(OPEN_LIST);
    let split = scanner.string(pair.clear()).length;
    if (isList) {
      scanner.expect(COMMA);
      scanner.string(pair);
      scanner.expect(CLOSE_LIST);
    } else {
      const { units } = pair;
      for (split = 0; split < pair.length && units[split] !== BLANK; ) split++;
      for (let index = split + 1; index < pair.length; index++) {
        units[index - 1] = units[index] === BLANK ? giveUp() : units[index];
      }
      if (split > --pair.length) giveUp();
    }
    tables.addMerge(pair, split);
  });
}

function scan(bytes: Uint8Array): ScannedTokenizer {
  const scanner = new Scanner(bytes);
  const tables = new BpeTables();
  const lists = ["vocab", "merges"];
  let rest = "";
  let copied = 0;
  let models = 0;
  function scanList(key: string): boolean {
    if (key !== "vocab" && key !== "merges") return false;
    if (key !== lists.shift()) giveUp();
    rest += `${decoder.decode(bytes.subarray(copied, scanner.at))}[]`;
    (key === "vocab" ? scanVocab : scanMerges)(scanner, tables);
    copied = scanner.at;
    return true;
  }
  scanner.members((key) => {
    if (key !== "model") return false;
    models++;
    scanner.members(scanList);
    return true;
  });
  if (lists.length || models > 1) giveUp();
  const definition = JSON.parse(rest + decoder.decode(bytes.subarray(copied)));
  return definition.model.continuing_subword_prefix ? giveUp() : { definition, tables };
}

export interface ScannedTokenizer {
  /** The file's JSON, with the model's `vocab` and `merges` left empty. */
  definition: Config;
  tables: BpeTables;
}

/** Undefined for another kind of model, an unusual layout or any fault. Parsing the whole file deals with those. */
export function scanTokenizer(bytes: Uint8Array): ScannedTokenizer | undefined {
  try {
    return scan(bytes);
  } catch {
    return undefined;
  }
}
