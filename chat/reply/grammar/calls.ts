// A run of calls to some of a request's tools, in the template's own syntax.

import type { ResolvedSchema } from "../../schema/document.ts";
import type { Calls, Field, Part, Sequence } from "../format/tree.ts";
import { type Expression, either, exactly, type Rules, repeated, sequence } from "./ebnf.ts";
import { parametersOf, type SequenceWriter } from "./parameters.ts";
import { ValueGrammar } from "./values.ts";

export interface Tool {
  name: string;
  parameters: ResolvedSchema;
}

const INDEX = "[0-9]{1,4}";
const ID = String.raw`[a-zA-Z0-9_\u002d]{1,48}`;

/** A call up to its parameters, with a body's parts in the body's place. */
export const headOf = ({ run }: Calls): Sequence =>
  run.item.core.flatMap((part) => (part.kind === "body" ? part.printed : part));

export const isField = (part: Part, holds: Field["holds"]): boolean => part.kind === "field" && part.holds === holds;

export class CallGrammar {
  constructor(
    private readonly rules: Rules,
    private readonly format: Calls,
    private readonly tools: readonly Tool[],
    private readonly isParallel: boolean,
    /** The tokens at which generation stops, as the format spells them. */
    private readonly ends: readonly string[],
  ) {}

  /** An end token is the last that a model writes, and the engine adds it. */
  private literal(text: string): Expression {
    const cut = Math.min(text.length, ...this.ends.map((end) => text.indexOf(end)).filter((place) => place >= 0));
    return exactly(text.slice(0, cut));
  }

  private writerFor(tool?: Tool): SequenceWriter {
    const { rules, format } = this;
    const name = tool && exactly(tool.name);
    // Where the template prints only an id, the name is in it.
    const isNamed = headOf(format).some((part) => isField(part, "name"));
    const id = isNamed ? rules.share(ID) : sequence(exactly("functions."), name, exactly(":"), rules.share(INDEX));
    const writePart = (part: Part, key: Expression): Expression => {
      if (part.kind === "literal") return this.literal(part.text);
      if (part.kind === "field") return { name, id, key, index: rules.share(INDEX) }[part.holds];
      return tool && new ValueGrammar(rules, format.run.item.dialect, "free").of(tool.parameters, ["object"]);
    };
    return (parts, key) => sequence(...parts.map((part) => writePart(part, key)));
  }

  private call(head: Sequence): Expression {
    const { parameters } = this.format.run.item;
    const calls = this.tools.map((tool) => {
      const write = this.writerFor(tool);
      const rest = parameters ? [this.rules.share(parametersOf(this.rules, parameters, tool.parameters, write))] : [];
      return (
        sequence(write(head), ...rest) ??
        tool.parameters.document.refuse("allows no arguments that this template can write")
      );
    });
    return this.rules.share(either(...calls));
  }

  /** The calls and what closes them. `head` is what is left to write of the first call's head. */
  run(head: Sequence = headOf(this.format)): Expression {
    const { run, close } = this.format;
    const write = this.writerFor();
    const stops = run.separator?.some(
      (part) => part.kind === "literal" && this.ends.some((end) => part.text.includes(end)),
    );
    const another =
      run.separator && this.isParallel && !stops
        ? sequence(write(run.separator), this.call(headOf(this.format)))
        : undefined;
    return this.rules.share(sequence(this.call(head), repeated(another, 0), write(close)));
  }

  /** A sequence that holds no part of a call. */
  between(parts: Sequence): Expression {
    return this.writerFor()(parts);
  }
}
