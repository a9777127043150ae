// Macros, namespaces and `loop` need to be objects only if they escape. These say when they don't.
import type { Arguments, Expression, StatementOf } from "../syntax/ast.ts";
import type { Variable } from "./scopes.ts";
import type { Traits } from "./traits.ts";

export function hasSpread(args: Arguments): boolean {
  return !!(args.spread || args.spreadKeywords);
}

/** The attributes that are read or set, if the variable is used in no other way. */
export function attributesUsed(variable: Variable): Set<string> | undefined {
  const names = new Set<string>();
  for (const { user } of variable.uses) {
    if (user?.kind !== "attribute") return undefined;
    names.add(user.name);
  }
  return variable.copied ? undefined : names;
}

function argumentsFit(args: Arguments, { params }: StatementOf<"macro">): boolean {
  const open = params.slice(args.positional.length);
  const named = args.keywords.every(([key]) => open.some(({ name }) => name.name === key));
  return named && !hasSpread(args) && args.positional.length <= params.length;
}

/** The variable's macro, if it has just one, which is only ever called by name with arguments that fit. */
export function soleMacro(variable: Variable, traits: Traits): StatementOf<"macro"> | undefined {
  const [macro] = variable.stores;
  if (variable.stores.length !== 1 || macro.kind !== "macro" || variable.entry !== "undefined") return undefined;
  if (variable.copied || traits.specials.get(macro.body)?.length) return undefined;
  const isOnlyCalled = variable.uses.every(
    ({ node, user }) => user?.kind === "call" && user.callee === node && argumentsFit(user.args, macro),
  );
  return isOnlyCalled ? macro : undefined;
}

/**
 * The attributes of a namespace that can be a set of locals: nothing else refers to it, so a new one may overwrite it.
 * `isConstructor` recognises the built-in `namespace`. Names that start with `_` are left to the object, which refuses them.
 */
export function namespaceFields(
  variable: Variable,
  isConstructor: (callee: Expression) => boolean,
): Set<string> | undefined {
  if (!variable.stores.length || (variable.entry !== "undefined" && variable.entry !== "context")) return undefined;
  const isAlwaysConstructed = variable.stores.every((store) => {
    if (store.kind !== "set" || store.target.kind !== "name" || store.value.kind !== "call") return false;
    const { callee, args } = store.value;
    const isRefused = args.keywords.some(([name]) => name.startsWith("_"));
    return isConstructor(callee) && !args.positional.length && !hasSpread(args) && !isRefused;
  });
  const names = isAlwaysConstructed ? attributesUsed(variable) : undefined;
  return names && [...names].some((name) => name.startsWith("_")) ? undefined : names;
}
