import { type Builtin, findIn, type Table } from "../signature.ts";
import { HIGHER_ORDER_FILTERS } from "./higher-order.ts";
import { NUMBER_FILTERS } from "./numbers.ts";
import { ORDERING_FILTERS } from "./ordering.ts";
import { SEQUENCE_FILTERS } from "./sequences.ts";
import { TEXT_FILTERS } from "./text.ts";

/** Jinja's filters for web pages and debugging, and the one whose output is random. */
export const LEFT_OUT_FILTERS = ["random", "urlize", "striptags", "xmlattr", "pprint"];

export function filterTables(): Table[] {
  return [TEXT_FILTERS, SEQUENCE_FILTERS, HIGHER_ORDER_FILTERS, ORDERING_FILTERS, NUMBER_FILTERS];
}

export function findFilter(name: string): Builtin | undefined {
  return findIn(filterTables(), name);
}

export function noSuchFilter(name: string): string {
  return LEFT_OUT_FILTERS.includes(name)
    ? `chatc leaves out the ${name} filter; you can supply one through \`filters\``
    : `No filter is named "${name}"`;
}
