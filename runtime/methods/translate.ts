import { fail } from "../errors.ts";
import { codePointText } from "../format/percent.ts";
import type { Table } from "../signature.ts";
import { dictPairs, makeDict } from "../values/dict.ts";
import { type Dict, isDict, isNumber, isString, reject, type Str } from "../values/kinds.ts";
import { item } from "../values/lookup.ts";
import { Markup } from "../values/markup.ts";
import { characters, codePointAt, glueAll, rawText, readString, rewrite, withoutMarkup } from "../values/text.ts";

function codesOf(value: unknown): number[] {
  return characters(readString(value, -1)).map((character) => codePointAt(rawText(character), 0));
}

export function makeTrans(receiver: Str, from: unknown, to: unknown, dropped: unknown): Dict {
  readString(receiver);
  if (to === null) {
    const code = (key: unknown): unknown => {
      if (isNumber(key)) return key;
      return codesOf(key).length === 1 ? codesOf(key)[0] : fail("maketrans needs keys of one character");
    };
    return makeDict(
      dictPairs(isDict(from) ? from : reject("Expected a dict", from, 1)).map(([key, value]) => [code(key), value]),
    );
  }
  const [keys, values] = [codesOf(from), codesOf(to)];
  if (keys.length !== values.length) fail("maketrans needs two strings of equal length");
  const removals = dropped === null ? [] : codesOf(dropped).map((key) => [key, null]);
  return makeDict([...keys.map((key, index) => [key, values[index]]), ...removals]);
}

export function translate(value: Str, table: unknown): Str {
  if (readString(value) && (table === null || isNumber(table))) reject("Expected a table", table, 1);
  const translated = characters(withoutMarkup(value)).map((character): Str => {
    const mapped = item(table, readString(character).codePointAt(0));
    if (mapped == null) return mapped === null ? "" : character;
    const replacement = isString(mapped) ? withoutMarkup(mapped) : codePointText(mapped);
    return typeof replacement === "string" ? rewrite(character, () => replacement) : replacement;
  });
  return value instanceof Markup ? new Markup(glueAll(translated)) : glueAll(translated);
}

export const TRANSLATE_METHODS: Table = {
  maketrans: { run: makeTrans, params: ["x", ["y", null], ["z", null]], positional: true },
  translate: { run: translate, params: ["table"], positional: true, returns: "string" },
};
