// Follows replies with no compiled grammar. Each pick is checked and may be made again, but no reply delays another.
import type { TokenTable } from "./constraint.ts";
import { ExactCheck } from "./exact-check.ts";
import { Recognizer } from "./recognizer.ts";
import { TokenTrie } from "./token-trie.ts";
import type { Allowed, Matchers } from "./xgrammar.ts";

export function uncompiledMatchers(table: TokenTable): Matchers {
  const trie = new TokenTrie(table);
  const spelled = new Int32Array(Math.ceil(table.ends.length / 32));
  for (const id of table.ends.keys()) if (trie.spellingOf(id).length) spelled[id >> 5] |= 1 << id;
  const places = new Map<number, { exact: ExactCheck; allowed: Allowed }>();

  function nextOf(reply: number, exact = places.get(reply)?.exact as ExactCheck): Allowed {
    const allowed = spelled.slice();
    places.set(reply, { exact, allowed });
    return allowed;
  }

  return {
    start: async (reply, { tag, exactTag = tag }) =>
      nextOf(reply, new ExactCheck(new Recognizer(JSON.parse(exactTag)), trie)),
    check(reply, token) {
      const place = places.get(reply);
      return place?.exact.take(token, place.allowed) === false ? place.allowed : undefined;
    },
    advance: async (reply) => nextOf(reply),
    draft: () => ({ tokens: [], forced: [] }),
    finish: (reply) => void places.delete(reply),
  };
}
