import type { Site } from "../../runtime/errors.ts";
import { spend } from "../../runtime/limits.ts";
import { glue } from "../../runtime/values/text.ts";
import { hasType, OTHER, RICH, STRING, type Type, UNDEFINED } from "../analyze/types.ts";
import type { Span } from "../syntax/ast.ts";
import {
  assign,
  type Func,
  helper,
  isInert,
  isStable,
  type Local,
  literal,
  load,
  type Step,
  type Value,
} from "./ir.ts";
import { LocalStates } from "./local-states.ts";

/** Steps for joining two strings, which allocates a node of the engine's rope. */
const JOIN_COST = 4;
/** A branch that costs more pays for itself when taken; a lighter one is paid for with the code around it. */
const LIGHT_BRANCH = 48;
/** Pieces in one write. Each addition copies them all. */
const LONGEST_WRITE = 32;

/** Collects the lowered form of one template, and what running each part of it costs. */
export class Builder {
  readonly localStates = new LocalStates();
  readonly sites: Site[] = [[0]];
  func: Func = { locals: [], arity: 0, body: [], result: literal("") };
  /** Steps of work in the code since the last `spend`. */
  cost = 0;
  /** Whether the code being lowered can run more than once. */
  repeats = false;
  private steps: Step[] = this.func.body;
  private output: Local | undefined;

  constructor(
    /** The type of any output: a string, or under `trace` perhaps traced text. */
    readonly text: Type,
  ) {}

  site(at: number, operands: Span[] = []): number {
    const site: Site = [at];
    for (const { start, end } of operands) site.push(start - at, end - at);
    return this.sites.push(site) - 1;
  }

  local(hint: string, owner: Func = this.func): Local {
    const local = { hint, owner, slot: owner.locals.length };
    owner.locals.push(local);
    return local;
  }

  add(step: Step): void {
    this.steps.push(step);
  }

  run(value: Value): void {
    if (!isInert(value)) this.add({ op: "do", value });
  }

  /** Evaluates a value here, into a local of its own. */
  hold(value: Value, hint = "value"): Value {
    const local = this.local(hint);
    this.run(assign(local, value));
    return load(local, value.type);
  }

  /** For a value that an expression needs twice: what evaluates it, and what then reads it again. */
  share(value: Value): [first: Value, again: Value] {
    if (isStable(value)) return [value, value];
    const local = this.local("value");
    return [assign(local, value), load(local, value.type)];
  }

  /** Joins values that are known to be strings, and none of them Markup. Regrouping them keeps their order. */
  join(pieces: Value[]): Value {
    const operands: Value[] = [];
    let joins = pieces.length - 1;
    for (const piece of pieces.flatMap((one) =>
      one.op === "operator" && one.operator === "+" ? one.operands : [one],
    )) {
      const last = operands.at(-1);
      if (last?.op === "literal" && piece.op === "literal") {
        operands[operands.length - 1] = literal(`${last.value}${piece.value}`);
        joins--;
      } else operands.push(piece);
    }
    this.cost += JOIN_COST * Math.max(joins, 0);
    if (operands.length < 2) return operands[0] ?? literal("");
    if (operands.every((operand) => hasType(operand, STRING)))
      return { op: "operator", operator: "+", operands, type: STRING };
    return operands.reduce((left, right) => helper(glue, [left, right], STRING | RICH));
  }

  /** Extends the write just before it, if there is one, so that fixed texts that meet become one piece. */
  write(text: Value): void {
    const output = this.output as Local;
    const last = this.steps.at(-1);
    const written = last?.op === "do" && last.value.op === "assign" && last.value.local === output && last.value.value;
    const isExtended = written && written.op === "operator" && written.operands.length < LONGEST_WRITE;
    if (isExtended) this.steps.pop();
    this.run(assign(output, this.join([isExtended ? written : load(output, this.text), text])));
  }

  /** Lowers code whose output is a value. */
  capture(lower: () => void): Value {
    const outer = this.output;
    const output = this.local("out");
    this.output = output;
    this.run(assign(output, literal("")));
    lower();
    this.output = outer;
    return load(output, this.text);
  }

  private collect(lower: () => void, repeats: boolean): [Step[], number] {
    const outer = { steps: this.steps, cost: this.cost, repeats: this.repeats };
    Object.assign(this, { steps: [], cost: 0, repeats });
    lower();
    const { steps, cost } = this;
    Object.assign(this, outer);
    return [steps, cost];
  }

  private withSpend(steps: Step[], cost: number, at: number): Step[] {
    return [{ op: "do", value: helper(spend, [literal(cost)], UNDEFINED, this.site(at)) }, ...steps];
  }

  private arm(lower: () => void, at: number): [Step[], number] {
    const [steps, cost] = this.collect(lower, this.repeats);
    return this.repeats && cost > LIGHT_BRANCH ? [this.withSpend(steps, cost, at), 0] : [steps, cost];
  }

  branch(at: number, test: Value, lowerYes: () => void, lowerNo: () => void = () => {}): void {
    const [[yes, yesCost], afterYes] = this.localStates.tentatively(() => this.arm(lowerYes, at));
    const [[no, noCost], afterNo] = this.localStates.tentatively(() => this.arm(lowerNo, at));
    this.localStates.merge(afterYes, afterNo);
    this.cost += Math.max(yesCost, noCost);
    this.add({ op: "if", test, yes, no });
  }

  /** Lowers code that can run any number of times, and so pays for each. */
  repeated(at: number, overhead: number, lower: () => void): Step[] {
    const [[steps, cost]] = this.localStates.tentatively(() => this.collect(lower, true));
    return this.withSpend(steps, cost + overhead, at);
  }

  /** Lowers an expression that may not be evaluated. */
  lowerSkippable(lower: () => Value): Value {
    return this.localStates.tentatively(lower)[0];
  }

  define(at: number, parameters: string[], lower: (parameters: Local[]) => Value): Value {
    const parent = this.func;
    const func: Func = { parent, locals: [], arity: parameters.length, body: [], result: literal("") };
    this.func = func;
    const locals = parameters.map((hint) => this.local(hint));
    func.body = this.repeated(at, 4, () => {
      func.result = lower(locals);
      this.cost += func.locals.length;
    });
    this.func = parent;
    this.cost += 8;
    return { op: "function", func, type: OTHER };
  }
}
