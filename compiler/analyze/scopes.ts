// Jinja's scopes. A frame is analysed whole before its children, and a name's first mention fixes its value on entry.
import { GLOBALS } from "../../runtime/globals.ts";
import {
  childrenOf,
  type Expression,
  type Name,
  type Parameter,
  raisesException,
  type Statement,
  type StatementOf,
  type Target,
} from "../syntax/ast.ts";
import { AssignedNames } from "./assigned-names.ts";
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
  readByBlock?: boolean;
}

export type Frame = Map<string, Variable>;

/** A body, or a loop's filter. */
export type FrameKey = Statement[] | Expression;

export class Scopes {
  readonly frames = new Map<FrameKey, Frame>();
  readonly variables = new Map<Name, Variable>();
  /** The names that a statement may assign in the frame where it stands. For an `if`, those of all its branches. */
  readonly assignments = new Map<Statement, Set<string>>();
  /** The names that may be read while they still hold a value from outside the template. */
  readonly freeNames = new Set<string>();

  frameOf(key: FrameKey): Frame {
    return this.frames.get(key) as Frame;
  }

  variableOf(node: Name): Variable {
    return this.variables.get(node) as Variable;
  }

  /** The variables that the template reads from a request, sorted. `userGlobals` are the names that the caller adds. */
  requestVariables(userGlobals: string[]): string[] {
    return [...this.freeNames].filter((name) => !Object.hasOwn(GLOBALS, name) && !userGlobals.includes(name)).sort();
  }
}

function mayStartFromRequest({ entry, orContext }: Variable): boolean {
  return typeof entry === "object" ? orContext || mayStartFromRequest(entry) : entry === "context";
}

function namesIn(target: Target): string[] {
  return target.kind === "tuple" ? target.items.flatMap(namesIn) : [target.name];
}

class FrameAnalysis {
  private readonly frame: Frame = new Map();
  private readonly reads: { node: Name; user?: Expression; isAssigned: boolean; isReplaced: boolean }[] = [];
  private readonly children: (() => void)[] = [];
  private readonly openIfs: Statement[] = [];
  /** The variables that some read may find with the value that they start with. */
  private readonly readOnEntry: Set<Variable>;
  /** The names that a `set` before this point, in a body that holds it, has replaced since the call began. */
  private replaced = new AssignedNames();
  private isBlock = false;
  private isCall = false;

  constructor(
    private readonly scopes: Scopes,
    private readonly traits: Traits,
    private assigned: AssignedNames,
    private readonly parent?: FrameAnalysis,
  ) {
    this.readOnEntry = parent?.readOnEntry ?? new Set();
  }

  /** Analyses the frame that `key` stands for, whose contents `walk` visits. */
  run(key: FrameKey, parameters: string[], walk: (frame: FrameAnalysis) => void): void {
    this.scopes.frames.set(key, this.frame);
    for (const name of parameters) {
      this.declare(name, "parameter");
      this.assigned.add(name);
    }
    walk(this);
    for (const { node, user, isAssigned, isReplaced } of this.reads) {
      const variable = this.find(node.name) as Variable;
      variable.uses.push({ node, user });
      this.scopes.variables.set(node, variable);
      if (!isReplaced) this.readOnEntry.add(variable);
      if (!isAssigned && mayStartFromRequest(variable)) this.scopes.freeNames.add(node.name);
    }
    for (const child of this.children) child();
    for (const variable of this.frame.values()) this.settleEntry(variable);
  }

  /** A macro's variable that is always set before it is read needs nothing from the outer one of the same name. */
  private settleEntry(variable: Variable): void {
    if (typeof variable.entry !== "object") return;
    if (this.isCall && !this.isBlock && !variable.copied && !this.readOnEntry.has(variable))
      variable.entry = "undefined";
    else variable.entry.copied = true;
  }

  private child(key: FrameKey, parameters: string[], walk: (frame: FrameAnalysis) => void): void {
    const child = new FrameAnalysis(this.scopes, this.traits, new AssignedNames(this.assigned), this);
    child.replaced = new AssignedNames(this.replaced);
    this.children.push(() => child.run(key, parameters, walk));
  }

  private declare(name: string, entry: Variable["entry"]): Variable {
    const variable: Variable = { name, entry, uses: [], stores: [], copied: false, orContext: this.isBlock };
    for (let outer = entry; this.isBlock && typeof outer === "object"; outer = outer.entry) outer.readByBlock = true;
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
      this.reads.push({
        node,
        user,
        isAssigned: this.assigned.has(node.name),
        isReplaced: this.replaced.has(node.name),
      });
    } else if (node) for (const child of childrenOf(node)) this.read(child, node);
  }

  private write(target: Target, statement: Statement): void {
    if (target.kind === "tuple") for (const item of target.items) this.write(item, statement);
    else if (target.kind === "attribute") this.read(target);
    else {
      const { name } = target;
      const isConditional = this.openIfs.length > 0;
      // A block is compiled apart, and sees the variables around it only as its context.
      const outer = this.isBlock && !isConditional ? undefined : this.parent?.find(name);
      const variable = this.frame.get(name) ?? this.declare(name, outer ?? (isConditional ? "context" : "undefined"));
      variable.stores.push(statement);
      this.scopes.variables.set(target, variable);
      this.assigned.add(name);
      const { assignments } = this.scopes;
      for (const owner of [...this.openIfs, statement])
        assignments.set(owner, (assignments.get(owner) ?? new Set<string>()).add(name));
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
      frame.isCall = true;
      frame.replaced = new AssignedNames();
      for (const { fallback } of params) frame.read(fallback);
      frame.body(body);
    });
  }

  private conditional(node: StatementOf<"if">): void {
    const before = this.assigned;
    const continuing: AssignedNames[] = [];
    this.openIfs.push(node);
    for (const { test, body } of [...node.branches, { test: undefined, body: node.otherwise }]) {
      this.assigned = new AssignedNames(before);
      this.read(test);
      this.body(body);
      if (!body.some(raisesException)) continuing.push(this.assigned);
    }
    this.openIfs.pop();
    this.assigned = before;
    before.addShared(continuing);
  }

  body(statements: Statement[]): void {
    const before = this.replaced;
    this.replaced = new AssignedNames(before);
    for (const statement of statements) this.statement(statement);
    this.replaced = before;
  }

  private statement(node: Statement): void {
    switch (node.kind) {
      case "print":
        this.read(node.value);
        break;
      case "if":
        this.conditional(node);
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
        if (node.target.kind === "name") this.replaced.add(node.target.name);
        break;
      case "capture":
        this.child(node.body, [], (frame) => {
          frame.body(node.body);
          frame.read(node.value);
        });
        if (node.target) this.write(node.target, node);
        else this.read(node.value);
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
  const scopes = new Scopes();
  new FrameAnalysis(scopes, traits, new AssignedNames()).run(template, [], (frame) => frame.body(template));
  return scopes;
}
