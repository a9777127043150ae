// Chevrotain first runs every rule on dummy values to record the grammar, so real work goes inside ACTION.
import { EmbeddedActionsParser, type IOrAlt, type IToken, type ParserMethod } from "chevrotain";
import { DEFAULT_LIMITS, type Limits } from "../../runtime/limits.ts";
import { checkLimit, refuse } from "../refusal.ts";
import type { Arguments, Expression, ExpressionShape } from "./ast.ts";
import { integerValue, nameOrConstant, stringValue } from "./literals.ts";
import { applyPrecedence, type Infix, type Link } from "./precedence.ts";
import * as T from "./tokens.ts";

export type Rule<Result, Args extends unknown[] = []> = ParserMethod<Args, Result>;
type Step = Rule<Expression, [Expression]>;

export class ExpressionParser extends EmbeddedActionsParser {
  protected limits: Limits = DEFAULT_LIMITS;
  protected depth = 0;
  /** Each `self.name`, which may turn out to mean a block. */
  protected selfAttributes: Expression[] = [];

  protected offset(): number {
    return this.LA(1).startOffset;
  }

  /** A node that ends at the token just read. */
  protected node(shape: ExpressionShape, start: number, at: number = start): Expression {
    const last = this.LA(0);
    const node = shape as Expression;
    node.start = start;
    node.end = last.startOffset + last.image.length;
    node.at = at;
    return node;
  }

  protected nested<Result>(read: () => Result): Result {
    this.ACTION(() => checkLimit(this.limits, "nesting", ++this.depth, this.LA(0).startOffset));
    const result = read();
    this.depth--;
    return result;
  }

  /** Reads items with commas between them and perhaps after them, and tells whether there was a comma. */
  protected commaSeparated(read: () => void): boolean {
    let commas = 0;
    let items = 0;
    this.MANY9({
      GATE: () => commas === items,
      DEF: () => {
        read();
        items++;
        if (this.OPTION9(() => this.CONSUME(T.Comma))) commas++;
      },
    });
    return commas > 0;
  }

  /** Expressions with commas between them make a tuple, with or without parentheses. */
  protected tupleOf(item: Rule<Expression>, mayBeEmpty: boolean): Expression {
    const start = this.offset();
    const items: Expression[] = [];
    const comma = this.commaSeparated(() => items.push(this.SUBRULE(item)));
    this.ACTION(() => items.length || mayBeEmpty || this.unexpected("an expression"));
    return items.length === 1 && !comma ? items[0] : this.node({ kind: "tuple", items }, start);
  }

  protected unexpected(expected: string): never {
    const token = this.LA(1);
    return refuse(`Expected ${expected}, but found ${describe(token)}`, (token.image ? token : this.LA(0)).startOffset);
  }

  readonly expression: Rule<Expression> = this.RULE("expression", () =>
    this.nested(() => {
      let yes = this.SUBRULE(this.logic);
      this.MANY(() => {
        const at = this.CONSUME(T.WORDS.if).startOffset;
        const test = this.SUBRULE(this.logic);
        const no = this.OPTION(() => this.CONSUME(T.WORDS.else) && this.SUBRULE(this.expression));
        yes = this.node({ kind: "conditional", test, yes, no }, yes.start, at);
      });
      return yes;
    }),
  );

  readonly logic: Rule<Expression> = this.RULE("logic", () => {
    const first = this.SUBRULE(this.negation);
    const links: Link[] = [];
    this.MANY(() => {
      const { image, startOffset } = this.CONSUME(T.Connective);
      links.push({ operator: image === "and" ? "and" : "or", at: startOffset, operand: this.SUBRULE(this.negation) });
    });
    return this.ACTION(() => applyPrecedence(first, links));
  });

  private readonly negation: Rule<Expression> = this.RULE("negation", () => {
    const nots: number[] = [];
    this.MANY(() => nots.push(this.CONSUME(T.WORDS.not).startOffset));
    const first = this.SUBRULE(this.unary);
    const links: Link[] = [];
    this.MANY1({
      GATE: () => this.LA(1).tokenType !== T.WORDS.not || this.LA(2).tokenType === T.WORDS.in,
      DEF: () => {
        const at = this.offset();
        const operator = this.OR(this.operators) as Infix;
        links.push({ operator, at, operand: this.SUBRULE(this.unary) });
      },
    });
    const inner = this.ACTION(() => applyPrecedence(first, links));
    return nots.reduceRight((operand, at) => this.node({ kind: "not", operand }, at), inner);
  });

