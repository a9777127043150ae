import { type IOrAlt, type IParserErrorMessageProvider, type IToken, tokenMatcher } from "chevrotain";
import type { Limits } from "../../runtime/limits.ts";
import { refuse } from "../refusal.ts";
import { suggestion } from "../suggest.ts";
import type { Expression, ExpressionOf, Name, Parameter, Statement, Target } from "./ast.ts";
import { Blocks } from "./blocks.ts";
import { describe, ExpressionParser, type Rule } from "./expression-parser.ts";
import { nameOrConstant } from "./literals.ts";
import * as T from "./tokens.ts";

const LEFT_OUT_TAGS = ["include", "import", "from", "extends", "autoescape"];

const MESSAGES: IParserErrorMessageProvider = {
  buildMismatchTokenMessage: ({ expected, actual }) => `Expected ${expected.LABEL}, but found ${describe(actual)}`,
  buildNoViableAltMessage: ({ customUserDescription, actual }) =>
    `Expected ${customUserDescription}, but found ${describe(actual[0])}`,
  buildEarlyExitMessage: ({ actual }) => `Unexpected ${describe(actual[0])}`,
  buildNotAllInputParsedMessage: ({ firstRedundant }) => `Unexpected ${describe(firstRedundant)}`,
};

function asTarget(node: Expression, inSet: boolean): Target {
  if (node.kind === "tuple") for (const item of node.items) asTarget(item, inSet);
  else if (node.kind !== "name" && !(inSet && node.kind === "attribute" && node.object.kind === "name")) {
    refuse("Only a name, or a namespace's attribute in a set, can be assigned to", node.start);
  }
  return node as Target;
}

export class TemplateParser extends ExpressionParser {
  private blocks = new Blocks();

  constructor() {
    super(T.VOCABULARY, { maxLookahead: 1, skipValidations: true, errorMessageProvider: MESSAGES });
    this.performSelfAnalysis();
  }

  parse(tokens: IToken[], limits: Limits): Statement[] {
    this.input = tokens;
    this.limits = limits;
    this.depth = -2;
    this.blocks = new Blocks();
    this.selfAttributes = [];
    const body = this.template();
    const [error] = this.errors;
    if (error) refuse(error.message, (error.token.image ? error.token : tokens[tokens.length - 1]).startOffset);
    return [...this.blocks.definitions(this.selfAttributes), ...body];
  }

  private readonly template: Rule<Statement[]> = this.RULE("template", () => {
    const body = this.SUBRULE(this.statements);
    this.ACTION(
      () => this.LA(2).image && refuse(`${describe(this.LA(2))} has no block to end`, this.LA(2).startOffset),
    );
    return body;
  });

  private readonly statements: Rule<Statement[]> = this.RULE("statements", () =>
    this.nested(() => {
      const body: Statement[] = [];
      this.MANY({
        GATE: () => this.LA(1).tokenType !== T.BlockOpen || !tokenMatcher(this.LA(2), T.Ending),
        DEF: () => {
          const statement = this.OR(this.pieces);
          if (statement.kind !== "text" || statement.text) body.push(statement);
        },
      });
      return body;
    }),
  );

  private readonly pieces: IOrAlt<Statement>[] = [
    { ALT: () => ({ kind: "text", at: this.offset(), text: this.CONSUME(T.Text).payload }) },
    { ALT: () => this.SUBRULE(this.print) },
    { ALT: () => this.SUBRULE(this.tag) },
  ];

  private readonly print: Rule<Statement> = this.RULE("print", (): Statement => {
    const at = this.CONSUME(T.PrintOpen).startOffset;
    const value = this.tupleOf(this.expression, false);
    this.CONSUME(T.PrintClose);
    return { kind: "print", value, at };
  });

  private readonly tag: Rule<Statement> = this.RULE("tag", (): Statement => {
    this.CONSUME(T.BlockOpen);
    const statement = this.OR({ DEF: this.tags, ERR_MSG: "a tag's name" });
    this.CONSUME(T.BlockClose);
    return statement;
  });

  private readonly tags: IOrAlt<Statement>[] = [
    { ALT: () => this.SUBRULE(this.ifTag) },
    { ALT: () => this.SUBRULE(this.forTag) },
    { ALT: () => this.SUBRULE(this.setTag) },
    { ALT: () => this.SUBRULE(this.withTag) },
    { ALT: () => this.SUBRULE(this.macroTag) },
    { ALT: () => this.SUBRULE(this.callTag) },
    { ALT: () => this.SUBRULE(this.filterTag) },
    { ALT: () => this.SUBRULE(this.blockTag) },
    { ALT: () => this.SUBRULE(this.generationTag) },
    { ALT: () => this.SUBRULE(this.printTag) },
    { ALT: () => ({ kind: "break", at: this.CONSUME(T.WORDS.break).startOffset }) },
    { ALT: () => ({ kind: "continue", at: this.CONSUME(T.WORDS.continue).startOffset }) },
    { ALT: () => this.unknownTag(this.CONSUME(T.Name)) },
  ];

