import type { Renderer } from "../../runtime/chat/template.ts";
import { locate } from "../../runtime/errors.ts";
import * as allHelpers from "../../runtime/helpers.ts";
import { fields } from "../../runtime/values/lookup.ts";
import { MISSING } from "../../runtime/values/macro.ts";
import { STRING } from "../analyze/types.ts";
import type { Func, Operator, Program, Step, Value } from "../lower/ir.ts";
import { type Code, joinCode, js, quote } from "./code.ts";
import { commonEnding, type Ending, LONGEST_REPEATED, piecesWritten } from "./ending.ts";
import { type Call, type CallParts, expansionOf } from "./expansions.ts";
import { Names } from "./names.ts";
import { ALL_ROLES, type FramedRole, frameRoles, type Piece, textOf, USUAL_ROLES } from "./roles.ts";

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

  constructor(
    private readonly expands: boolean,
    private readonly ending?: Ending,
  ) {}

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

  /** `start` prints the fixed text that the piece begins with. */
  private framedRole({ before, role, after }: FramedRole, start: (text: string) => Code = quote): Code {
    const parts = [(before || start !== quote) && start(before), js`role`, after && quote(after)];
    const usual = (this.expands ? ALL_ROLES : USUAL_ROLES).map(
      (name, index) =>
        js`${index ? js`role` : js`(role = ${this.value(role)})`} === ${quote(name)} ? ${start(before + name + after)} : `,
    );
    return js`(${joinCode(usual, js``)}${joinCode(
      parts.filter((part): part is Code => !!part),
      OPERATORS["+"],
    )})`;
  }

  private piece(piece: Piece): Code {
    return piece.op === "role" ? this.framedRole(piece) : this.value(piece);
  }

  private operation({ operator, operands, type }: Extract<Value, { op: "operator" }>): Code {
    const pieces = operator === "+" && type === STRING ? frameRoles(operands) : operands;
    return js`(${joinCode(
      pieces.map((piece) => this.piece(piece)),
      OPERATORS[operator],
    )})`;
  }

  /** The whole output so far. */
  private withEnding({ output, text }: Ending): Code {
    const name = this.names.local(output);
    return js`(owesEnding ? ${name} + ${quote(text)} : ${name})`;
  }

  /** Writes the ending if it is owed, then the pieces, and holds the last back if it is the ending. */
  private write(pieces: Piece[], ending: Ending): Code {
    const name = this.names.local(ending.output);
    const owes = textOf(pieces.at(-1)) === ending.text;
    const written = owes ? pieces.slice(0, -1) : pieces;
    const [first, ...rest] = written;
    const start = (text: string): Code => js`(owesEnding ? ${quote(ending.text + text)} : ${quote(text)})`;
    const isFixed = textOf(first) !== "" && textOf(first).length < LONGEST_REPEATED;
    const joined = first?.op === "role" ? this.framedRole(first, start) : isFixed && start(textOf(first));
    const head = joined ? js`${name} + ${joined}` : this.withEnding(ending);
    const parts = [head, ...(joined ? rest : written).map((piece) => this.piece(piece))];
    return js`(${name} = ${joinCode(parts, OPERATORS["+"])}, owesEnding = ${quote(owes)})`;
  }

  /** `out = out + a + b` stays as it is: the engine flattens that rope faster than the one of `out += a + b`. */
  private assignment(assigned: Extract<Value, { op: "assign" }>): Code {
    const { local, value } = assigned;
    const name = this.names.local(local);
    if (local === this.ending?.output) {
      const pieces = piecesWritten(assigned, local);
      return pieces ? this.write(pieces, this.ending) : js`(${name} = ${this.value(value)}, owesEnding = false)`;
    }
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
        return value.local === this.ending?.output ? this.withEnding(this.ending) : this.names.local(value.local);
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
  const ending = expands && main.result.type === STRING ? commonEnding(main) : undefined;
  const printer = new Printer(expands, ending);
  const code = js`(function (${printer.parameters(main)}, where) {
var at = 0, role${ending ? js`, owesEnding = false` : js``};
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
