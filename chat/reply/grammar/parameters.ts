// Arguments that are written one by one: in tags, or as in a Python call.

import type { ResolvedSchema } from "../../schema/document.ts";
import type { Variant } from "../../schema/variant.ts";
import { type Form, literalText, type Parameters, type Sequence } from "../format/tree.ts";
import { type Expression, either, exactly, oneOf, type Rules, sequence } from "./ebnf.ts";
import { BARE_KEY, delimiterOf, textWithout, wordBesides } from "./free-text.ts";
import { type Member, membersOf } from "./members.ts";
import { bareString, isFree } from "./strings.ts";
import { TagGrammar } from "./tags.ts";
import { ValueGrammar } from "./values.ts";

/** A sequence of the tree, with this expression for its key. */
export type SequenceWriter = (parts: Sequence, key?: Expression) => Expression;

const endsInQuote = (form: Form): boolean => /["']$/.test(literalText(form.before));

/** Inside quotes that escape nothing, a quote ends the text only before the punctuation that follows a value. */
function quotedDelimiters(ending: Sequence): string[] {
  const [quote, after = ""] = literalText(ending).replace(/\s/g, "");
  return [quote + after, `${quote} ${after}`];
}

/** The forms that may write a string. Of two that start alike, the parser takes the first. */
function stringForms(forms: readonly Form[]): Form[] {
  const all = forms.filter(({ types }) => types.includes("string"));
  const rivals = all.filter((form) => form.spelling === "literal" || endsInQuote(form));
  return all.filter((form) => !rivals.slice(1).includes(form));
}

export function parametersOf(
  rules: Rules,
  format: Parameters,
  root: ResolvedSchema,
  write: SequenceWriter,
): Expression {
  // Without a separator, a number would run into the next key.
  const forms = format.forms.options.filter(({ next }) => literalText(next));
  const forStrings = stringForms(forms);
  const isPython = forms.some(({ spelling }) => spelling === "literal");

  function textOf(variant: Variant, form: Form): Expression {
    const endings = [form.next, form.last];
    if (!isPython) return bareString(rules, variant, endings.map(delimiterOf));
    if (endsInQuote(form)) return bareString(rules, variant, endings.flatMap(quotedDelimiters));
    // Without quotes, a comma ends the text only before a key, and a quote that comes first starts a literal.
    return isFree(variant)
      ? sequence(oneOf(BARE_KEY), textWithout(rules, ["=", ")"]))
      : bareString(rules, variant, [..."=)\"'"]);
  }

  function bareOf(schema: ResolvedSchema, form: Form): Expression[] {
    return schema.variants.flatMap((variant) => {
      if (variant.values) return variant.values.filter((value) => typeof value === "string").map(exactly);
      return variant.types.includes("string") ? [textOf(variant, form)] : [];
    });
  }

  function valueIn(schema: ResolvedSchema, form: Form): Expression {
    const { tags, python } = form.dialect;
    if (tags) return new TagGrammar(rules, tags, write, python).of(schema);
    const [hasStrings, isLiteral] = [forStrings.includes(form), form.spelling === "literal"];
    const types = form.types.filter((type) => type !== "string" || (hasStrings && isLiteral));
    const spelled = new ValueGrammar(rules, form.dialect, "free").of(schema, [...new Set(types)]);
    return either(spelled, ...(hasStrings && !isLiteral ? bareOf(schema, form) : []));
  }

  const options = root.variants
    .filter(({ types }) => types.includes("object"))
    .flatMap(({ object }) => {
      const writeMember = (schema: ResolvedSchema, name?: string): Member[] => {
        const key = name === undefined ? wordBesides(rules, [...object.properties.keys()], BARE_KEY) : exactly(name);
        return forms.map((form) => ({
          body: sequence(key, write(form.before, key), valueIn(schema, form)),
          next: write(form.next, key),
          last: write(form.last, key),
        }));
      };
      const members = sequence(write(format.lead), membersOf(rules, object, writeMember, "free"));
      return [members, object.required.size ? undefined : write(format.empty)];
    });
  return either(...options);
}
