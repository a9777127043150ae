// The members of an object or the parameters of a call: each at most once, and all that are required.

import type { ResolvedSchema } from "../../schema/document.ts";
import type { Variant } from "../../schema/variant.ts";
import { type Expression, either, inAnyOrder, type Rules, repeated, sequence } from "./ebnf.ts";

/** One way to write a member, with what follows it when another comes, and when none does. */
export interface Member {
  body: Expression;
  next: Expression;
  last: Expression;
}

/** Without a key, it writes one that the schema doesn't declare. */
export type MemberWriter = (schema: ResolvedSchema, key?: string) => Member[];

/** To know which of some keys have been written takes a rule for each subset of them. */
const MOST_TRACKED = 5;
/** A server has no check beside its grammar, so that tracks more keys, until it has this many rules. */
const FOR_A_SERVER = { mostTracked: 8, rules: 2000 };

/** As Jinja's `dictsort` and Python's `sort_keys` order them. */
function sortedOrders(keys: string[]): string[][] {
  const ignoringCase = (a: string, b: string): number =>
    Number(a.toLowerCase() > b.toLowerCase()) - Number(a.toLowerCase() < b.toLowerCase());
  return [keys.toSorted(ignoringCase), keys.toSorted()];
}

/** One member or more. Undeclared keys come last. */
export function membersOf(
  rules: Rules,
  { properties, required, others }: Variant["object"],
  write: MemberWriter,
  order: "declared" | "free",
): Expression {
  const shared = ({ body, next, last }: Member): Member => ({
    body: rules.share(body),
    next: rules.share(next),
    last: rules.share(last),
  });
  const members = new Map([...properties].map(([key, schema]) => [key, write(schema, key).map(shared)]));
  const followed = (ways: Member[] | undefined, rest: Expression, mayEnd: boolean): Expression =>
    either(
      ...(ways ?? []).map(({ body, next, last }) =>
        sequence(body, either(sequence(next, rest), mayEnd ? last : undefined)),
      ),
    );
  const undeclared = others && write(others).map(shared);
  const extras = (): Expression =>
    undeclared && rules.define(JSON.stringify(undeclared), () => followed(undeclared, extras(), true));

  function inOrder(keys: string[]): Expression {
    let [rest, mayEnd] = [extras(), true];
    for (const key of keys.toReversed()) {
      rest = rules.share(either(followed(members.get(key), rest, mayEnd), required.has(key) ? undefined : rest));
      mayEnd &&= !required.has(key);
    }
    return rest;
  }

  /** Each of `tracked` comes at most once. The other keys come anywhere, any number of times. */
  function bySubsets(tracked: string[]): Expression {
    const untracked = keys.filter((key) => !tracked.includes(key));
    const known = new Map<string, Expression>();
    const allOptional = (some: string[]): boolean => !some.some((key) => required.has(key));
    const [goingOn, closing] = [0, 1].map((end) => rules.share(either(...untracked.map((key) => endingsOf(key)[end]))));
    function from(left: string[]): Expression {
      const id = JSON.stringify(left);
      if (known.has(id)) return known.get(id);
      const startingWith = (key: string): Expression => {
        const rest = left.filter((other) => other !== key);
        return followed(members.get(key), from(rest), allOptional(rest));
      };
      const onward = either(...left.map(startingWith), allOptional(left) ? either(closing, extras()) : undefined);
      known.set(id, rules.share(sequence(repeated(goingOn, 0), onward)));
      return known.get(id);
    }
    return from(tracked);
  }

  /** A member with what follows it when another comes, and when none does. */
  function endingsOf(key: string): Expression[] {
    const ways = members.get(key) ?? [];
    return (["next", "last"] as const).map((end) =>
      rules.share(either(...ways.map((way) => sequence(way.body, way[end])))),
    );
  }

  const keys = [...members.keys()];
  if (order === "declared") return inOrder(keys);
  const isRoomy = rules.reader === "server" && rules.size < FOR_A_SERVER.rules;
  const mostTracked = isRoomy ? FOR_A_SERVER.mostTracked : MOST_TRACKED;
  if (keys.length <= mostTracked) return bySubsets(keys);
  if (rules.reader === "server")
    return required.size <= mostTracked
      ? bySubsets([...required])
      : either(...[keys, ...sortedOrders(keys)].map(inOrder));
  const isWritable = (key: string): boolean => !endingsOf(key).includes(undefined);
  if (![...required].every(isWritable)) return undefined;
  if (rules.reader === "masks") return bySubsets([]);
  const writable = [...required, ...keys.filter((key) => !required.has(key) && isWritable(key))];
  return writable.length ? rules.share(inAnyOrder(required.size, writable.map(endingsOf), extras())) : extras();
}
