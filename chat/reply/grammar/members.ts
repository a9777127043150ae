// The members of an object or the parameters of a call: each at most once, and all that are required.

import type { ResolvedSchema } from "../../schema/document.ts";
import type { Variant } from "../../schema/variant.ts";
import { type Expression, either, type Rules, sequence } from "./ebnf.ts";

/** One way to write a member, with what follows it when another comes, and when none does. */
export interface Member {
  body: Expression;
  next: Expression;
  last: Expression;
}

/** Without a key, it writes one that the schema doesn't declare. */
export type MemberWriter = (schema: ResolvedSchema, key?: string) => Member[];

/** Every order takes a rule for each subset of the keys. */
const MOST_IN_ANY_ORDER = 5;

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

  const known = new Map<string, Expression>();
  function inAnyOrder(left: string[]): Expression {
    const id = JSON.stringify(left);
    const allOptional = (keys: string[]): boolean => !keys.some((key) => required.has(key));
    const startingWith = (key: string): Expression => {
      const rest = left.filter((other) => other !== key);
      return followed(members.get(key), inAnyOrder(rest), allOptional(rest));
    };
    if (!known.has(id))
      known.set(id, rules.share(either(...left.map(startingWith), allOptional(left) ? extras() : undefined)));
    return known.get(id);
  }

  const keys = [...members.keys()];
  if (order === "declared") return inOrder(keys);
  return keys.length > MOST_IN_ANY_ORDER ? either(...[keys, ...sortedOrders(keys)].map(inOrder)) : inAnyOrder(keys);
}
