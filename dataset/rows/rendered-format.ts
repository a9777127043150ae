import { stat } from "node:fs/promises";
import { BUILT_IN, builtInTable } from "../../chat/formats/built-in.ts";
import { type Grammar, grammarOf } from "../../chat/formats/grammar.ts";
import { checkTable, type Table } from "../../chat/formats/table.ts";
import { suggestion } from "../../compiler/suggest.ts";
import { readJsonObject } from "../../sources/disk.ts";

async function findTable(source: string): Promise<Table | undefined> {
  const isJsonFile = /\.json$/i.test(source) && (await stat(source).catch(() => undefined));
  return isJsonFile ? checkTable(await readJsonObject(source), source) : builtInTable(source);
}

/** How to read the format of rendered text: a built-in one, or a table in a JSON file. */
export async function loadGrammar(source: string): Promise<Grammar> {
  const table = await findTable(source);
  if (table) return grammarOf(table, source);
  const names = Object.keys(BUILT_IN);
  const hint = suggestion(source, names) || `. The formats are ${names.join(", ")}`;
  throw new Error(`${source} is neither a built-in format nor a JSON file of delimiters${hint}`);
}
