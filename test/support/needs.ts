import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { test } from "uvu";

export const root = fileURLToPath(new URL("../../", import.meta.url));
export const corpus = fileURLToPath(new URL("../../../shared/corpus/", import.meta.url));

/** uvu's `test` if `available`; otherwise a skip that says what is wanting. CI sets CHATC_NO_SKIP to forbid skips. */
export function testIf(available, what) {
  if (available) return test;
  if (process.env.CHATC_NO_SKIP) throw new Error(`CHATC_NO_SKIP is set, and this file needs ${what}`);
  return skipFor(what);
}

export const skipFor = (what) => (name, _body) => {
  console.log(`skipped: needs ${what}`);
  test.skip(name, () => {});
};

export const corpusTest = (name, body) => testIf(existsSync(corpus), "the corpus in ../shared/corpus")(name, body);
