// A `set` in a loop lasts for that turn only. Reading it in a later turn, or after the loop, gives the older value.
import { bodiesOf, type Statement, type StatementOf } from "../../../compiler/syntax/ast.ts";
import { reachOf } from "../coverage.ts";
import type { Diagnostic } from "../finding.ts";
import type { Subject } from "../subject.ts";

const MOST_REPORTED = 8;

interface Assignment {
  node: StatementOf<"set">;
  name: string;
  /** The innermost loop around it, and where that ends. */
  loop?: { at: number; end: number };
  /** Where the list of statements that holds it ends. */
  until: number;
  /** The macro that holds it, or else the whole template. */
  scope: { at: number; end: number };
}

function assignmentsIn(
  body: Statement[],
  end: number,
  scope: Assignment["scope"],
  loop?: Assignment["loop"],
): Assignment[] {
  return body.flatMap((node, index): Assignment[] => {
    if (node.kind === "set" && node.target.kind === "name")
      return [{ node, name: node.target.name, loop, until: end, scope }];
    const span = { at: node.at, end: body[index + 1]?.at ?? end };
    return bodiesOf(node).flatMap((inner, place, all) => {
      const innerEnd = all.slice(place + 1).flat()[0]?.at ?? span.end;
      if (node.kind === "macro") return assignmentsIn(inner, innerEnd, span);
      return assignmentsIn(
        inner,
        innerEnd,
        scope,
        node.kind === "for" && !place ? { at: node.at, end: innerEnd } : loop,
      );
    });
  });
}

export function lostSetDiagnostics(subject: Subject): Diagnostic[] {
  const { statements, source } = subject.outline;
  const byName = new Map<string, { sets: Assignment[]; reads: number[] }>();
  for (const set of assignmentsIn(statements, source.length, { at: 0, end: source.length })) {
    if (!byName.has(set.name)) byName.set(set.name, { sets: [], reads: [] });
    byName.get(set.name)?.sets.push(set);
  }
  for (const { text, at, kind } of subject.words) if (kind === "variable") byName.get(text)?.reads.push(at);

  function isLost({ node, name, loop, scope }: Assignment): boolean {
    const { sets, reads } = byName.get(name) ?? { sets: [], reads: [] };
    if (!loop || sets.length * reads.length > 1e4) return false;
    /** Whether a read surely sees a value that was set since `from`. */
    const isFresh = (read: number, from: number): boolean =>
      sets.some((set) => set.node.at > from && set.node.value.end <= read && read < set.until);
    const isCounter = node.value.kind === "arithmetic" && typeof Object(node.value.right).value === "number";
    const readsItself = reads.some(
      (read) => node.value.start <= read && read < node.value.end && !isFresh(read, loop.at),
    );
    if (isCounter && readsItself) return true;
    if (reads.some((read) => node.value.end <= read && read < loop.end)) return false;
    const outer = sets.filter(
      (set) => set.scope === scope && (!set.loop || set.loop.at < loop.at) && set.node.at < loop.at,
    );
    const earlier = reads.some((read) => loop.at < read && read < node.value.end && !isFresh(read, loop.at));
    const later = reads.some((read) => loop.end <= read && read < scope.end && !isFresh(read, loop.end - 1));
    const isParameter = new RegExp(`\\bfor\\b[^%]*\\b${name}\\b[^%]*\\bin\\b`).test(source);
    return (earlier || later) && (outer.length > 0 || !isParameter);
  }

  const lost = [...byName.values()].flatMap(({ sets }) => sets.filter(isLost)).slice(0, MOST_REPORTED);
  const reach = lost.length
    ? reachOf(
        subject.definition,
        lost.map(({ node }) => node.value),
      )
    : undefined;
  return lost.map(({ node, name }, index) => ({
    at: node.target.at,
    severity: "warning",
    rule: "loop-scope",
    message: `This set lasts for one turn of the loop, so ${name} is read elsewhere with its old value. Keep it in a namespace()`,
    request: subject.proof((request) => Boolean(reach?.(request).has(index))),
  }));
}
