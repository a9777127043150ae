import { TemplateError } from "../errors.ts";
import { float } from "../values/numbers.ts";
import { MAX_DIGITS } from "../values/print.ts";

const MAX_DEPTH = 1000;
const BLANK = /[ \t\r\n]*/y;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const PLAIN_RUN = /[^"\\\0-\x1f]*/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})/y;
/** JavaScript moves such keys to the front of an object. */
const INDEX_KEY = /^(?:0|[1-9]\d{0,9})$/;
/** Every float inside a valid list or object, and whatever looks like one inside its strings. */
const FLOAT_LIKE = /[:,[]\s*(-?\d+[.eE][\d.eE+-]*)/g;
/** Python's `json` reads and writes the last three. */
const WORDS: [string, unknown][] = [
  ["true", true],
  ["false", false],
  ["null", null],
  ["NaN", Number.NaN],
  ["Infinity", Number.POSITIVE_INFINITY],
  ["-Infinity", Number.NEGATIVE_INFINITY],
];

const OWN_KEY = { writable: true, enumerable: true, configurable: true };

function isIndex(key: string): boolean {
  return key.charCodeAt(0) <= 57 && INDEX_KEY.test(key);
}

class JsonReader {
  private offset = 0;

  constructor(
    private readonly source: string,
    private readonly file: string,
  ) {}

  private fail(reason: string, kind: "request" | "limit" = "request"): never {
    throw new TemplateError(kind, `Invalid JSON: ${reason}`, { file: this.file, source: this.source }, this.offset);
  }

  private expected(what: string): never {
    const found = this.source.codePointAt(this.offset);
    return this.fail(
      `expected ${what}, found ${found === undefined ? "the end" : JSON.stringify(String.fromCodePoint(found))}`,
    );
  }

  private skip(pattern: RegExp): boolean {
    pattern.lastIndex = this.offset;
    const found = pattern.test(this.source);
    if (found) this.offset = pattern.lastIndex;
    return found;
  }

  private peek(): string {
    if (this.source.charCodeAt(this.offset) <= 32) this.skip(BLANK);
    return this.source[this.offset];
  }

  private accept(character: string): boolean {
    const found = this.peek() === character;
    if (found) this.offset++;
    return found;
  }

  private string(): string {
    const start = this.offset++;
    for (let escaped = false; ; escaped = true) {
      this.skip(PLAIN_RUN);
      const stop = this.source[this.offset];
      if (stop === '"') {
        const end = this.offset++;
        return escaped ? JSON.parse(this.source.slice(start, end + 1)) : this.source.slice(start + 1, end);
      }
      if (!stop) {
        this.offset = start;
        this.fail("this string never ends");
      }
      if (stop !== "\\") this.fail("a line break or control character in a string must be escaped");
      if (!this.skip(ESCAPE)) this.fail("unknown escape in a string");
    }
  }

  private list(depth: number): unknown[] {
    const items: unknown[] = [];
    if (this.accept("]")) return items;
    do items.push(this.value(depth));
    while (this.accept(","));
    return this.accept("]") ? items : this.expected('"," or "]"');
  }

  private dict(depth: number): unknown {
    let dict: Record<string, unknown> | Map<string, unknown> = {};
    if (this.accept("}")) return dict;
    do {
      const key = this.peek() === '"' ? this.string() : this.expected("a key in double quotes");
      const value = this.accept(":") ? this.value(depth) : this.expected('":"');
      if (dict instanceof Map) dict.set(key, value);
      else if (isIndex(key)) dict = new Map(Object.entries(dict)).set(key, value);
      // Assigning to an inherited name such as __proto__ would not make a key.
      else if (key in Object.prototype) Object.defineProperty(dict, key, { ...OWN_KEY, value });
      else dict[key] = value;
    } while (this.accept(","));
    return this.accept("}") ? dict : this.expected('"," or "}"');
  }

  private value(depth: number): unknown {
    if (depth > MAX_DEPTH) this.fail(`nested more than ${MAX_DEPTH} levels deep`, "limit");
    if (this.peek() === '"') return this.string();
    if (this.accept("[")) return this.list(depth + 1);
    if (this.accept("{")) return this.dict(depth + 1);
    const start = this.offset;
    if (this.skip(NUMBER)) {
      const text = this.source.slice(start, this.offset);
      if (/[.eE]/.test(text)) return float(Number(text));
      if (text.length > MAX_DIGITS) this.fail(`an integer of over ${MAX_DIGITS} digits`, "limit");
      return Number.isSafeInteger(Number(text)) ? Number(text) + 0 : BigInt(text);
    }
    const [word, value] = WORDS.find(([word]) => this.source.startsWith(word, this.offset)) ?? this.expected("a value");
    this.offset += word.length;
    return value;
  }

  document(): unknown {
    this.accept("\ufeff");
    const value = this.value(0);
    return this.peek() === undefined ? value : this.expected("the end");
  }
}

// What `JSON.parse` may have lost of a value, as bits.
const INTACT = 0;
/** It holds an integer, which the text may have spelt as a float. */
const MAYBE_FLOAT = 1;
const LOSSY = 2;

function lossIn(value: unknown, depth: number): number {
  if (depth > MAX_DEPTH) return LOSSY;
  if (typeof value === "number") {
    if (!depth || Math.abs(value) > Number.MAX_SAFE_INTEGER || Object.is(value, -0)) return LOSSY;
    return Number.isInteger(value) ? MAYBE_FLOAT : INTACT;
  }
  if (typeof value !== "object") return INTACT;
  let loss = INTACT;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && loss < LOSSY; index++) loss |= lossIn(value[index], depth + 1);
  } else {
    for (const key in value) {
      loss |= isIndex(key) ? LOSSY : lossIn((value as Record<string, unknown>)[key], depth + 1);
      if (loss >= LOSSY) break;
    }
  }
  return loss;
}

function hasWholeFloat(text: string): boolean {
  FLOAT_LIKE.lastIndex = 0;
  for (let match = FLOAT_LIKE.exec(text); match; match = FLOAT_LIKE.exec(text)) {
    if (Number.isInteger(Number(match[1]))) return true;
  }
  return false;
}

/** What the engine's own, faster parser makes of the text, if that is exact. Most chats hold no number at all. */
function parseNatively(text: string): unknown {
  try {
    const value = JSON.parse(text);
    const loss = lossIn(value, 0);
    return loss === INTACT || (loss === MAYBE_FLOAT && !hasWholeFloat(text)) ? value : undefined;
  } catch {
    return undefined;
  }
}

/**
 * `JSON.parse` that keeps what Python keeps: `1.0` is a boxed Number, a big integer a bigint, and an object with
 * integer-like keys a Map. `file` names the text in errors.
 */
export function parseJson(text: string, file = "<json>"): unknown {
  if (typeof text !== "string") throw new TemplateError("request", "parseJson takes a string");
  return parseNatively(text) ?? new JsonReader(text, typeof file === "string" ? file : "<json>").document();
}

/** By the standard, which has no NaN or Infinity. */
export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
