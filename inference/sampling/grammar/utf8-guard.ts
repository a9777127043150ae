// XGrammar takes overlong forms and surrogates for one character. They decode to several, which may pass a maxLength.
import type { Allowed } from "./xgrammar.ts";

/** The first bytes after which not every continuation byte may come, and the range that may. */
const SECOND_BYTES = new Map<number | undefined, [least: number, most: number]>([
  [0xe0, [0xa0, 0xbf]],
  [0xed, [0x80, 0x9f]],
  [0xf0, [0x90, 0xbf]],
  [0xf4, [0x80, 0x8f]],
]);

/** Bans the tokens that would go on from `token` to such a form, unless the text there is free to hold any byte. */
export function banMalformed(allowed: Allowed, tokens: readonly Uint8Array[], token: number): void {
  const range = SECOND_BYTES.get(tokens[token].at(-1));
  if (!range) return;
  const [least, most] = range;
  const ids = [...tokens.keys()].filter((id) => allowed[id >> 5] & (1 << id));
  if (ids.some((id) => tokens[id][0] < 0x80)) return;
  for (const id of ids) if (tokens[id][0] < least || tokens[id][0] > most) allowed[id >> 5] &= ~(1 << id);
}
