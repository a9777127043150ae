// The one type that a Parquet column needs for all of its JSON values.
import type { SchemaElement } from "hyparquet-writer";
import { isFloat } from "../../runtime/values/kinds.ts";

type Kind = "text" | "a boolean" | "a number" | "a list" | "an object";

/** An object whose keys are data, such as words, would give a column for each. */
const MAX_FIELDS = 1000;

function kindOf(value: unknown): Kind {
  if (typeof value === "number" || typeof value === "bigint" || value instanceof Number) return "a number";
  if (typeof value === "string") return "text";
  return typeof value === "boolean" ? "a boolean" : Array.isArray(value) ? "a list" : "an object";
}

const entriesOf = (object: unknown): Iterable<[string, unknown]> =>
  object instanceof Map ? object : Object.entries(object as object);

/** A column, or a part of one. `widen` must see every value before the other methods are called. */
export class ParquetColumn {
  private kind?: Kind;
  private firstSeen = "";
  private hasFloat = false;
  /** The bits that its integers need: over 53, a double can't hold them. */
  private integerBits: 32 | 53 | 64 = 32;
  private readonly isListItem: boolean;
  private item?: ParquetColumn;
  readonly fields = new Map<string, ParquetColumn>();

  constructor(
    private readonly path = "",
    private readonly shared = { fieldCount: 0 },
  ) {
    this.isListItem = path.endsWith("[]");
  }

  private fail(reason: string): never {
    const remedy = "Write JSON Lines, or leave the column out of --keep.";
    throw new Error(`Parquet can't hold the column "${this.path}", which ${reason}. ${remedy}`);
  }

  /** `place` names the row for errors. */
  widen(value: unknown, place: string): void {
    if (value === null) return;
    const kind = kindOf(value);
    if (!this.kind) [this.kind, this.firstSeen] = [kind, place];
    if (kind !== this.kind) this.fail(`is ${this.kind} in ${this.firstSeen} but ${kind} in ${place}`);
    if (kind === "a number") {
      this.widenNumber(value, place);
    } else if (Array.isArray(value)) {
      this.item ??= new ParquetColumn(`${this.path}[]`, this.shared);
      for (const item of value) this.item.widen(item, place);
    } else if (kind === "an object") {
      for (const [name, field] of entriesOf(value)) this.fieldNamed(name).widen(field, place);
    } else if (typeof value === "string" && !value.isWellFormed()) {
      this.fail(`has half of a surrogate pair in ${place}`);
    }
  }

  private widenNumber(value: unknown, place: string): void {
    if (typeof value === "bigint") {
      if (BigInt.asIntN(64, value) !== value) this.fail(`has an integer of over 64 bits in ${place}`);
      this.integerBits = 64;
    } else if (isFloat(value)) this.hasFloat = true;
    else if (this.integerBits === 32 && ((value as number) | 0) !== value) this.integerBits = 53;
    if (this.hasFloat && this.integerBits === 64)
      this.fail(`has floats beside integers too large for one, by ${place}`);
  }

  private fieldNamed(name: string): ParquetColumn {
    let field = this.fields.get(name);
    if (field) return field;
    if (++this.shared.fieldCount > MAX_FIELDS) this.fail(`takes the output past ${MAX_FIELDS} fields`);
    field = new ParquetColumn(this.path ? `${this.path}.${name}` : name, this.shared);
    this.fields.set(name, field);
    return field;
  }

  /** Lists of token ids are most of a file, and 64 bits would need a bigint for each. */
  private get numberType(): "DOUBLE" | "INT32" | "INT64" {
    if (this.hasFloat) return "DOUBLE";
    return this.integerBits === 32 && this.isListItem ? "INT32" : "INT64";
  }

  /** Its own element and then those of its parts, as the file lists them. */
  schema(name: string): SchemaElement[] {
    const element: SchemaElement = { name, repetition_type: "OPTIONAL" };
    if (!this.kind) return [{ ...element, type: "INT32", logical_type: { type: "NULL" } }];
    if (this.kind === "text") return [{ ...element, type: "BYTE_ARRAY", converted_type: "UTF8" }];
    if (this.kind === "a boolean") return [{ ...element, type: "BOOLEAN" }];
    if (this.kind === "a number") return [{ ...element, type: this.numberType }];
    if (this.item) {
      return [
        { ...element, converted_type: "LIST", num_children: 1 },
        { name: "list", repetition_type: "REPEATED", num_children: 1 },
        ...this.item.schema("element"),
      ];
    }
    if (!this.fields.size) this.fail("is always an empty object");
    return [{ ...element, num_children: this.fields.size }, ...this.fieldSchemas()];
  }

  fieldSchemas(): SchemaElement[] {
    return [...this.fields].flatMap(([name, field]) => field.schema(name));
  }

  /** The value as hyparquet-writer takes it. */
  cast(value: unknown): unknown {
    if (value === null) return null;
    const { item, kind } = this;
    if (item) return (value as unknown[]).map((each) => item.cast(each));
    if (kind === "a number") return this.numberType === "INT64" ? BigInt(value as number) : Number(value);
    if (kind !== "an object") return value;
    // A field named "constructor" must be absent where a row lacks it.
    const struct: Record<string, unknown> = Object.create(null);
    for (const [name, field] of entriesOf(value)) struct[name] = this.fieldNamed(name).cast(field);
    return struct;
  }
}
