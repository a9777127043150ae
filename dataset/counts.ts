// What a run changed in the rows that it wrote, or what they lack. A new count is one entry here.

/** For each count, the noun that it counts and the summary's line, in which # stands for both, as in "3 rows". */
export const COUNTS = {
  mendedRows: ["row", "Added or rewrote turns in # that the template refuses or cuts otherwise."],
  droppedReasoning: ["turn", "The template leaves out the reasoning of #."],
  lossyRows: ["row", "Warning: in #, the template drops or garbles a text, a call or a tool. Run without --as-is."],
} as const satisfies Record<string, readonly [noun: string, line: string]>;

export type CountName = keyof typeof COUNTS;
export type Counts = Partial<Record<CountName, number>>;

export function count(counts: Counts, name: CountName, amount = 1): void {
  if (amount) counts[name] = (counts[name] ?? 0) + amount;
}

export function addCounts(total: Counts, more: Counts): void {
  for (const name in more) count(total, name as CountName, more[name as CountName]);
}
