// Callers share no cache: its hits, counted or timed, would let one guess another's prompt a token at a time.
import { createHmac, randomBytes } from "node:crypto";
import type { Body } from "./body.ts";
import { readCacheSalt } from "./options.ts";

/** An endpoint is sent the salts, and must not be able to test guesses of a credential against them. */
const SECRET = randomBytes(32);

/** One salt for a caller's credentials and its `cache_salt`. JSON keeps any two such pairs apart. */
export function cacheSaltOf(credentials: string[], body: Body): string | undefined {
  const own = readCacheSalt(body);
  if (!credentials.length && own === undefined) return undefined;
  return createHmac("sha256", SECRET)
    .update(JSON.stringify([credentials, own]))
    .digest("hex");
}
