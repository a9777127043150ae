// The grammar of a reply, as XGrammar's structural tag. It is read off the same tree as the parser.

import { badRequest, type Request } from "../../../runtime/chat/request.ts";
import type { Template } from "../../../runtime/chat/template.ts";
import { fieldsOf } from "../../../runtime/values/fields.ts";
import { readTools } from "../../model/tools.ts";
import { type Constraints, planRules } from "../../plan/rules.ts";
import { sharingBudget } from "../../probe/budget.ts";
import type { ResolvedSchema } from "../../schema/document.ts";
import type { StructuralTag } from "../constraints.ts";
import { standInFor, withStandIns } from "../format/stand-ins.ts";
import { type Calls, literalText, type ReplyFormat } from "../format/tree.ts";
import { formatOf, type Question, questionOf } from "../reply.ts";
import { type Asked, askedOf } from "./asked.ts";
import { CallGrammar } from "./calls.ts";
import { EMPTY, type Expression, either, exactly, optional, type Reader, Rules, repeated, sequence } from "./ebnf.ts";
import { textNotStarting, textWithout, WHITESPACE } from "./free-text.ts";
import { type Continuation, Openings, type Start, startOf } from "./opening.ts";
import { startsOf, triggerOf } from "./triggers.ts";
import { ValueGrammar } from "./values.ts";

/** The text of a tokenizer's tokens: those that are the format's markers, and those that end a reply. */
export interface ReplyTokens {
  markers: readonly string[];
  ends: readonly string[];
  reader?: Reader;
}

type Format = StructuralTag["format"];

const MOST_ENDINGS = 8;

class ReplyGrammar {
  private readonly rules: Rules;
  private readonly openings: Openings;

  constructor(
    private readonly format: ReplyFormat,
    private readonly asked: Asked,
    private readonly start: Start,
    private readonly tokens: ReplyTokens | undefined,
  ) {
    this.rules = new Rules(tokens?.reader);
    this.openings = new Openings(this.rules, format, start, tokens !== undefined);
  }

  private grammar(root: Expression): Format {
    return {
      type: "grammar",
      grammar: this.rules.print(root ?? badRequest("No reply fits both the template and the constraints")),
    };
  }

  /** Where end tokens are unknown, the markers that close a turn may be ordinary text. */
  private ending(): Expression {
    const { first, all } = this.format.endings;
    if (this.tokens) return EMPTY;
    const space = this.rules.share(repeated(WHITESPACE, 0, 8));
    const chunkOf = (chunks: string[]): Expression => this.rules.share(sequence(either(...chunks.map(exactly)), space));
    return sequence(space, optional(sequence(chunkOf(first), repeated(chunkOf(all), 0, MOST_ENDINGS))));
  }

  private callGrammar(calls: Calls): CallGrammar {
    const { markers = [], ends = [] } = this.tokens ?? {};
    const spelled = ends.filter(Boolean).map((end) => (markers.includes(end) ? standInFor(end) : end));
    return new CallGrammar(this.rules, calls, this.asked.tools, this.asked.isParallel, spelled);
  }

  private callsPart(calls: Calls): Continuation {
    const grammar = this.callGrammar(calls);
    const body = sequence(grammar.run(), this.ending());
    return { open: calls.open, afterText: calls.afterText.options, write: (parts) => grammar.between(parts), body };
  }

  private jsonPart(schema: ResolvedSchema): Continuation {
    if (this.start.place === "content") badRequest("responseFormat can't be enforced on a message that is continued");
    const value = new ValueGrammar(this.rules, {}, "declared").of(schema) ?? schema.document.refuse("allows no value");
    const body = sequence(value, this.ending());
    return { open: this.format.text.open, write: (parts) => exactly(literalText(parts)), body };
  }

  /** Calls that open with no word are told from text only at the start of the reply. */
  private atStart(calls: Calls): Format | undefined {
    const { rules, openings, start } = this;
    if (start.place === "content") return undefined;
    const starts = startsOf(calls, this.asked.tools);
    const thought = openings.thought();
    const reasoningOpener = literalText(this.format.reasoning?.open.own ?? []).trim();
    const direct = textNotStarting(rules, thought && reasoningOpener ? [...starts, reasoningOpener] : starts);
    const text = either(
      start.place === "start" ? direct : undefined,
      thought && sequence(thought, textNotStarting(rules, starts)),
    );
    return this.grammar(
      either(text, this.asked.calling === "auto" ? openings.before([this.callsPart(calls)]) : undefined),
    );
  }

  private freeText(calls: Calls): Format | undefined {
    const { rules, asked } = this;
    const trigger = triggerOf(this.format, calls);
    if (!trigger) return this.atStart(calls);
    if (asked.calling === "none") {
      const text = textWithout(rules, [trigger.text]);
      const markers = this.tokens?.markers.map(standInFor).filter((marker) => marker !== trigger.text) ?? [];
      return this.grammar(sequence(text, repeated(sequence(either(...markers.map(exactly)), text), 0)));
    }
    const grammar = this.callGrammar(calls);
    // A call that is drafted in reasoning must not end the reply.
    const isLast = !asked.isParallel || !this.start.mayReason;
    const opener = either(...trigger.openers.map((parts) => grammar.between(parts)));
    const content = this.grammar(sequence(opener, grammar.run(trigger.head), isLast ? this.ending() : EMPTY));
    return {
      type: "triggered_tags",
      triggers: [trigger.text],
      tags: [{ type: "tag", begin: trigger.text, content, end: "" }],
      at_least_one: false,
      stop_after_first: isLast,
    };
  }

  /** Undefined if any text will do. */
  write(): Format | undefined {
    const { calling, tools, json } = this.asked;
    const calls = tools.length ? this.format.calls : undefined;
    if (calling === "required" && !calls)
      badRequest("The template has no syntax for tool calls, so none can be required");
    if (calling !== "required" && !json) return calls && this.freeText(calls);
    const parts = [json && this.jsonPart(json), calls && calling !== "none" ? this.callsPart(calls) : undefined];
    return this.grammar(this.openings.before(parts.filter((part) => part !== undefined)));
  }
}

/** Undefined where nothing is constrained. With `tokens`, markers are spelled as their stand-ins. */
export function constraintOf(question: Question, asked: Asked, tokens?: ReplyTokens): StructuralTag | undefined {
  if (!asked.json && !asked.tools.length) return undefined;
  return sharingBudget(() => {
    const plain = formatOf(question.template, question.request);
    const start = startOf(question, plain);
    try {
      const format = new ReplyGrammar(withStandIns(plain, tokens?.markers ?? []), asked, start, tokens).write();
      return format && { type: "structural_tag", format };
    } catch (error) {
      // A very long key or list, or a very deep constant, overflows the stack.
      if (error instanceof RangeError) badRequest("The schemas are too large for a grammar");
      throw error;
    }
  });
}

/** What a model may reply to `request`, for vLLM, SGLang or any other user of XGrammar. */
export function replyGrammar(template: Template, request: Request, constraints: Constraints = {}): StructuralTag {
  const variables = fieldsOf(request);
  const rules = planRules(
    template,
    { tools: readTools(variables.tools ?? variables.functions), variables },
    constraints,
  );
  const tag = constraintOf(questionOf(template, request), askedOf(rules));
  return tag ?? { type: "structural_tag", format: { type: "any_text" } };
}
