// Importing this file keeps converted models out of the user's own cache, in this process and in those that it starts.
import { join } from "node:path";
import { folderWith } from "./hub.ts";

process.env.CHATC_CACHE = folderWith();

/** A real model takes seconds to convert, so the files of a run share it. A tiny one is quicker to convert again. */
export function shareCacheWithRun(): void {
  const { CHATC_TEST_CACHE } = process.env;
  if (CHATC_TEST_CACHE) process.env.CHATC_CACHE = join(CHATC_TEST_CACHE, "models");
}
