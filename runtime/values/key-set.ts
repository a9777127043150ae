import { spend } from "../limits.ts";
import { HASHED_LENGTH, hashKey } from "./dict.ts";

/** Python's `set`, as far as adding goes. It stays quick for the keys that the engine hashes badly. */
export class KeySet {
  private readonly ends = new Set<unknown>();
  /** A long key is a path through nested sets, one piece at a time. */
  private readonly longer = new Map<string, KeySet>();

  /** Whether the key is new. */
  add(key: unknown): boolean {
    let set: KeySet = this;
    let rest = hashKey(key);
    if (typeof rest === "bigint") {
      // No piece of a string is empty.
      set = set.after("");
      rest = rest.toString(16);
    }
    if (typeof rest === "string") spend(rest.length >> 3);
    while (typeof rest === "string" && rest.length > HASHED_LENGTH) {
      set = set.after(rest.slice(0, HASHED_LENGTH));
      rest = rest.slice(HASHED_LENGTH);
    }
    return set.ends.size < set.ends.add(rest).size;
  }

  private after(piece: string): KeySet {
    const next = this.longer.get(piece) ?? new KeySet();
    this.longer.set(piece, next);
    return next;
  }
}
