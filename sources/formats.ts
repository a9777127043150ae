// Formats as sources: a built-in one by its name, or a table in a JSON file.

import { BUILT_IN, builtInTable } from "../chat/formats/built-in.ts";
import { jinjaOf } from "../chat/formats/jinja.ts";
import { checkTable, TABLE_KEYS, type Table } from "../chat/formats/table.ts";
import { suggestion } from "../compiler/suggest.ts";
import type { Definition } from "../runtime/chat/template.ts";
import type { Config } from "./json.ts";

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
  return suggestion(name, Object.keys(BUILT_IN)).replace("mean", "mean the built-in format");
}
