// Edits that give back the very same value where they change nothing, and never touch the row, which --keep still reads.
import { type Dict, isDict } from "../../runtime/values/kinds.ts";

export function editItems<T>(list: readonly T[], edit: (item: T) => T): readonly T[] {
  let edited: T[] | undefined;
  for (let index = 0; index < list.length; index++) {
    const item = edit(list[index]);
    if (Object.is(item, list[index])) continue;
    edited ??= [...list];
    edited[index] = item;
  }
  return edited ?? list;
}

/** A field for which `edit` gives undefined is left out. What is no object stays as it is. */
export function editFields<T>(dict: T, edit: (value: unknown, key: string) => unknown): T {
  if (!isDict(dict)) return dict;
  let changes: Map<string, unknown> | undefined;
  const visit = (value: unknown, key: string): void => {
    const edited = edit(value, key);
    if (Object.is(edited, value)) return;
    changes ??= new Map();
    changes.set(key, edited);
  };
  if (dict instanceof Map) (dict as Map<string, unknown>).forEach(visit);
  else for (const key in dict as Dict) visit((dict as Record<string, unknown>)[key], key);
  if (!changes) return dict;
  if (dict instanceof Map)
    return new Map([...new Map([...dict, ...changes])].filter(([, one]) => one !== undefined)) as T;
  const copy: Record<string, unknown> = { ...dict };
  for (const [key, value] of changes) {
    if (value === undefined) delete copy[key];
    else copy[key] = value;
  }
  return copy as T;
}
