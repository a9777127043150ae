// A reply's structural tag, as the fields by which llama-server takes a grammar.
import type { StructuralTag } from "../../chat/reply/constraints.ts";
import { exactly, Rules, repeated, sequence } from "../../chat/reply/grammar/ebnf.ts";
import { textWithout } from "../../chat/reply/grammar/free-text.ts";

/** The EBNF that chatc writes for XGrammar is GBNF too. */
type Leaf = { type: "grammar"; grammar: string };
type Triggered = { type: "triggered_tags"; tags: [{ begin: string; content: Leaf }]; stop_after_first: boolean };

/** COMMON_GRAMMAR_TRIGGER_TYPE_PATTERN. A plain word would be refused if it is a token that isn't listed as well. */
const PATTERN_TRIGGER = 2;
const LITERAL_OR_NAME = /"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]\\])*\]|([a-z]\w*)/gi;

const withPrefix = (prefix: string, grammar: string): string =>
  grammar.replace(LITERAL_OR_NAME, (whole, name) => (name ? prefix + name : whole));

/** A lazy grammar sleeps until its trigger, and is then given the text from the trigger on. */
function lazyFields({ tags: [{ begin, content }], stop_after_first }: Triggered): object {
  const rules = new Rules();
  const call = sequence(exactly(begin), "call-root");
  const root = stop_after_first ? call : repeated(sequence(call, textWithout(rules, [begin])), 1);
  return {
    grammar: rules.print(root as string) + withPrefix("call-", content.grammar),
    grammar_lazy: true,
    grammar_triggers: [{ type: PATTERN_TRIGGER, value: begin.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") }],
  };
}

export function grammarFields({ format }: StructuralTag): object {
  if (format.type === "triggered_tags") return lazyFields(format as Triggered);
  if (format.type === "grammar") return { grammar: format.grammar };
  throw new Error(`A format of type ${format.type} has no form in GBNF`);
}
