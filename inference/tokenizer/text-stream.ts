const REPLACEMENT = "\uFFFD";
const CONTEXT_TOKENS = 8;

/**
 * Turns tokens into text as they come. A token may hold part of a character, and a decoder may drop the
 * space that starts its input, so new tokens are decoded after the last ones shown.
 */
export class TextStream {
  readonly #decode: (ids: number[]) => string;
  #shown: number[];
  #waiting: number[] = [];

  /** `before` holds the tokens of the text that this one carries on. */
  constructor(decode: (ids: number[]) => string, before: readonly number[]) {
    this.#decode = decode;
    this.#shown = before.slice(-CONTEXT_TOKENS);
  }

  push(token: number): string {
    this.#waiting.push(token);
    const text = this.end();
    if (!text || text.endsWith(REPLACEMENT)) return "";
    this.#shown = this.#waiting;
    this.#waiting = [];
    return text;
  }

  /** The text of the tokens still waiting, in which an unfinished character is U+FFFD. */
  end(): string {
    return this.#decode([...this.#shown, ...this.#waiting]).slice(this.#decode(this.#shown).length);
  }
}
