// Jinja's scopes. A frame is analysed whole before its children, and a name's first mention fixes its value on entry.
import { childrenOf, type Expression, type Name, type Parameter, type Statement, type Target } from "../syntax/ast.ts";
import type { Traits } from "./traits.ts";

export interface Variable {
  name: string;
  /** The value on entry to its frame: given by the frame's owner, the request's, undefined, or an outer variable's. */
  entry: "parameter" | "context" | "undefined" | Variable;
  /** For each read, the expression that uses the value; none where a statement does. */
  uses: { node: Name; user?: Expression }[];
  /** For each assignment, the statement that makes it. */
  stores: Statement[];
  /** Whether an inner frame starts a variable of its own from this one. */
  copied: boolean;
  /** A `{% block %}` takes the request's value where the outer variable is not set yet. */
  orContext: boolean;
  /** Whether a block starts a variable from this one, and so must know if it is set yet. */
  watched?: boolean;
}

export type Frame = Map<string, Variable>;

export interface Scopes {
  /** By the body, or for a loop's filter by the expression. */
  frames: Map<Statement[] | Expression, Frame>;
  variables: Map<Name, Variable>;
}

function namesIn(target: Target): string[] {
  return target.kind === "tuple" ? target.items.flatMap(namesIn) : [target.name];
}

class FrameAnalysis {
  private readonly frame: Frame = new Map();
  private readonly reads: Variable["uses"] = [];
  private readonly children: (() => void)[] = [];
  private conditions = 0;
  private isBlock = false;

  constructor(
    private readonly scopes: Scopes,
    private readonly traits: Traits,
    private readonly parent?: FrameAnalysis,
  ) {}

  /** Analyses the frame that `key` stands for, whose contents `walk` visits. */
  run(key: Statement[] | Expression, parameters: string[], walk: (frame: FrameAnalysis) => void): void {
    this.scopes.frames.set(key, this.frame);
    for (const name of parameters) this.declare(name, "parameter");
    walk(this);
    for (const use of this.reads) {
      const variable = this.find(use.node.name) as Variable;
      variable.uses.push(use);
      this.scopes.variables.set(use.node, variable);
    }
    for (const child of this.children) child();
  }

  private child(key: Statement[] | Expression, parameters: string[], walk: (frame: FrameAnalysis) => void): void {
    this.children.push(() => new FrameAnalysis(this.scopes, this.traits, this).run(key, parameters, walk));
  }

  private declare(name: string, entry: Variable["entry"]): Variable {
    const variable: Variable = { name, entry, uses: [], stores: [], copied: false, orContext: this.isBlock };
    if (typeof entry === "object") entry.copied = true;
    for (let outer = entry; this.isBlock && typeof outer === "object"; outer = outer.entry) outer.watched = true;
    this.frame.set(name, variable);
    return variable;
  }

  private find(name: string): Variable | undefined {
    const own = this.frame.get(name);
    const outer = own ? undefined : this.parent?.find(name);
    // A block's own name can't be in a request, and stays a direct reference.
    return outer && this.isBlock && !name.includes(".") ? this.declare(name, outer) : (own ?? outer);
  }

  private read(node: Expression | undefined, user?: Expression): void {
    if (node?.kind === "name") {
      if (!this.find(node.name)) this.declare(node.name, "context");
      this.reads.push({ node, user });
    } else if (node) for (const child of childrenOf(node)) this.read(child, node);
  }

  private write(target: Target, statement: Statement): void {
    if (target.kind === "tuple") for (const item of target.items) this.write(item, statement);
    else if (target.kind === "attribute") this.read(target);
    else {
      const { name } = target;
      // A block is compiled apart, and sees the variables around it only as its context.
      const outer = this.isBlock && !this.conditions ? undefined : this.parent?.find(name);
      const variable = this.frame.get(name) ?? this.declare(name, outer ?? (this.conditions ? "context" : "undefined"));
      variable.stores.push(statement);
      this.scopes.variables.set(target, variable);
    }
  }

  private block(body: Statement[], parameters: string[], isBlock = false): void {
    this.child(body, parameters, (frame) => {
      frame.isBlock = isBlock;
      frame.body(body);
    });
  }

  private callable(params: Parameter[], body: Statement[], isBlock = false): void {
    const names = [...params.map(({ name }) => name.name), ...(this.traits.specials.get(body) ?? [])];
    this.child(body, names, (frame) => {
      frame.isBlock = isBlock;
      for (const { fallback } of params) frame.read(fallback);
      frame.body(body);
    });
  }

  body(statements: Statement[]): void {
    for (const statement of statements) this.statement(statement);
  }

  private statement(node: Statement): void {
    switch (node.kind) {
      case "print":
        this.read(node.value);
        break;
      case "if":
        this.conditions++;
        for (const { test, body } of node.branches) {
          this.read(test);
          this.body(body);
        }
        this.body(node.otherwise);
        this.conditions--;
        break;
      case "for":
        this.read(node.items);
        if (node.filter) this.child(node.filter, namesIn(node.target), (frame) => frame.read(node.filter));
        this.block(node.body, [...namesIn(node.target), "loop"]);
        this.block(node.otherwise, []);
        break;
      case "set":
        this.read(node.value);
        this.write(node.target, node);
        break;
      case "capture":
        if (node.target) this.write(node.target, node);
        else this.read(node.value);
        this.child(node.body, [], (frame) => {
          frame.body(node.body);
          frame.read(node.value);
        });
        break;
      case "with":
        for (const [, value] of node.bindings) this.read(value);
        this.block(
          node.body,
          node.bindings.flatMap(([target]) => namesIn(target)),
          node.isBlock,
        );
        break;
      case "macro":
        this.write(node.name, node);
        this.callable(node.params, node.body, node.isBlock);
        break;
      case "callBlock":
        // The block adds an argument, so to its callee this is no ordinary call.
        for (const child of childrenOf(node.call)) this.read(child);
        this.callable(node.params, node.body);
        break;
      case "generation":
        this.callable([], node.body);
    }
  }
}

export function findScopes(template: Statement[], traits: Traits): Scopes {
  const scopes: Scopes = { frames: new Map(), variables: new Map() };
  new FrameAnalysis(scopes, traits).run(template, [], (frame) => frame.body(template));
  return scopes;
}
