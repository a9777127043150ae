import type { Renderer } from "../../runtime/chat/template.ts";
import { locate } from "../../runtime/errors.ts";
import * as allHelpers from "../../runtime/helpers.ts";
import { fields } from "../../runtime/values/lookup.ts";
import { MISSING } from "../../runtime/values/macro.ts";
import { STRING } from "../analyze/types.ts";
import type { Func, Operator, Program, Step, Value } from "../lower/ir.ts";
import { type Code, joinCode, js, quote } from "./code.ts";
import { type Call, type CallParts, expansionOf } from "./expansions.ts";
import { Names } from "./names.ts";
import { type FramedRole, frameRoles, USUAL_ROLES } from "./roles.ts";

const NEWLINE = js`\n`;
const OPERATORS: Record<Operator, Code> = {
  "+": js` + `,
  "-": js` - `,
  "*": js` * `,
  "%": js` % `,
  "===": js` === `,
  "!==": js` !== `,
  "<": js` < `,
  "<=": js` <= `,
  ">": js` > `,
  ">=": js` >= `,
  "&&": js` && `,
  "||": js` || `,
  "??": js` ?? `,
};

/** Puts parentheses around every compound expression; esbuild drops the idle ones from a module. */
class Printer {
  readonly names = new Names();

  constructor(private readonly expands: boolean) {}

  private list(values: Value[], site?: number): Code {
    const parts = values.map((value) => this.value(value));
    // As a last argument, this runs after the others and just before the call.
    if (site !== undefined) parts.push(js`at = ${site}`);
    return joinCode(parts);
  }

  private call({ helper, args, site }: Call): Code {
    return js`${this.names.helper(helper)}(${this.list(args, site)})`;
  }

  private expandedCall(call: Call): Code {
    const expand = this.expands && expansionOf(call);
    if (!expand) return this.call(call);
    const rest = call.args.slice(1);
    const parts: CallParts = {
      first: js`(held = ${this.value(call.args[0])})`,
      general: () => js`${this.names.helper(call.helper)}(held, ${this.list(rest, call.site)})`,
      print: (value) => this.value(value),
      nameOf: (helper) => this.names.helper(helper),
    };
    return js`(${expand(parts, call)})`;
  }

  /** `fields` as a last resort comes after the check that its expansion would make. */
  private choice({ test, yes, no }: Extract<Value, { op: "choose" }>): Code {
    const isChecked = no.op === "helper" && no.helper === fields;
    return js`(${this.value(test)} ? ${this.value(yes)} : ${isChecked ? this.call(no) : this.value(no)})`;
  }

  private framedRole({ before, role, after }: FramedRole): Code {
    const parts = [before && quote(before), js`role`, after && quote(after)].filter((part) => part !== "");
    const usual = USUAL_ROLES.map(
      (name, index) =>
        js`${index ? js`role` : js`(role = ${this.value(role)})`} === ${quote(name)} ? ${quote(before + name + after)} : `,
    );
    return js`(${joinCode(usual, js``)}${joinCode(parts, OPERATORS["+"])})`;
  }

  private operation({ operator, operands, type }: Extract<Value, { op: "operator" }>): Code {
    const pieces = operator === "+" && type === STRING ? frameRoles(operands) : operands;
    const parts = pieces.map((piece) => (piece.op === "role" ? this.framedRole(piece) : this.value(piece)));
    return js`(${joinCode(parts, OPERATORS[operator])})`;
  }

  /** `out = out + a + b` stays as it is: the engine flattens that rope faster than the one of `out += a + b`. */
  private assignment({ local, value }: Extract<Value, { op: "assign" }>): Code {
    const name = this.names.local(local);
    const [first, second, third] = value.op === "operator" && value.operator === "+" ? value.operands : [];
    const addsOne = first?.op === "local" && first.local === local && !third;
    return addsOne ? js`(${name} += ${this.value(second)})` : js`(${name} = ${this.value(value)})`;
  }

  value(value: Value): Code {
    switch (value.op) {
      case "literal":
        return quote(value.value);
      case "missing":
        return this.names.helper(MISSING);
      case "local":
        return this.names.local(value.local);
      case "assign":
        return this.assignment(value);
      case "helper":
        return this.expandedCall(value);
      case "invoke":
        return js`${this.value(value.callee)}(${this.list(value.args, value.site)})`;
      case "property":
        return js`${this.value(value.object)}[${this.value(value.key)}]`;
      case "array":
        return js`[${this.list(value.items)}]`;
      case "operator":
        return this.operation(value);
      case "not":
        return js`!${this.value(value.operand)}`;
      case "isString":
        return js`(typeof ${this.value(value.operand)} === "string")`;
      case "choose":
        return this.choice(value);
      case "sequence":
        return js`(${this.list(value.items)})`;
      case "function":
        return js`((${this.parameters(value.func)}) => {\n${this.body(value.func)}\n})`;
    }
  }

  private steps(steps: Step[]): Code {
    return joinCode(
      steps.map((step) => this.step(step)),
      NEWLINE,
    );
  }

  private step(step: Step): Code {
    if (step.op === "do") return js`${this.value(step.value)};`;
    if (step.op === "loop")
      return js`for (; ${this.value(step.test)}; ${step.next ? this.value(step.next) : js``}) {\n${this.steps(step.body)}\n}`;
    if (step.op !== "if") return step.op === "break" ? js`break;` : js`continue;`;
    const start = js`if (${this.value(step.test)}) {\n${this.steps(step.yes)}\n}`;
    if (step.no.length === 1 && step.no[0].op === "if") return js`${start} else ${this.step(step.no[0])}`;
    return step.no.length ? js`${start} else {\n${this.steps(step.no)}\n}` : start;
  }

  parameters(func: Func): Code {
    return joinCode(func.locals.slice(0, func.arity).map((local) => this.names.local(local)));
  }

  body(func: Func): Code {
    const code = js`${this.steps(func.body)}\nreturn ${this.value(func.result)};`;
    const locals = func.locals.slice(func.arity).filter((local) => this.names.has(local));
    const names = [...locals.map((local) => this.names.local(local)), ...(this.expands ? [js`held`] : [])];
    return names.length ? js`var ${joinCode(names)};\n${code}` : code;
  }
}

export interface Emitted {
  /** A function expression that is a Renderer. */
  code: Code;
  /** What it needs in scope, beside the program's sites. */
  helpers: Map<unknown, Code>;
}

/** `sites` names the constant that will hold the program's sites. `expands` makes the code longer and faster. */
export function emitJavaScript({ main }: Program, sites: Code, expands = false): Emitted {
  const printer = new Printer(expands);
  const code = js`(function (${printer.parameters(main)}, where) {
var at = 0, role;
try {
${printer.body(main)}
} catch (thrown) {
throw ${printer.names.helper(locate)}(thrown, where, ${sites}[at]);
}
})`;
  return { code, helpers: printer.names.helpers };
}

/** Throws an EvalError where code may not be made from strings. */
export function evaluateJavaScript(program: Program): Renderer {
  const { code, helpers } = emitJavaScript(program, js`sites`, true);
  // Constants, unlike parameters, let the engine call each helper without checking which it is.
  const body = js`"use strict";\nconst { ${joinCode([...helpers.values()])} } = helpers;\nreturn ${code};`;
  return new Function("helpers", "sites", body.toString())(allHelpers, program.sites);
}
