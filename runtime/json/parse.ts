import { TemplateError } from "../errors.ts";
import { float } from "../values/numbers.ts";
import { MAX_DIGITS } from "../values/print.ts";

const MAX_DEPTH = 1000;
const BLANK = /[ \t\r\n]*/y;
const NUMBER = /-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?/y;
const STRING_STOP = /["\\\0-\x1f]/g;
const ESCAPE = /\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})/y;
/** JavaScript moves such keys to the front of an object. */
const INDEX_KEY = /^(?:0|[1-9]\d{0,9})$/;
/** Python's `json` reads and writes the last three. */
const WORDS: [string, unknown][] = [
  ["true", true],
  ["false", false],
  ["null", null],
  ["NaN", Number.NaN],
  ["Infinity", Number.POSITIVE_INFINITY],
  ["-Infinity", Number.NEGATIVE_INFINITY],
];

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

  private match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.offset;
    const match = pattern.exec(this.source);
    if (match) this.offset = pattern.lastIndex;
    return match;
  }

  private peek(): string {
    if (this.source.charCodeAt(this.offset) <= 32) this.match(BLANK);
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
      const stop = this.match(STRING_STOP)?.[0];
      if (stop === '"')
        return escaped
          ? JSON.parse(this.source.slice(start, this.offset))
          : this.source.slice(start + 1, this.offset - 1);
      this.offset = stop ? this.offset - 1 : start;
      if (!stop) this.fail("this string never ends");
      if (stop !== "\\") this.fail("a line break or control character in a string must be escaped");
      if (!this.match(ESCAPE)) this.fail("unknown escape in a string");
    }
  }

  private members<T>(close: string, member: () => T): T[] {
    const members: T[] = [];
    if (this.accept(close)) return members;
    do members.push(member());
    while (this.accept(","));
    return this.accept(close) ? members : this.expected(`"," or "${close}"`);
  }

  private pair(depth: number): [string, unknown] {
    const key = this.peek() === '"' ? this.string() : this.expected("a key in double quotes");
    return [key, this.accept(":") ? this.value(depth) : this.expected('":"')];
  }

  private value(depth: number): unknown {
    if (depth > MAX_DEPTH) this.fail(`nested more than ${MAX_DEPTH} levels deep`, "limit");
    if (this.peek() === '"') return this.string();
    if (this.accept("[")) return this.members("]", () => this.value(depth + 1));
    if (this.accept("{")) {
      const pairs = this.members("}", () => this.pair(depth + 1));
      return pairs.some(([key]) => INDEX_KEY.test(key)) ? new Map(pairs) : Object.fromEntries(pairs);
    }
    const number = this.match(NUMBER);
    if (number) {
      const [text, fraction, exponent] = number;
      if (fraction || exponent) return float(Number(text));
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

/**
 * `JSON.parse` that keeps what Python keeps: `1.0` is a boxed Number, a big integer a bigint, and an object with
 * integer-like keys a Map. `file` names the text in errors.
 */
export function parseJson(text: string, file = "<json>"): unknown {
  if (typeof text !== "string") throw new TemplateError("request", "parseJson takes a string");
  return new JsonReader(text, typeof file === "string" ? file : "<json>").document();
}
