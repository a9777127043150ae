// Lists and objects that are written as nested tags, with bare text inside.
import { dictPairs } from "../../../runtime/values/dict.ts";
import { isDict } from "../../../runtime/values/kinds.ts";
import type { ResolvedSchema } from "../../schema/document.ts";
import type { Variant } from "../../schema/variant.ts";
import type { Dialect } from "../format/tree.ts";
import { EMPTY, type Expression, either, exactly, type Rules, sequence } from "./ebnf.ts";
import { delimiterOf } from "./free-text.ts";
import { membersOf } from "./members.ts";
import type { SequenceWriter } from "./parameters.ts";
import { bareString } from "./strings.ts";
import { itemsOf, ValueGrammar } from "./values.ts";

export class TagGrammar {
  private readonly scalars: ValueGrammar;

  constructor(
    private readonly rules: Rules,
    private readonly tags: NonNullable<Dialect["tags"]>,
    private readonly write: SequenceWriter,
    python: boolean | undefined,
  ) {
    this.scalars = new ValueGrammar(rules, { python }, "free");
  }

  /** What stands between the tags of a value. */
  of(schema: ResolvedSchema): Expression {
    const ofVariant = (variant: Variant): Expression[] =>
      variant.values?.map((value) => this.constant(value)) ?? this.withoutScalars(variant);
    return this.rules.define(`tags ${schema.key}`, () =>
      either(this.scalars.of(schema, ["number", "boolean", "null"]), ...schema.variants.flatMap(ofVariant)),
    );
  }

  private tagged(key: Expression, inner: Expression): Expression {
    return sequence(this.write(this.tags.open, key), inner, this.write(this.tags.close, key));
  }

  private constant(value: unknown): Expression {
    const pairs = Array.isArray(value)
      ? value.map((item) => [this.tags.item, item])
      : isDict(value) && dictPairs(value);
    if (pairs) return sequence(...pairs.map(([key, item]) => this.tagged(exactly(`${key}`), this.constant(item))));
    return typeof value === "string" ? exactly(value) : this.scalars.constant(value);
  }

  private withoutScalars(variant: Variant): Expression[] {
    const { rules, tags } = this;
    const { types, array, object } = variant;
    const item = (schema: ResolvedSchema): Expression => rules.share(this.tagged(exactly(tags.item), this.of(schema)));
    const members = (): Expression =>
      membersOf(
        rules,
        object,
        (schema, key = "") => [{ body: this.tagged(exactly(key), this.of(schema)), next: EMPTY, last: EMPTY }],
        "free",
      );
    // No grammar can make the closing tag of an undeclared key name that key, so such an object is JSON.
    const objects = (): Expression =>
      object.others
        ? this.scalars.ofType(variant, "object")
        : either(members(), object.required.size ? undefined : EMPTY);
    return [
      types.includes("string") ? bareString(rules, variant, [tags.open, tags.close].map(delimiterOf)) : undefined,
      types.includes("array") ? itemsOf(array.prefix.map(item), item(array.rest), array.length, EMPTY) : undefined,
      types.includes("object") ? objects() : undefined,
    ];
  }
}
