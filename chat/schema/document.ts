// A schema as the grammar needs it: at each place, the exact list of variants that its references and unions come to.
import { badRequest } from "../../runtime/chat/request.ts";
import { type Fields, fieldsOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { areDisjoint } from "./overlap.ts";
import { listOf, originalOf, referredBy } from "./schema.ts";
import { textOf, type Variant, variantOf } from "./variant.ts";

const MOST_ALTERNATIVES = 1024;
const MOST_DEPTH = 64;
const MOST_STEPS = 4_000_000;

/** One schema with all that it refers to. `subject` names it in errors. */
export class SchemaDocument {
  readonly #ids = new Map<unknown, number>();
  readonly #schemas = new Map<string, ResolvedSchema>();
  #steps = 0;

  constructor(
    private readonly source: unknown,
    readonly subject: string,
    readonly isStrict: boolean,
  ) {}

  get root(): ResolvedSchema {
    return this.allOf([originalOf(this.source)]);
  }

  refuse(reason: string): never {
    return badRequest(`The schema of ${this.subject} ${reason}`);
  }

  /** Counts work, in steps of about one comparison, since references and unions can multiply it. */
  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps > MOST_STEPS) this.refuse("is too large for a grammar");
  }

  /** Refuses a strict schema. In any other, the keyword is ignored. */
  cannotEnforce(what: string): void {
    if (this.isStrict)
      this.refuse(
        `has ${what}, which can't be enforced. Leave it out, or set strict to false where the request has it`,
      );
  }

  /** What fits every one of `parts`. The same parts give the same object, so a recursive schema is finite. */
  allOf(parts: readonly unknown[]): ResolvedSchema {
    const distinct = [...new Set(parts)].filter((part) => part !== true && part != null);
    const idOf = (part: unknown): number => this.#ids.get(part) ?? this.#ids.set(part, this.#ids.size).size - 1;
    const ids = distinct.map(idOf).sort((a, b) => a - b);
    const key = ids.length ? `${this.subject} ${ids}` : "any";
    const schema = this.#schemas.get(key) ?? new ResolvedSchema(this, key, () => this.#expandAll(distinct, 0));
    this.#schemas.set(key, schema);
    return schema;
  }

  #referredBy(reference: string): unknown {
    const target = referredBy(originalOf(this.source), reference);
    if (target === undefined) this.cannotEnforce(`a "$ref" to ${JSON.stringify(reference)}, outside itself`);
    return target ?? true;
  }

  #product(factors: Fields[][][]): Fields[][] {
    return factors.reduce<Fields[][]>(
      (product, factor) => {
        if (product.length * factor.length > MOST_ALTERNATIVES)
          this.refuse(`has a value with more than ${MOST_ALTERNATIVES} alternatives`);
        return product.flatMap((first) => factor.map((second) => this.#joined(first, second)));
      },
      [[]],
    );
  }

  #joined(first: Fields[], second: Fields[]): Fields[] {
    this.spend((first.length + second.length) >> 4);
    return first.concat(second);
  }

  #expandAll(parts: readonly unknown[], depth: number): Fields[][] {
    return this.#product(parts.map((part) => this.#expand(part, depth)));
  }

  #expand(part: unknown, depth: number): Fields[][] {
    if (part === false) return [];
    if (part !== true && !isDict(part)) this.cannotEnforce(`${textOf(part).slice(0, 40)} in place of a schema`);
    if (depth > MOST_DEPTH) this.refuse("refers to itself with no list or object between");
    this.spend(20);
    const fields = fieldsOf(part);
    const { $ref, allOf, anyOf, oneOf } = fields;
    const [anyOptions, oneOptions] = [anyOf, oneOf].map((list) =>
      Array.isArray(list) ? list.map((option) => this.#expand(option, depth + 1)) : undefined,
    );
    const referred = typeof $ref === "string" ? [this.#referredBy($ref)] : [];
    const own = this.#product([[[fields]], this.#expandAll([...referred, ...listOf(allOf)], depth + 1)]);
    const alternatives = this.#product([
      own,
      ...[anyOptions, oneOptions].flatMap((options) => (options ? [options.flat()] : [])),
    ]);
    if (this.isStrict && oneOptions) {
      const variants = oneOptions.map((option) =>
        this.#product([own, option]).map((keywords) => variantOf(keywords, this)),
      );
      if (!areDisjoint(variants)) this.cannotEnforce('a "oneOf" whose options may overlap (unlike "anyOf")');
    }
    return fields.nullable === true ? [...alternatives, [{ type: "null" }]] : alternatives;
  }
}

/** One place in a document. Its variants are worked out when they are first read. */
export class ResolvedSchema {
  #variants: Variant[] | undefined;

  constructor(
    readonly document: SchemaDocument,
    /** Equal for two places that are made of the same schemas. */
    readonly key: string,
    private readonly expand: () => Fields[][],
  ) {}

  /** A value fits the schema if it fits one of these. */
  get variants(): Variant[] {
    this.#variants ??= this.expand().map((keywords) => variantOf(keywords, this.document));
    return this.#variants;
  }
}