  private unknownTag({ image, startOffset }: IToken): never {
    return this.ACTION(() => {
      if (!LEFT_OUT_TAGS.includes(image))
        refuse(`No tag is named "${image}"${suggestion(image, T.TAG_NAMES)}`, startOffset);
      const reason = image === "autoescape" ? "a prompt is not HTML" : "a chat template stands alone";
      return refuse(`chatc leaves out {% ${image} %}: ${reason}`, startOffset);
    });
  }

  /** Reads from the end of a tag to the opening of the tag that ends its body. */
  private readonly body: Rule<Statement[], [IToken]> = this.RULE("body", (opening: IToken) => {
    this.OPTION(() => this.CONSUME(T.Colon));
    this.CONSUME(T.BlockClose);
    const body = this.SUBRULE(this.statements);
    this.ACTION(
      () => this.LA(1).image || refuse(`This ${opening.image} has no {% end${opening.image} %}`, opening.startOffset),
    );
    this.CONSUME(T.BlockOpen);
    return body;
  });

  private bodyOf(opening: IToken): Statement[] {
    return this.SUBRULE(this.body, { ARGS: [opening] });
  }

  private bodyToEnd(opening: IToken, tag: T.BodyTag): Statement[] {
    return [this.bodyOf(opening), this.CONSUME(T.WORDS[`end${tag}`])][0] as Statement[];
  }

  private elseToEnd(opening: IToken, tag: T.BodyTag): Statement[] {
    const otherwise = this.OPTION8(() => this.CONSUME(T.WORDS.else) && this.bodyOf(opening));
    this.CONSUME(T.WORDS[`end${tag}`]);
    return otherwise ?? [];
  }

  private readonly condition: Rule<Expression> = this.RULE("condition", () => this.tupleOf(this.logic, false));

  private readonly ifTag: Rule<Statement> = this.RULE("ifTag", (): Statement => {
    const opening = this.CONSUME(T.WORDS.if);
    const branches = [{ test: this.SUBRULE(this.condition), body: this.bodyOf(opening) }];
    this.MANY(() => {
      this.CONSUME(T.WORDS.elif);
      branches.push({ test: this.SUBRULE(this.condition), body: this.bodyOf(opening) });
    });
    return { kind: "if", branches, otherwise: this.elseToEnd(opening, "if"), at: opening.startOffset };
  });

  private readonly assignable: Rule<Expression> = this.RULE("assignable", () => {
    const object = this.SUBRULE(this.primary);
    const name = this.OPTION(() => this.CONSUME(T.Dot) && this.CONSUME(T.Name).image);
    return name ? this.node({ kind: "attribute", object, name }, object.start) : object;
  });

  private readonly target: Rule<Target, [boolean?]> = this.RULE("target", (inSet = false) => {
    const node = this.tupleOf(this.assignable, false);
    return this.ACTION(() => {
      const [last, next] = [this.LA(0), this.LA(1)];
      if (last.tokenType === T.Comma && (next.tokenType === T.Assign || next.tokenType === T.Pipe))
        refuse(`Expected a name, but found ${describe(next)}`, next.startOffset);
      return asTarget(node, inSet);
    });
  });

  private readonly forTag: Rule<Statement> = this.RULE("forTag", (): Statement => {
    const opening = this.CONSUME(T.WORDS.for);
    const target = this.SUBRULE(this.target);
    this.CONSUME(T.WORDS.in);
    const items = this.SUBRULE(this.condition);
    const filter = this.OPTION(() => this.CONSUME(T.WORDS.if) && this.SUBRULE(this.expression));
    const recursive = !!this.OPTION1(() => this.CONSUME(T.WORDS.recursive));
    const body = this.bodyOf(opening);
    const otherwise = this.elseToEnd(opening, "for");
    return { kind: "for", target, items, filter, recursive, body, otherwise, at: opening.startOffset };
  });

  private filtersOn(first: Expression): Expression {
    let value = first;
    this.MANY7(() => {
      value = this.CONSUME(T.Pipe) && this.SUBRULE(this.filter, { ARGS: [value] });
    });
    return value;
  }

  private captured(): Expression {
    return this.node({ kind: "captured" }, this.offset());
  }