  private readonly operators: IOrAlt<string>[] = [
    { ALT: () => this.CONSUME(T.Operator).image },
    { ALT: () => this.CONSUME(T.Comparator).image },
    { ALT: () => `${this.CONSUME(T.WORDS.not).image} ${this.CONSUME(T.WORDS.in).image}` },
  ];

  private readonly unary: Rule<Expression> = this.RULE("unary", () => {
    const signs: IToken[] = [];
    this.MANY(() => signs.push(this.CONSUME(T.Sign)));
    let value = signs.reduceRight(
      (operand, sign) => this.node({ kind: "sign", operator: sign.image as "+", operand }, sign.startOffset),
      this.SUBRULE(this.postfix),
    );
    this.MANY1(() => {
      value = this.OR([
        { ALT: () => this.CONSUME(T.Pipe) && this.SUBRULE(this.filter, { ARGS: [value] }) },
        { ALT: () => this.SUBRULE(this.test, { ARGS: [value] }) },
        { ALT: () => this.SUBRULE(this.call, { ARGS: [value] }) },
      ]);
    });
    return value;
  });

  private readonly postfix: Rule<Expression> = this.RULE("postfix", () => {
    let value = this.SUBRULE(this.primary);
    this.MANY(() => {
      value = this.OR([
        { ALT: () => this.SUBRULE(this.dotted, { ARGS: [value] }) },
        { ALT: () => this.SUBRULE(this.subscript, { ARGS: [value] }) },
        { ALT: () => this.SUBRULE(this.call, { ARGS: [value] }) },
      ]);
    });
    return value;
  });

  readonly primary: Rule<Expression> = this.RULE("primary", () => {
    const start = this.offset();
    const shape = this.OR({ DEF: this.primaries, ERR_MSG: "an expression" });
    return this.ACTION(() => this.node(shape, start, (shape as Partial<Expression>).at));
  });

  private readonly primaries: IOrAlt<ExpressionShape>[] = [
    { ALT: () => nameOrConstant(this.CONSUME(T.Name).image) },
    { ALT: () => this.SUBRULE(this.strings) },
    { ALT: () => this.SUBRULE(this.integer) },
    { ALT: () => ({ kind: "float", value: Number(this.CONSUME(T.Float).image.replaceAll("_", "")) }) },
    { ALT: () => this.SUBRULE(this.parenthesized) },
    { ALT: () => this.SUBRULE(this.list) },
    { ALT: () => this.SUBRULE(this.dict) },
  ];

  private readonly strings: Rule<ExpressionShape> = this.RULE("strings", (): ExpressionShape => {
    let value = "";
    this.AT_LEAST_ONE(() => {
      const token = this.CONSUME(T.Quoted);
      value += this.ACTION(() => stringValue(token));
    });
    return { kind: "constant", value };
  });

  private readonly integer: Rule<Expression> = this.RULE("integer", () => {
    const token = this.CONSUME(T.Integer);
    return this.ACTION(() => this.node({ kind: "constant", value: integerValue(token) }, token.startOffset));
  });

  private readonly parenthesized: Rule<Expression> = this.RULE("parenthesized", () => {
    this.CONSUME(T.OpenParen);
    const inner = this.tupleOf(this.expression, true);
    this.CONSUME(T.CloseParen);
    return inner;
  });

  private readonly list: Rule<ExpressionShape> = this.RULE("list", (): ExpressionShape => {
    const items: Expression[] = [];
    this.CONSUME(T.OpenBracket);
    this.commaSeparated(() => items.push(this.SUBRULE(this.expression)));
    this.CONSUME(T.CloseBracket);
    return { kind: "list", items };
  });

  private readonly dict: Rule<ExpressionShape> = this.RULE("dict", (): ExpressionShape => {
    const pairs: [Expression, Expression][] = [];
    this.CONSUME(T.OpenBrace);
    this.commaSeparated(() =>
      pairs.push([this.SUBRULE(this.expression), this.CONSUME(T.Colon) && this.SUBRULE(this.expression)]),
    );
    this.CONSUME(T.CloseBrace);
    return { kind: "dict", pairs };
  });

  private readonly dotted: Step = this.RULE("dotted", (object: Expression) => {
    const at = this.CONSUME(T.Dot).startOffset;
    const alternatives: IOrAlt<ExpressionShape>[] = [
      { ALT: () => ({ kind: "attribute", object, name: this.CONSUME(T.Name).image }) },
      { ALT: () => ({ kind: "item", object, key: this.SUBRULE(this.integer) }) },
    ];
    const shape = this.OR({ DEF: alternatives, ERR_MSG: "a name" });
    return this.ACTION(() => {
      if (object.kind === "name" && object.name === "self") this.selfAttributes.push(shape as Expression);
      return this.node(shape, object.start, at);
    });
  });

