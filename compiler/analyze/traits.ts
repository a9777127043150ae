// One walk over the whole template, for what holds regardless of scope.
import { findFilter } from "../../runtime/filters/table.ts";
import type { Limits } from "../../runtime/limits.ts";
import type { SpecialParameter } from "../../runtime/values/macro.ts";
import { checkLimit, refuse } from "../refusal.ts";
import {
  childrenOf,
  type Expression,
  literalText,
  type Name,
  type Parameter,
  type Statement,
  type StatementOf,
  type Target,
} from "../syntax/ast.ts";
import { Effects } from "./effects.ts";

export interface Traits {
  effects: Effects;
  /** Whether a filter might make Markup. */
  makesMarkup: boolean;
  /** The literal names under which the template might store a macro. */
  storedKeys: Set<string>;
  /** Whether it might store one under a method's name, literal or computed, and so hide the method. */
  mayHide(method: string): boolean;
  /** The extra parameters of each macro, call block and generation block, by its body. */
  specials: Map<Statement[], SpecialParameter[]>;
}

const SPECIALS: SpecialParameter[] = ["caller", "kwargs", "varargs"];

/** Whether it is a dict with such a key, or names a maker of dicts that may be given more than keywords. */
function computesKeys(node: Expression, user?: Expression | Statement): boolean {
  if (node.kind === "dict") return node.pairs.some(([key]) => key.kind !== "constant");
  if (node.kind !== "name") return node.kind === "attribute" && node.name === "fromkeys";
  if (node.name !== "dict" && node.name !== "namespace") return false;
  if (user?.kind === "call" && user.callee === node) return !!(user.args.positional.length || user.args.spread);
  // An operator passes nothing on, so a text variable may have one of these names.
  return user?.kind !== "arithmetic" && user?.kind !== "concat";
}

class TraitFinder implements Traits {
  readonly effects = new Effects();
  makesMarkup = false;
  private computesKeys = false;
  readonly storedKeys = new Set<string>();
  readonly specials = new Map<Statement[], SpecialParameter[]>();
  private readonly specialMentions: { name: string; read: boolean }[] = [];
  private loops = 0;

  constructor(private readonly limits: Limits) {}

  mayHide(method: string): boolean {
    return this.computesKeys || this.storedKeys.has(method);
  }

  private mention({ name }: Name, read: boolean): void {
    if (SPECIALS.includes(name as SpecialParameter)) this.specialMentions.push({ name, read });
  }

  private expression(node: Expression | undefined, depth = 0, user?: Expression | Statement): void {
    if (!node) return;
    checkLimit(this.limits, "nesting", depth, node.at);
    this.effects.noteExpression(node, user);
    this.computesKeys ||= computesKeys(node, user);
    if (node.kind === "name") this.mention(node, true);
    if (node.kind === "dict") for (const [key] of node.pairs) this.storedKeys.add(literalText(key) ?? "");
    if (node.kind === "call") for (const [key] of node.args.keywords) this.storedKeys.add(key);
    if (node.kind === "filter") {
      const { positional, spread } = node.args;
      const name = node.name === "map" && (positional[0] || spread) ? literalText(positional[0]) : node.name;
      this.makesMarkup ||=
        name === undefined || findFilter(name)?.returns === "markup" || (name === "map" && !!positional[0]);
    }
    for (const child of childrenOf(node)) this.expression(child, depth + 1, node);
  }

  private target(node: Target, isParameter = false): void {
    if (node.kind === "tuple") for (const item of node.items) this.target(item, isParameter);
    else if (node.kind === "attribute") this.storedKeys.add(node.name);
    else if (node.name === "loop" && this.loops && !isParameter) refuse("A for loop can't assign to `loop`", node.at);
    else this.mention(node, false);
  }

  /** A macro takes `caller`, `kwargs` or `varargs` if its body's first mention of that name reads it. */
  private callable(params: Parameter[], body: Statement[]): void {
    for (const { name } of params) this.mention(name, false);
    for (const { fallback } of params) this.expression(fallback);
    const start = this.specialMentions.length;
    this.body(body);
    const mentions = this.specialMentions.slice(start);
    const used = SPECIALS.filter((special) => mentions.find(({ name }) => name === special)?.read);
    const caller = params.find(({ name }) => name.name === "caller");
    if (caller && !caller.fallback && used.includes("caller"))
      refuse("The parameter `caller` needs a default", caller.name.at);
    this.specials.set(
      body,
      used.filter((special) => !params.some(({ name }) => name.name === special)),
    );
  }

  private loop(node: StatementOf<"for">): void {
    this.loops++;
    this.target(node.target);
    this.expression(node.items, 0, node);
    this.effects.noteTurns(node, () => {
      this.body(node.body);
      this.body(node.otherwise);
      this.expression(node.filter);
    });
    this.loops--;
  }

  body(statements: Statement[]): void {
    for (const statement of statements) this.statement(statement);
  }

  private statement(node: Statement): void {
    switch (node.kind) {
      case "print":
        this.expression(node.value);
        break;
      case "if":
        for (const { test, body } of node.branches) {
          this.expression(test);
          this.body(body);
        }
        this.body(node.otherwise);
        break;
      case "for":
        this.loop(node);
        break;
      case "set":
      case "capture":
        this.effects.noteSet(node);
        if (node.target) this.target(node.target);
        this.expression(node.value);
        if (node.kind === "capture") this.body(node.body);
        break;
      case "with":
        for (const [target] of node.bindings) this.target(target, true);
        for (const [, value] of node.bindings) this.expression(value);
        this.body(node.body);
        break;
      case "callBlock":
      case "macro":
        if (node.kind === "callBlock") this.expression(node.call);
        this.callable(node.params, node.body);
        break;
      case "generation":
        this.callable([], node.body);
    }
  }
}

export function findTraits(template: Statement[], limits: Limits): Traits {
  const finder = new TraitFinder(limits);
  finder.body(template);
  return finder;
}
