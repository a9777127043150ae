// What can tell the order of evaluation: a call, a generator with a second reader, and an object that changes.
import { findFilter } from "../../runtime/filters/table.ts";
import { METHOD_NAMES } from "../../runtime/values/lookup.ts";
import { type Expression, literalText, type Statement } from "../syntax/ast.ts";

/** The filters that read a generator and keep nothing of it. */
const CONSUMERS = ["list", "join", "first", "last", "length", "count", "sum", "sort", "min", "max", "groupby"];
const METHODS = Object.values(METHOD_NAMES).flat();

const givesStream = (filter: string): boolean => findFilter(filter)?.returns === "stream";

export function makesStream(node: Expression): boolean {
  return node.kind === "filter" && givesStream(node.name);
}

function methodName(callee: Expression): string | undefined {
  return callee.kind === "attribute" && METHODS.includes(callee.name) ? callee.name : undefined;
}

function isSoleReader(user: Expression | Statement | undefined, node: Expression): boolean {
  if (user?.kind === "for") return true;
  return user?.kind === "filter" && user.value === node && (CONSUMERS.includes(user.name) || makesStream(user));
}

/** Whether the expression is a `map` whose items may be generators. */
function mapsToStreams(node: Expression): boolean {
  if (node.kind !== "filter" || node.name !== "map") return false;
  const [first] = node.args.positional;
  const filter = literalText(first);
  return first ? filter === undefined || givesStream(filter) : !!node.args.spread;
}

/** The names of methods, and `undefined` for any other callee. */
type Callees = Set<string | undefined>;

/** Goes by names and ignores scopes, so it may find an effect where there is none, and never misses one. */
export class Effects {
  /** Whether a generator may go anywhere but straight to its one reader. */
  keepsStreams = false;
  /** For each loop that the walk is in, and each that it has left, the callees in its body and filter. */
  private readonly openLoops: Callees[] = [];
  private readonly calleesOfLoops = new Map<Statement, Callees>();
  private readonly objectNames = new Set(["loop", "namespace", "cycler", "joiner"]);
  private readonly namesUsedAsValues = new Set<string>();
  private readonly constructors = new Set<Expression>();
  private objectsAreKept: boolean | undefined;

  /** Whether a namespace, a cycler, a joiner or `loop` may be reached by more than `name.attribute`. Ask after the walk. */
  get keepsObjects(): boolean {
    this.objectsAreKept ??= [...this.objectNames].some((name) => this.namesUsedAsValues.has(name));
    return this.objectsAreKept;
  }

  /** Whether some `loop` may go by another name. Reading its attributes runs its filter ahead. Ask after the walk. */
  get keepsLoops(): boolean {
    return this.namesUsedAsValues.has("loop");
  }

  /** Whether a turn may raise or write a namespace. A method does neither, but a macro stored under its name may. */
  hasCall(loop: Statement, isHidden: (method: string) => boolean): boolean {
    return [...(this.calleesOfLoops.get(loop) ?? [])].some((method) => method === undefined || isHidden(method));
  }

  noteTurns(loop: Statement, walk: () => void): void {
    const callees: Callees = new Set();
    this.calleesOfLoops.set(loop, callees);
    this.openLoops.push(callees);
    walk();
    this.openLoops.pop();
    for (const callee of callees) this.openLoops.at(-1)?.add(callee);
  }

  /** Call it before `noteExpression` sees the statement's value. */
  noteSet(node: Statement): void {
    if (node.kind !== "set" || node.target.kind !== "name" || node.value.kind !== "call") return;
    const { callee } = node.value;
    if (callee.kind !== "name" || callee.name !== "namespace") return;
    this.objectNames.add(node.target.name);
    this.constructors.add(callee);
  }

  /** `user` is the expression that takes the value, or the loop that runs over it. */
  noteExpression(node: Expression, user?: Expression | Statement): void {
    if (node.kind === "name" && user?.kind !== "attribute" && !this.constructors.has(node))
      this.namesUsedAsValues.add(node.name);
    if (node.kind === "call") this.openLoops.at(-1)?.add(methodName(node.callee));
    this.keepsStreams ||= (makesStream(node) && !isSoleReader(user, node)) || mapsToStreams(node);
  }
}
