// Templates that can't count on `break` set a flag, and let the rest of a loop's turns pass. Done for each message, that
// takes quadratic time. A turn that does nothing changes nothing, so if it never looked at its item, all later turns
// would do nothing too, and it may end the loop.
import { argumentValues, childrenOf, type Expression, type Statement, type StatementOf } from "../syntax/ast.ts";

/** Whether evaluating it again gives the same and does nothing more, if only the names in `changing` have changed. */
function isSteady(node: Expression, changing: string[]): boolean {
  if (node.kind === "name") return !changing.includes(node.name);
  // `in` uses up a generator, as a test with an argument may.
  const onlyReads =
    ["constant", "attribute", "not", "logical"].includes(node.kind) ||
    (node.kind === "compare" && node.links.every(({ operator }) => !operator.endsWith("in"))) ||
    (node.kind === "test" && !argumentValues(node.args).length);
  return onlyReads && childrenOf(node).every((child) => isSteady(child, changing));
}

/** A lone `if a and b` as `if a` around `if b`, since only `a` may be steady. */
function nested(node: StatementOf<"if">): StatementOf<"if"> {
  const [{ test, body }, ...others] = node.branches;
  if (others.length || node.otherwise.length || test.kind !== "logical" || test.operator !== "and") return node;
  const inner = { ...node, branches: [{ test: test.right, body }] };
  return { ...node, branches: [{ test: test.left, body: [inner] }] };
}

/** `body` with a `break` on each path that passes only steady tests and then does nothing. */
function withBreaks(body: Statement[], changing: string[]): Statement[] {
  const [node] = body;
  if (body.length !== 1 || node.kind !== "if") return body;
  const arm = (steps: Statement[]): Statement[] =>
    steps.length ? withBreaks(steps, changing) : [{ kind: "break", at: node.at }];
  const unsteady = node.branches.findIndex(({ test }) => !isSteady(test, changing));
  if (unsteady === 0) {
    const split = [nested(node)];
    const changed = split[0] === node ? split : withBreaks(split, changing);
    return changed === split ? body : changed;
  }
  const branches = node.branches.map((branch, position) =>
    unsteady < 0 || position < unsteady ? { ...branch, body: arm(branch.body) } : branch,
  );
  return [{ ...node, branches, otherwise: unsteady < 0 ? arm(node.otherwise) : node.otherwise }];
}

/** The body of a loop over items that are already made, so that moving to the next one does nothing and can't fail. */
export function withEarlyExits({ target, filter, body, otherwise }: StatementOf<"for">): Statement[] {
  // Unpacking an item may fail, and so may a filter. A `break` may bring on the `else`.
  return target.kind !== "name" || filter || otherwise.length ? body : withBreaks(body, [target.name, "loop"]);
}
