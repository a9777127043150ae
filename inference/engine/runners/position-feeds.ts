import type { Entry } from "./runner.ts";
import { type Feeds, integers } from "./tensors.ts";

export function positionsOf(entries: readonly Entry[]): number[] {
  return entries.flatMap(({ tokens, past }) => tokens.map((_, index) => past + index));
}

/** The inputs that `perToken` declares. A graph that has no use for one passes over it. */
export function positionFeeds(entries: readonly Entry[]): Feeds {
  const row = (values: number[]): Feeds[string] => integers("int64", [1, values.length], (at) => values[at]);
  return {
    position_ids: row(positionsOf(entries)),
    is_long: row(entries.flatMap(({ tokens, isLong }) => tokens.map(() => (isLong ? 1 : 0)))),
  };
}
