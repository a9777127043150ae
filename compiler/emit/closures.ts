// The back end for hosts that forbid eval: each node of the lowered form becomes a closure.
import type { Renderer } from "../../runtime/chat/template.ts";
import { locate } from "../../runtime/errors.ts";
import { MISSING } from "../../runtime/values/macro.ts";
import type { Func, Local, Operator, Program, Step, Value } from "../lower/ir.ts";

/** One call's locals, after the slots of the function around it. */
// biome-ignore lint/suspicious/noExplicitAny: the lowered form has JavaScript's own untyped meaning
type Any = any;
type Slots = Any[];
type Evaluate = (slots: Slots) => Any;
type Jump = "break" | "continue" | undefined;
type Execute = (slots: Slots) => Jump;

const OPERATORS: Record<Operator, (left: Evaluate, right: Evaluate) => Evaluate> = {
  "+": (left, right) => (slots) => left(slots) + right(slots),
  "-": (left, right) => (slots) => left(slots) - right(slots),
  "*": (left, right) => (slots) => left(slots) * right(slots),
  "%": (left, right) => (slots) => left(slots) % right(slots),
  "===": (left, right) => (slots) => left(slots) === right(slots),
  "!==": (left, right) => (slots) => left(slots) !== right(slots),
  "<": (left, right) => (slots) => left(slots) < right(slots),
  "<=": (left, right) => (slots) => left(slots) <= right(slots),
  ">": (left, right) => (slots) => left(slots) > right(slots),
  ">=": (left, right) => (slots) => left(slots) >= right(slots),
  "&&": (left, right) => (slots) => left(slots) && right(slots),
  "||": (left, right) => (slots) => left(slots) || right(slots),
  "??": (left, right) => (slots) => left(slots) ?? right(slots),
};

/** Only associative operators have over two operands, so a long run can be a balanced tree. */
function combine(operator: Operator, operands: Evaluate[]): Evaluate {
  const half = operands.length >> 1;
  if (!half) return operands[0];
  return OPERATORS[operator](combine(operator, operands.slice(0, half)), combine(operator, operands.slice(half)));
}

class Translator {
  constructor(
    private readonly func: Func,
    private readonly position: { site: number },
  ) {}

  /** The slots that hold a local, unless they are this function's own. */
  private outerSlots({ owner }: Local): Evaluate | undefined {
    let find: Evaluate | undefined;
    for (let func = this.func; func !== owner; func = func.parent as Func) {
      const inner = find;
      find = inner ? (slots) => inner(slots)[0] : (slots) => slots[0];
    }
    return find;
  }

  private call(run: (...args: Any[]) => Any, values: Value[], site: number | undefined): Evaluate {
    const args = values.map((value) => this.value(value));
    const { position } = this;
    const [a, b, c] = args;
    const arrive = (last: Any): Any => {
      if (site !== undefined) position.site = site;
      return last;
    };
    if (args.length === 1) return (slots) => run(arrive(a(slots)));
    if (args.length === 2) return (slots) => run(a(slots), arrive(b(slots)));
    if (args.length === 3) return (slots) => run(a(slots), b(slots), arrive(c(slots)));
    return (slots) => run(...arrive(args.map((arg) => arg(slots))));
  }

  value(value: Value): Evaluate {
    switch (value.op) {
      case "literal":
      case "missing": {
        const constant = value.op === "literal" ? value.value : MISSING;
        return () => constant;
      }
      case "local": {
        const [outer, slot] = [this.outerSlots(value.local), value.local.slot + 1];
        return outer ? (slots) => outer(slots)[slot] : (slots) => slots[slot];
      }
      case "assign": {
        const [outer, slot, evaluate] = [this.outerSlots(value.local), value.local.slot + 1, this.value(value.value)];
        return outer ? (slots) => (outer(slots)[slot] = evaluate(slots)) : (slots) => (slots[slot] = evaluate(slots));
      }
      case "helper":
        return this.call(value.helper, value.args, value.site);
      case "invoke":
        return this.call((callee, ...args) => callee(...args), [value.callee, ...value.args], value.site);
      case "property": {
        const [object, key] = [this.value(value.object), this.value(value.key)];
        const name = value.key.op === "literal" ? key([]) : undefined;
        return name === undefined ? (slots) => object(slots)[key(slots)] : (slots) => object(slots)[name];
      }
      case "array": {
        const items = value.items.map((item) => this.value(item));
        return (slots) => items.map((item) => item(slots));
      }
      case "operator":
        return combine(
          value.operator,
          value.operands.map((operand) => this.value(operand)),
        );
      case "not":
      case "isString": {
        const operand = this.value(value.operand);
        return value.op === "not" ? (slots) => !operand(slots) : (slots) => typeof operand(slots) === "string";
      }
      case "choose": {
        const [test, yes, no] = [value.test, value.yes, value.no].map((part) => this.value(part));
        return (slots) => (test(slots) ? yes(slots) : no(slots));
      }
      case "sequence": {
        const items = value.items.map((item) => this.value(item));
        return (slots) => items.reduce((_, item) => item(slots), undefined);
      }
      case "function":
        return new Translator(value.func, this.position).closure();
    }
  }

  private step(step: Step): Execute {
    if (step.op === "break" || step.op === "continue") return () => step.op;
    if (step.op === "do") {
      const evaluate = this.value(step.value);
      return (slots) => void evaluate(slots);
    }
    const test = this.value(step.test);
    if (step.op === "if") {
      const [yes, no] = [this.steps(step.yes), this.steps(step.no)];
      return step.no.length
        ? (slots) => (test(slots) ? yes(slots) : no(slots))
        : (slots) => (test(slots) ? yes(slots) : undefined);
    }
    const [body, next] = [this.steps(step.body), step.next && this.value(step.next)];
    return (slots) => {
      while (test(slots) && body(slots) !== "break") next?.(slots);
      return undefined;
    };
  }

  private steps(steps: Step[]): Execute {
    const all = steps.map((step) => this.step(step));
    if (all.length === 1) return all[0];
    return (slots) => {
      for (let index = 0; index < all.length; index++) {
        const jump = all[index](slots);
        if (jump) return jump;
      }
      return undefined;
    };
  }

  /** What makes the function, given the slots around it. */
  closure(): Evaluate {
    const { arity, locals } = this.func;
    const [body, result] = [this.steps(this.func.body), this.value(this.func.result)];
    const blank: Slots = Array.from({ length: locals.length + 1 });
    return (outer) =>
      (...args: unknown[]) => {
        const slots = blank.slice();
        slots[0] = outer;
        for (let index = 0; index < arity; index++) slots[index + 1] = args[index];
        body(slots);
        return result(slots);
      };
  }
}

export function buildClosures({ main, sites }: Program): Renderer {
  const position = { site: 0 };
  const render = new Translator(main, position).closure()([]);
  return (given, defaults, where) => {
    try {
      return render(given, defaults);
    } catch (thrown) {
      throw locate(thrown, where, sites[position.site]);
    }
  };
}
