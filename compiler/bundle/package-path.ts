import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** A file of this package, found the same way from the source tree and from a bundled chunk. */
export function packagePath(relative: string): string {
  return join(dirname(createRequire(import.meta.url).resolve("chatc/package.json")), relative);
}