  private readonly setTag: Rule<Statement> = this.RULE("setTag", (): Statement => {
    const opening = this.CONSUME(T.WORDS.set);
    const at = opening.startOffset;
    const target = this.SUBRULE(this.target, { ARGS: [true] });
    const inline = (): Statement => ({ kind: "set", target, value: this.tupleOf(this.expression, false), at });
    const block = (value: Expression): Statement => ({
      kind: "capture",
      target,
      value,
      body: this.bodyToEnd(opening, "set"),
      at,
    });
    return this.OR({
      DEF: [{ ALT: () => this.CONSUME(T.Assign) && inline() }, { ALT: () => block(this.filtersOn(this.captured())) }],
      ERR_MSG: '"="',
    });
  });

  private readonly filterTag: Rule<Statement> = this.RULE("filterTag", (): Statement => {
    const opening = this.CONSUME(T.WORDS.filter);
    const value = this.filtersOn(this.SUBRULE(this.filter, { ARGS: [this.captured()] }));
    return { kind: "capture", value, body: this.bodyToEnd(opening, "filter"), at: opening.startOffset };
  });

  private readonly withTag: Rule<Statement> = this.RULE("withTag", (): Statement => {
    const opening = this.CONSUME(T.WORDS.with);
    const bindings: [Target, Expression][] = [];
    this.MANY_SEP({
      SEP: T.Comma,
      DEF: () => {
        const target = this.SUBRULE(this.target);
        bindings.push([target, this.CONSUME(T.Assign) && this.SUBRULE(this.expression)]);
      },
    });
    return { kind: "with", bindings, body: this.bodyToEnd(opening, "with"), at: opening.startOffset };
  });

  private newName(): Name {
    const { image, startOffset } = this.CONSUME(T.Name);
    return this.ACTION(() => asTarget(this.node(nameOrConstant(image), startOffset), false) as Name);
  }

  private readonly parameters: Rule<Parameter[]> = this.RULE("parameters", () => {
    const params: Parameter[] = [];
    const names = new Set<string>();
    this.CONSUME(T.OpenParen);
    this.MANY_SEP({
      SEP: T.Comma,
      DEF: () => {
        const name = this.newName();
        const fallback = this.OPTION(() => this.CONSUME(T.Assign) && this.SUBRULE(this.expression));
        this.ACTION(() => {
          if (names.size === names.add(name.name).size) refuse(`The parameter "${name.name}" is named twice`, name.at);
          if (!fallback && params.at(-1)?.fallback)
            refuse("This parameter needs a default, like the one before", name.at);
        });
        params.push({ name, fallback });
      },
    });
    this.CONSUME(T.CloseParen);
    return params;
  });

  private readonly macroTag: Rule<Statement> = this.RULE("macroTag", (): Statement => {
    const opening = this.CONSUME(T.WORDS.macro);
    const name = this.newName();
    const params = this.SUBRULE(this.parameters);
    return { kind: "macro", name, params, body: this.bodyToEnd(opening, "macro"), at: opening.startOffset };
  });

  private readonly callTag: Rule<Statement> = this.RULE("callTag", (): Statement => {
    const opening = this.CONSUME(T.WORDS.call);
    const params = this.OPTION(() => this.SUBRULE(this.parameters)) ?? [];
    const call = this.SUBRULE(this.expression) as ExpressionOf<"call">;
    this.ACTION(() => call.kind === "call" || refuse("Expected a call of a macro", call.start));
    return { kind: "callBlock", call, params, body: this.bodyToEnd(opening, "call"), at: opening.startOffset };
  });

  private readonly generationTag: Rule<Statement> = this.RULE("generationTag", (): Statement => {
    const opening = this.CONSUME(T.WORDS.generation);
    return { kind: "generation", body: this.bodyToEnd(opening, "generation"), at: opening.startOffset };
  });

  private readonly blockTag: Rule<Statement> = this.RULE("blockTag", (): Statement => {
    const opening = this.CONSUME(T.WORDS.block);
    const { image: name, startOffset: at } = this.CONSUME(T.Name);
    const scoped = this.OPTION(() => this.CONSUME(T.WORDS.scoped));
    const required = this.OPTION1(() => this.CONSUME(T.WORDS.required));
    const body = this.bodyToEnd(opening, "block");
    this.OPTION2({ GATE: () => this.LA(1).image === name, DEF: () => this.CONSUME(T.Name) });
    return this.ACTION(() => {
      if (required) refuse("chatc leaves out inheritance, so nothing can fill a required block", at);
      return this.blocks.add(name, at, body, !!scoped);
    });
  });

  private readonly printTag: Rule<Statement> = this.RULE("printTag", (): Statement => {
    const at = this.CONSUME(T.WORDS.print).startOffset;
    const parts: Expression[] = [];
    this.MANY_SEP({ SEP: T.Comma, DEF: () => parts.push(this.SUBRULE(this.expression)) });
    return { kind: "print", value: this.node({ kind: "concat", parts }, at), at };
  });
}
