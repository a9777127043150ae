// What a pattern can tell about a character: which of its ranges and Unicode properties the character is in.
import { asInOniguruma, isSameInOniguruma } from "./unicode.ts";

/** `properties` has a bit for each property that the pattern names, as `Alphabet.propertiesOf` gives them. */
export type CharacterSet = (code: number, properties: number) => boolean;

const MAX_PROPERTIES = 30;
/** With more properties than this besides general categories, their combinations are too many to try. */
const MAX_FREE_PROPERTIES = 3;
const CATEGORY = /^(?:[LMNPSZC][a-z]?)$/;
/** A character of each general category that UTF-8 can hold. */
const CATEGORY_SAMPLES =
  "Aa\u01c5\u02b0\u05d0\u0300\u0903\u20dd0\u2160\u00b2_-()\u00ab\u00bb!+$^\u00a6 \u2028\u2029\0\u00ad\ue000\uffff";
/** Oniguruma and JavaScript mean the same by these. Any other name is taken for a script, or refused. */
const BINARY_PROPERTIES = ["White_Space", "Alphabetic", "Lowercase", "Uppercase"];

export class Alphabet {
  readonly #names: string[] = [];
  readonly #tests: RegExp[] = [];
  /** The code points at which a range starts or has ended. */
  readonly #edges = new Set([128]);

  range(first: number, last: number): CharacterSet {
    this.#edges.add(first).add(last + 1);
    return (code) => code >= first && code <= last;
  }

  property(name: string): CharacterSet {
    if (!this.#names.includes(name)) {
      if (this.#names.length === MAX_PROPERTIES) throw new SyntaxError("A scanner can't express so many properties");
      const isScript = !CATEGORY.test(name) && !BINARY_PROPERTIES.includes(name);
      this.#tests.push(new RegExp(`\\p{${isScript ? "Script=" : ""}${name}}+`, "u"));
      this.#names.push(name);
    }
    const bit = 1 << this.#names.indexOf(name);
    return (_, properties) => (properties & bit) !== 0;
  }

  propertiesOf(code: number): number {
    const character = asInOniguruma(code);
    let properties = 0;
    for (let bit = 0; bit < this.#tests.length; bit++) if (this.#tests[bit].test(character)) properties |= 1 << bit;
    return properties;
  }

  /** Whether it is sure that no set of the pattern tells any of these characters apart. */
  areAlike(first: number, count: number): boolean {
    for (const edge of this.#edges) if (edge > first && edge < first + count) return false;
    const codes = new Array<number>(count);
    for (let index = 0; index < count; index++) codes[index] = first + index;
    const text = String.fromCodePoint(...codes);
    return isSameInOniguruma(text) && this.#tests.every((test) => (test.exec(text)?.[0] ?? text) === text);
  }

  /** A number that two characters share only if no set of the pattern tells them apart. */
  signatureOf(code: number, properties: number): number {
    let edge = 0;
    for (const other of this.#edges) if (other <= code && other > edge) edge = other;
    return edge * 2 ** MAX_PROPERTIES + properties;
  }

  /**
   * Whether `set` is sure to hold every character. Reading all of Unicode would slow loading, so beyond ASCII this
   * tries each range with each general category and each combination of the other properties.
   */
  isCoveredBy(set: CharacterSet): boolean {
    const free = this.#names.flatMap((name, bit) => (CATEGORY.test(name) ? [] : [1 << bit]));
    if (free.length > MAX_FREE_PROPERTIES) return false;
    const kinds = new Set(Array.from(CATEGORY_SAMPLES, (sample) => this.propertiesOf(sample.charCodeAt(0))));
    for (const bit of free) for (const kind of [...kinds]) kinds.add(kind ^ bit);
    for (let code = 0; code < 128; code++) if (!set(code, this.propertiesOf(code))) return false;
    return [...this.#edges].every((edge) => edge < 128 || [...kinds].every((kind) => set(edge, kind)));
  }
}
