// Formats as sources: a built-in one by its name, or a table in a JSON file.
import { stat } from "node:fs/promises";
import type { Definition } from "../../runtime/chat/template.ts";
import { BUILT_IN, type FormatName } from "../formats/built-in.ts";
import { jinjaOf } from "../formats/jinja.ts";
import { checkTable, TABLE_KEYS, type Table } from "../formats/table.ts";
import { suggestion } from "../suggest.ts";
import { type Config, readJsonObject } from "./json.ts";

const NAMES = Object.keys(BUILT_IN);

function builtInTable(name: string): Table | undefined {
  return NAMES.includes(name) ? checkTable(BUILT_IN[name as FormatName], name) : undefined;
}

function definitionOf(table: Table, file: string): Definition {
  return { sources: [{ name: "default", file, source: jinjaOf(table) }] };
}

export function builtInDefinition(name: string): Definition | undefined {
  const table = builtInTable(name);
  return table && definitionOf(table, name);
}

/** Nothing, unless the file's object is meant as a table. */
export function tableDefinition(config: Config, path: string): Definition | undefined {
  const isTable = TABLE_KEYS.some((key) => key in config);
  return isTable ? definitionOf(checkTable(config, path), `${path}#chat_template`) : undefined;
}

/** A sentence to add to a failure, if `name` is nearly a built-in format's. */
export function formatSuggestion(name: string): string {
  return suggestion(name, NAMES).replace("mean", "mean the built-in format");
}

/** The table in a JSON file or, where no file has that name, of a built-in format. */
export async function loadTable(source: string): Promise<Table> {
  const stats = await stat(source).catch(() => undefined);
  const table = stats && !stats.isDirectory() ? await readTable(source) : builtInTable(source);
  if (table) return table;
  const hint = suggestion(source, NAMES) || `. The formats are ${NAMES.join(", ")}`;
  throw new Error(`${source} is neither a built-in format nor a JSON file of delimiters${hint}`);
}

async function readTable(path: string): Promise<Table | undefined> {
  return /\.json$/i.test(path) ? checkTable(await readJsonObject(path), path) : undefined;
}
