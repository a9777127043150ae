// The values that fit a schema, in a template's dialect.
import { stringifyJson } from "../../../runtime/json/dump.ts";
import { dictPairs } from "../../../runtime/values/dict.ts";
import { isDict } from "../../../runtime/values/kinds.ts";
import type { ResolvedSchema } from "../../schema/document.ts";
import { typeOf } from "../../schema/schema.ts";
import { ALL_TYPES, type Range, type Variant } from "../../schema/variant.ts";
import type { Dialect, JsonType } from "../format/tree.ts";
import {
  ANY_CHARACTER,
  EMPTY,
  type Expression,
  either,
  exactly,
  optional,
  type Rules,
  repeated,
  sequence,
} from "./ebnf.ts";
import { BARE_KEY, blank, wordBesides } from "./free-text.ts";
import { membersOf } from "./members.ts";
import { multiplesBetween, numbersBetween } from "./numbers.ts";
import { bareString, plainIn, quotedString, quotedText } from "./strings.ts";

/** Items with separators between them: first those of `prefix`, then any number of `rest`. */
export function itemsOf(
  prefix: Expression[],
  rest: Expression,
  [least, most]: Range,
  separator: Expression,
): Expression {
  const fixed = [...prefix, ...(prefix.length ? [] : [rest])].slice(0, most);
  const more = repeated(sequence(separator, rest), Math.max(0, least - fixed.length), most - fixed.length);
  return fixed.reduceRight((after, item, place) => {
    const onward = sequence(place ? separator : EMPTY, item, after);
    return place < least ? onward : optional(onward);
  }, more);
}

export class ValueGrammar {
  constructor(
    private readonly rules: Rules,
    private readonly dialect: Dialect,
    /** Templates print the keys of arguments in any order. A reply in JSON follows its schema's. */
    private readonly order: "declared" | "free",
  ) {}

  /** The values of `schema` that have one of `types`. */
  of(schema: ResolvedSchema, types: readonly JsonType[] = ALL_TYPES): Expression {
    const ofVariant = (variant: Variant): Expression[] =>
      variant.values?.filter((value) => types.includes(typeOf(value))).map((value) => this.constant(value)) ??
      variant.types.filter((type) => types.includes(type)).map((type) => this.ofType(variant, type));
    const key = JSON.stringify([schema.key, types, this.dialect, this.order]);
    return this.rules.define(key, () => either(...schema.variants.flatMap(ofVariant)));
  }

  private mark(text: string): Expression {
    return this.rules.share(sequence(exactly(text), optional(blank(this.rules))));
  }

  private closer(text: string): Expression {
    return this.rules.share(sequence(optional(blank(this.rules)), exactly(text)));
  }

  private word(json: string, python: string): Expression {
    return either(exactly(json), this.dialect.python || this.dialect.quote ? exactly(python) : undefined);
  }

  private key(key: string): Expression {
    return sequence(either(this.constant(key), this.dialect.quote && exactly(key)), this.mark(":"));
  }

  private keyBesides(keys: string[]): Expression {
    const { rules, dialect } = this;
    const quoted = (quote: string, characters = plainIn(ANY_CHARACTER, quote)): Expression =>
      sequence(exactly(quote), wordBesides(rules, keys, characters), exactly(quote));
    const spellings = dialect.quote
      ? [wordBesides(rules, keys, BARE_KEY), quoted(dialect.quote, BARE_KEY)]
      : [quoted('"'), dialect.python ? quoted("'") : undefined];
    return sequence(either(...spellings), this.mark(":"));
  }

  constant(value: unknown): Expression {
    const { python, quote } = this.dialect;
    const enclosed = (open: string, items: Expression[], close: string): Expression =>
      sequence(
        this.mark(open),
        ...items.flatMap((item, place) => (place ? [this.mark(","), item] : [item])),
        this.closer(close),
      );
    if (typeof value === "string") return quote ? exactly(quote + value + quote) : quotedText(value, python);
    if (typeof value === "boolean") return value ? this.word("true", "True") : this.word("false", "False");
    if (Array.isArray(value)) return enclosed("[", value.map(this.constant, this), "]");
    if (!isDict(value)) return value == null ? this.word("null", "None") : exactly(stringifyJson(value));
    const pairs = dictPairs(value).map(([key, item]) => sequence(this.key(`${key}`), this.constant(item)));
    return enclosed("{", pairs, "}");
  }

  private string(variant: Variant): Expression {
    const { rules, dialect } = this;
    if (dialect.quote)
      return sequence(exactly(dialect.quote), bareString(rules, variant, [dialect.quote]), exactly(dialect.quote));
    return either(quotedString(rules, variant, '"'), dialect.python ? quotedString(rules, variant, "'") : undefined);
  }

  private number({ number: { range, isInteger, steps }, document }: Variant): Expression {
    const multiples = steps.length ? multiplesBetween(range, steps, isInteger) : undefined;
    if (steps.length && !multiples) document.cannotEnforce('"multipleOf" without close bounds');
    const expression = multiples ? multiples.expression : numbersBetween(range, isInteger);
    document.spend((expression?.length ?? 0) >> 2);
    return this.rules.share(expression);
  }

  private array({ array: { prefix, rest, length } }: Variant): Expression {
    const fixed = prefix.map((item) => this.of(item));
    return sequence(this.mark("["), itemsOf(fixed, this.of(rest), length, this.mark(",")), this.closer("]"));
  }

  private object({ object }: Variant): Expression {
    const members = membersOf(
      this.rules,
      object,
      (schema, key) => {
        const start = key === undefined ? this.keyBesides([...object.properties.keys()]) : this.key(key);
        return [{ body: sequence(start, this.of(schema)), next: this.mark(","), last: this.closer("}") }];
      },
      this.order,
    );
    return sequence(this.mark("{"), either(members, object.required.size ? undefined : exactly("}")));
  }

  ofType(variant: Variant, type: JsonType): Expression {
    if (type === "null") return this.constant(null);
    return type === "boolean" ? either(this.constant(true), this.constant(false)) : this[type](variant);
  }
}
