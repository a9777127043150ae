import type { TokenTable } from "./constraint.ts";
import type { Allowed } from "./xgrammar.ts";

/** What an end token is spelled with, in place of its bytes. */
export const END = 256;

/** The tokens whose spellings start alike. A node is split when it is first walked, since few ever are. */
export class TokenTrie {
  readonly #table: TokenTable;
  readonly #ids: number[];
  /** How many bytes they share. */
  readonly #depth: number;
  #branches: Map<number, TokenTrie> | undefined;

  constructor(table: TokenTable, ids = [...table.ends.keys()], depth = 0) {
    this.#table = table;
    this.#ids = ids;
    this.#depth = depth;
  }

  /** By the next byte. A token that has no more is in none. */
  get branches(): Map<number, TokenTrie> {
    this.#branches ??= this.#split();
    return this.#branches;
  }

  spellingOf(token: number): number[] {
    const spelling: number[] = [];
    for (let byte = this.#byteOf(token, 0); byte >= 0; byte = this.#byteOf(token, spelling.length)) spelling.push(byte);
    return spelling;
  }

  /** The longest token that `text` starts with. */
  longestIn(text: Uint8Array): number | undefined {
    const branch = this.#depth < text.length ? this.branches.get(text[this.#depth]) : undefined;
    const longer = branch?.longestIn(text);
    return longer ?? (this.#depth ? this.#ids.findLast((id) => this.#byteOf(id, this.#depth) < 0) : undefined);
  }

  hasAnyIn(allowed: Allowed): boolean {
    return this.#ids.some((id) => allowed[id >> 5] & (1 << id));
  }

  banFrom(allowed: Allowed): void {
    for (const id of this.#ids) allowed[id >> 5] &= ~(1 << id);
  }

  /** Negative past the token's last. */
  #byteOf(token: number, place: number): number {
    const { bytes, ends, endTokens } = this.#table;
    if (endTokens.includes(token)) return place ? -1 : END;
    const at = (token ? ends[token - 1] : 0) + place;
    return at < ends[token] ? bytes[at] : -1;
  }

  #split(): Map<number, TokenTrie> {
    const branches = new Map<number, TokenTrie>();
    for (const id of this.#ids) {
      const byte = this.#byteOf(id, this.#depth);
      if (byte < 0) continue;
      const branch = branches.get(byte);
      if (branch) branch.#ids.push(id);
      else branches.set(byte, new TokenTrie(this.#table, [id], this.#depth + 1));
    }
    return branches;
  }
}
