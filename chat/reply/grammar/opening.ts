// What may stand between the prompt and a part of the reply that is constrained: a header, and free reasoning.
import { fieldsOf } from "../../../runtime/values/fields.ts";
import { readThinking } from "../../model/thinking.ts";
import { withKwargs } from "../../plan/thinking.ts";
import { endsWithUnits } from "../format/pattern.ts";
import { literalText, type Opening, type ReplyFormat, type Sequence } from "../format/tree.ts";
import { firstState, type Question } from "../reply.ts";
import { EMPTY, type Expression, either, exactly, optional, type Rules, sequence } from "./ebnf.ts";
import { blank, textWithout } from "./free-text.ts";

export interface Start {
  /** Whether the prompt ends inside reasoning, inside the text of a message that it continues, or before both. */
  place: "reasoning" | "content" | "start";
  mayReason: boolean;
}

export function startOf(question: Question, format: ReplyFormat): Start {
  const state = firstState(question, format);
  const place = state === "opened" ? "reasoning" : state;
  const isOff = readThinking(withKwargs(fieldsOf(question.request)))?.isOn === false;
  const closers = format.reasoning?.close.options.map(literalText) ?? [];
  const prompt = place === "start" && closers.length ? question.prompt() : "";
  const isClosed = place === "content" || closers.some((closer) => endsWithUnits(prompt, closer));
  return { place, mayReason: closers.length > 0 && !isOff && !isClosed };
}

/** A part of the reply, and what opens it. */
export interface Continuation {
  open: Opening;
  afterText?: readonly Sequence[];
  write(opener: Sequence): Expression;
  body: Expression;
}

export class Openings {
  constructor(
    private readonly rules: Rules,
    private readonly format: ReplyFormat,
    private readonly start: Start,
    /** Whether the prompt is known to end where the template ends it. Another engine's may stop short of that. */
    private readonly isOwnPrompt: boolean,
  ) {}

  /** Models are freer with the whitespace before an opener than templates are. */
  private anyOf(openers: readonly (Sequence | undefined)[], write: Continuation["write"]): Expression {
    const spellings = openers.flatMap((parts) => {
      if (!parts) return [];
      const [first, ...rest] = parts;
      const trimmed = first?.kind === "literal" ? [{ ...first, text: first.text.trimStart() }, ...rest] : parts;
      return [write(parts), sequence(optional(blank(this.rules)), write(trimmed))];
    });
    return this.rules.share(either(...spellings));
  }

  /** `own`, if the parser takes it alone. */
  private ownOf({ own, accepted }: Opening): Sequence | undefined {
    const [text, known] = [literalText(own).trim(), accepted.options.map((option) => literalText(option).trim())];
    return known.includes(text) || (!text && !known.length) ? own : undefined;
  }

  private headersOf({ own, accepted }: Opening): readonly Sequence[] {
    const isWhole = (option: Sequence): boolean => endsWithUnits(literalText(option), literalText(own));
    return this.isOwnPrompt || this.start.place !== "start" ? [] : accepted.options.filter(isWhole);
  }

  /** Reasoning, up to and with its closer. */
  thought(): Expression {
    const { reasoning } = this.format;
    const { place, mayReason } = this.start;
    if (!reasoning || (place !== "reasoning" && !mayReason)) return undefined;
    const write = (parts: Sequence): string => exactly(literalText(parts));
    const closers = reasoning.close.options;
    const { afterPrompt, own } = reasoning.open;
    const text = mayReason ? textWithout(this.rules, closers.map(literalText)) : optional(blank(this.rules));
    return sequence(
      place === "start" ? this.anyOf([afterPrompt, own], write) : EMPTY,
      text,
      either(...closers.map(write)),
    );
  }

  /** The whole reply, where it must be one of `parts`. */
  before(parts: readonly Continuation[]): Expression {
    const all = (openersOf: (part: Continuation) => readonly (Sequence | undefined)[]): Expression =>
      either(...parts.map((part) => sequence(this.anyOf(openersOf(part), part.write), part.body)));
    if (this.start.place === "content")
      return all(({ open, afterText }) => (afterText?.length ? afterText : [open.own]));
    const thought = this.thought();
    const reasoned =
      thought &&
      sequence(
        thought,
        all(({ open }) => [open.afterReasoning ?? open.own]),
      );
    // A call may end reasoning that the prompt opened, but text would be more of it.
    const direct = all(({ open, afterText }) =>
      this.start.place === "start" || afterText?.length
        ? [open.afterPrompt, this.ownOf(open), ...this.headersOf(open)]
        : [],
    );
    return either(reasoned, direct);
  }
}