  private readonly subscript: Step = this.RULE("subscript", (object: Expression) => {
    const at = this.CONSUME(T.OpenBracket).startOffset;
    const bounds = [this.OPTION(() => this.SUBRULE(this.expression))];
    const more: Expression[] = [];
    this.MANY({
      GATE: () => bounds.length < 3,
      DEF: () => bounds.push(this.CONSUME(T.Colon) && this.OPTION1(() => this.SUBRULE(this.expression))),
    });
    this.MANY1({
      GATE: () => bounds.length === 1 && bounds[0] !== undefined,
      DEF: () => more.push(this.CONSUME(T.Comma) && this.SUBRULE(this.expression)),
    });
    this.CONSUME(T.CloseBracket);
    return this.ACTION(() => {
      const [first] = bounds;
      if (bounds.length > 1) return this.node({ kind: "slice", object, bounds }, object.start, at);
      const key =
        first && !more.length ? first : this.node({ kind: "tuple", items: first ? [first, ...more] : [] }, at);
      return this.node({ kind: "item", object, key }, object.start, at);
    });
  });

  private readonly call: Step = this.RULE("call", (callee: Expression) => {
    const args = this.SUBRULE(this.arguments);
    return this.ACTION(() => this.node({ kind: "call", callee, args }, callee.start, callee.at));
  });

  private readonly arguments: Rule<Arguments> = this.RULE("arguments", () => {
    const args = noArguments();
    const names = new Set<string>();
    this.CONSUME(T.OpenParen);
    this.commaSeparated(() => {
      const at = this.offset();
      const stars = this.OPTION(() =>
        this.OR([{ ALT: () => this.CONSUME(T.Star) }, { ALT: () => this.CONSUME(T.DoubleStar) }]),
      )?.image;
      const name = this.OPTION1({
        GATE: () => !stars && this.LA(2).tokenType === T.Assign,
        DEF: () => [this.CONSUME(T.Name), this.CONSUME(T.Assign)][0].image,
      });
      const value = this.SUBRULE(this.expression);
      this.ACTION(() => {
        const late = stars === "*" ? args.spread : !stars && !name && (args.spread || names.size);
        if (late || args.spreadKeywords) refuse("Arguments go in this order: positional, keyword, *list, **dict", at);
        if (name && names.size === names.add(name).size) refuse(`The argument "${name}" is given twice`, at);
        if (stars) args[stars === "*" ? "spread" : "spreadKeywords"] = value;
        else if (name) args.keywords.push([name, value]);
        else args.positional.push(value);
      });
    });
    this.CONSUME(T.CloseParen);
    return args;
  });

  private dottedName(): string {
    let name = this.CONSUME(T.Name).image;
    this.MANY8(() => {
      name += this.CONSUME(T.Dot).image + this.CONSUME(T.Name).image;
    });
    return name;
  }

  readonly filter: Step = this.RULE("filter", (value: Expression) => {
    const at = this.offset();
    const name = this.dottedName();
    const args = this.OPTION(() => this.SUBRULE(this.arguments)) ?? noArguments();
    return this.ACTION(() => this.node({ kind: "filter", value, name, args }, value.start, at));
  });

  private readonly test: Step = this.RULE("test", (value: Expression) => {
    this.CONSUME(T.WORDS.is);
    const negated = this.OPTION(() => this.CONSUME(T.WORDS.not));
    const at = this.offset();
    const name = this.dottedName();
    const enclosed = this.OPTION1(() => this.SUBRULE(this.arguments));
    const lone = this.OPTION2({
      GATE: () => !enclosed && !["else", "or", "and"].includes(this.LA(1).image),
      DEF: () => this.SUBRULE(this.postfix),
    });
    return this.ACTION(() => {
      if (lone?.kind === "name" && lone.name === "is") refuse("Tests can't be chained with `is`", lone.at);
      const args = enclosed ?? { positional: lone ? [lone] : [], keywords: [] };
      const operand = this.node({ kind: "test", value, name, args }, value.start, at);
      return negated ? this.node({ kind: "not", operand }, value.start, at) : operand;
    });
  });
}

function noArguments(): Arguments {
  return { positional: [], keywords: [] };
}

export function describe({ image, tokenType }: IToken): string {
  if (!image) return "the end of the template";
  return tokenType === T.Quoted ? "a string" : `"${image.trim().slice(0, 40)}"`;
}
