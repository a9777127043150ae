// Arguments that are written one by one: in tags, or as in a Python call.
import { leadingMarker } from "../../markers.ts";
import { STAND_IN } from "../stand-ins.ts";
import { type Form, literalText, type Parameters, type Sequence } from "../tree.ts";
import { type Expression, either, exactly, oneOf, type Rules, sequence } from "./ebnf.ts";
import { BARE_KEY, textWithout, wordBesides } from "./free-text.ts";
import { type Member, membersOf } from "./members.ts";
import type { Schema } from "./schemas.ts";
import type { Shape } from "./shape.ts";
import { bareString, isFree } from "./strings.ts";
import { ValueGrammar } from "./values.ts";

/** A sequence of the tree, with this expression for its key. */
export type SequenceWriter = (parts: Sequence, key?: Expression) => Expression;

const endsInQuote = (form: Form): boolean => /["']$/.test(literalText(form.before));

/** What bare text may not hold, since the parser would end the value there. */
export function delimitersOf(ending: Sequence, isQuoted = false): string[] {
  const text = literalText(ending.slice(0, 1)).trim();
  if (isQuoted) {
    const after = text.slice(1).trim().slice(0, 1);
    return [text[0] + after, `${text[0]} ${after}`];
  }
  return [text.startsWith(STAND_IN.start) || !leadingMarker(text) ? text || "\n" : text.slice(0, leadingMarker(text))];
}

/** The forms that may write a string. Of two that start alike, the parser takes the first. */
function stringForms(forms: readonly Form[]): Form[] {
  const all = forms.filter(({ types }) => types.includes("string"));
  const rivals = all.filter((form) => form.spelling === "literal" || endsInQuote(form));
  return all.filter((form) => !rivals.slice(1).includes(form));
}

export function parametersOf(rules: Rules, format: Parameters, root: Schema, write: SequenceWriter): Expression {
  // Without a separator, a number would run into the next key.
  const forms = format.forms.options.filter(({ next }) => literalText(next));
  const forStrings = stringForms(forms);
  const isPython = forms.some(({ spelling }) => spelling === "literal");

  function textOf(shape: Shape, form: Form): Expression {
    const isQuoted = isPython && endsInQuote(form);
    if (!isPython || isQuoted)
      return bareString(
        rules,
        shape,
        [form.next, form.last].flatMap((ending) => delimitersOf(ending, isQuoted)),
      );
    // Without quotes, a comma ends the text only before a key, and a quote that comes first starts a literal.
    return isFree(shape)
      ? sequence(oneOf(BARE_KEY), textWithout(rules, ["=", ")"]))
      : bareString(rules, shape, [..."=)\"'"]);
  }

  function bareOf(schema: Schema, form: Form): Expression[] {
    return schema.shapes.flatMap((shape) => {
      if (shape.values) return shape.values.filter((value) => typeof value === "string").map(exactly);
      return shape.types.includes("string") ? [textOf(shape, form)] : [];
    });
  }

  function valueIn(schema: Schema, form: Form): Expression {
    const [hasStrings, isLiteral] = [forStrings.includes(form), form.spelling === "literal"];
    const types = form.types.filter((type) => type !== "string" || (hasStrings && isLiteral));
    const spelled = new ValueGrammar(rules, form.dialect, "free").of(schema, [...new Set(types)]);
    return either(spelled, ...(hasStrings && !isLiteral ? bareOf(schema, form) : []));
  }

  const options = root.shapes
    .filter(({ types }) => types.includes("object"))
    .flatMap(({ object }) => {
      const writeMember = (schema: Schema, name?: string): Member[] => {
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
