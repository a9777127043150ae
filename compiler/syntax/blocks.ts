// With no inheritance, a `{% block %}` is a macro that is defined first and called where it stands.
import { refuse } from "../refusal.ts";
import type { Expression, Name, Statement } from "./ast.ts";

interface Block {
  name: Name;
  body: Statement[];
  /** A scoped block sees the variables around it, so it also stays in place. */
  scoped: boolean;
}

export class Blocks {
  private readonly byName = new Map<string, Block>();

  /** Returns what stands in the block's place. */
  add(name: string, at: number, body: Statement[], scoped: boolean): Statement {
    if (this.byName.has(name)) refuse(`The block "${name}" is defined twice`, at);
    const span = { start: at, end: at + name.length, at };
    // No template can spell this name.
    const callee: Name = { kind: "name", name: `self.${name}`, ...span };
    this.byName.set(name, { name: { ...callee }, body, scoped });
    if (scoped) return { kind: "with", bindings: [], body, isBlock: true, at };
    return { kind: "print", value: { kind: "call", callee, args: { positional: [], keywords: [] }, ...span }, at };
  }

  /** Points each `self.name` at its block, and returns the blocks' definitions. */
  definitions(selfAttributes: Expression[]): Statement[] {
    const named = new Set<Block>();
    for (const node of selfAttributes) {
      const block = node.kind === "attribute" && this.byName.get(node.name);
      if (!block) continue;
      named.add(block);
      Object.assign(node, { kind: "name", name: block.name.name });
    }
    return [...this.byName.values()]
      .filter((block) => !block.scoped || named.has(block))
      .map(({ name, body, scoped }) => ({
        kind: "macro",
        name,
        params: [],
        body: scoped ? structuredClone(body) : body,
        isBlock: true,
        at: name.at,
      }));
  }
}
