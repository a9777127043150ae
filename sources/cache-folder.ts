import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Where chatc keeps what it can make again. */
export function cacheFolder(): string {
  const { CHATC_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(CHATC_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "chatc"));
}
