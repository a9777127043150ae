// Merges plain keywords that must all hold into one variant: a kind of value with no union left in it.
import { stringifyJson } from "../../runtime/json/dump.ts";
import { dictPairs } from "../../runtime/values/dict.ts";
import { type Fields, fieldsOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { ResolvedSchema, SchemaDocument } from "./document.ts";
import { itemsOf, type JsonType, typeNamesOf, typeOf } from "./schema.ts";
import { FORMATS } from "./string-formats.ts";

export type Range = readonly [least: number, most: number];

export interface Variant {
  document: SchemaDocument;
  types: readonly JsonType[];
  /** From `enum` or `const`: the only values, of whatever type. */
  values?: unknown[];
  number: { range: Range; isInteger: boolean; steps: number[] };
  string: { length: Range; pattern?: string };
  array: { length: Range; prefix: ResolvedSchema[]; rest: ResolvedSchema };
  /** `others` is the schema of keys that aren't declared, if any may be written. */
  object: { properties: Map<string, ResolvedSchema>; required: Set<string>; others?: ResolvedSchema };
}

export const ALL_TYPES: readonly JsonType[] = ["string", "number", "boolean", "null", "array", "object"];

const UNENFORCEABLE = [
  ...["not", "if", "contains", "uniqueItems", "patternProperties", "unevaluatedItems", "unevaluatedProperties"],
  ...["dependencies", "dependentRequired", "dependentSchemas", "$dynamicRef", "$recursiveRef"],
];

const given = (keywords: Fields[], name: string): unknown[] =>
  keywords.flatMap((one) => (one[name] == null ? [] : [one[name]]));

const numbersIn = (keywords: Fields[], name: string): number[] =>
  given(keywords, name)
    .filter((value) => typeOf(value) === "number")
    .map(Number);

function lengthOf(keywords: Fields[], noun: string): Range {
  const most = Math.floor(Math.min(...numbersIn(keywords, `max${noun}`)));
  return [Math.ceil(Math.max(0, ...numbersIn(keywords, `min${noun}`))), most];
}

function typeNames(keywords: Fields[], document: SchemaDocument): string[][] {
  return keywords.flatMap((one) => {
    const names = typeNamesOf(one);
    const unknown = names.find((name) => name !== "integer" && !ALL_TYPES.includes(name as JsonType));
    if (unknown === undefined) return names.length ? [names] : [];
    document.cannotEnforce(`the unknown type ${JSON.stringify(unknown)}`);
    return [];
  });
}

function numberOf(keywords: Fields[], isInteger: boolean): Variant["number"] {
  const edges = (name: string, exclusive: string, sign: number): number[] => {
    // The next value that is written with few enough decimals.
    const inside = (bound: number): number =>
      isInteger ? sign * (Math.floor(sign * bound) + 1) : bound + sign * Math.max(Math.abs(bound) * 2 ** -52, 1e-19);
    const flagged = keywords.filter((one) => one[exclusive] === true);
    return [
      ...numbersIn(keywords, name),
      ...[...numbersIn(keywords, exclusive), ...numbersIn(flagged, name)].map(inside),
    ];
  };
  const range: Range = [
    Math.max(...edges("minimum", "exclusiveMinimum", 1)),
    Math.min(...edges("maximum", "exclusiveMaximum", -1)),
  ];
  return { range, isInteger, steps: numbersIn(keywords, "multipleOf").filter((step) => step > 0) };
}

function stringOf(keywords: Fields[], document: SchemaDocument): Variant["string"] {
  const patterns = given(keywords, "pattern").map(String);
  // Libraries write a format beside the pattern that defines it.
  for (const format of patterns.length ? [] : given(keywords, "format").map(String)) {
    if (FORMATS.has(format)) patterns.push(FORMATS.get(format) as string);
    else document.cannotEnforce(`the format ${JSON.stringify(format)}`);
  }
  if (new Set(patterns).size > 1) document.cannotEnforce("two patterns for one string");
  return { length: lengthOf(keywords, "Length"), pattern: patterns[0] };
}

function arrayOf(keywords: Fields[], document: SchemaDocument): Variant["array"] {
  const lists = keywords.map(itemsOf);
  const count = Math.max(0, ...lists.map(({ prefix }) => prefix.length));
  const at = (place: number): ResolvedSchema => document.allOf(lists.map(({ prefix, rest }) => prefix[place] ?? rest));
  const [least, most] = lengthOf(keywords, "Items");
  // A tuple gets no more items than its schema describes.
  const isTuple = count > 0 && lists.every(({ rest }) => rest == null);
  return {
    length: [least, isTuple ? Math.min(most, Math.max(least, count)) : most],
    prefix: Array.from({ length: count }, (_, place) => at(place)),
    rest: at(count),
  };
}

function objectOf(keywords: Fields[], document: SchemaDocument): Variant["object"] {
  const declared = keywords.map(({ properties }) => new Map(isDict(properties) ? dictPairs(properties) : []));
  const required = new Set(given(keywords, "required").filter(Array.isArray).flat().map(String));
  const keys = new Set([...declared.flatMap((one) => [...one.keys()].map(String)), ...required]);
  const at = (key?: string): ResolvedSchema =>
    document.allOf(keywords.map((one, place) => declared[place].get(key) ?? one.additionalProperties));
  const additional = given(keywords, "additionalProperties");
  // Where a schema lists its keys and is silent on others, a model gets no others.
  const isOpen = additional.length ? !additional.includes(false) : !given(keywords, "properties").length;
  const [least, most] = lengthOf(keywords, "Properties");
  if (least > required.size) document.cannotEnforce('"minProperties"');
  if (most < (isOpen ? Number.POSITIVE_INFINITY : keys.size)) document.cannotEnforce('"maxProperties"');
  if (given(keywords, "propertyNames").some((names) => Object.keys(fieldsOf(names)).some((key) => key !== "type")))
    document.cannotEnforce('"propertyNames"');
  return { properties: new Map([...keys].map((key) => [key, at(key)])), required, others: isOpen ? at() : undefined };
}

const textOf = (value: unknown): string => (typeOf(value) === "number" ? `${value}` : stringifyJson(value, false));

function allowedValues(keywords: Fields[], { types, number, string, document }: Variant): unknown[] | undefined {
  const [first, ...others] = keywords.flatMap((one) => [
    ...(Array.isArray(one.enum) ? [one.enum] : []),
    ...(one.const === undefined ? [] : [[one.const]]),
  ]);
  const sets = others.map((values) => new Set(values.map(textOf)));
  const within = (size: number, [least, most]: Range): boolean => least <= size && size <= most;
  const fits = (value: unknown): boolean => {
    if (!types.includes(typeOf(value)) || sets.some((set) => !set.has(textOf(value)))) return false;
    if (typeof value === "string") return within([...value].length, string.length);
    const divides = (step: number): boolean => Number.isInteger(Number(value) / step);
    const steps = [...number.steps, ...(number.isInteger ? [1] : [])];
    return typeOf(value) !== "number" || (within(Number(value), number.range) && steps.every(divides));
  };
  const clashing = ["pattern", "properties", "required", "items"].find((name) => given(keywords, name).length);
  if (first && clashing) document.cannotEnforce(`"${clashing}" beside "enum" or "const"`);
  return first?.filter(fits);
}

export function variantOf(keywords: Fields[], document: SchemaDocument): Variant {
  const loose = UNENFORCEABLE.find((name) =>
    given(keywords, name).some((value) => value !== false || name !== "uniqueItems"),
  );
  if (loose) document.cannotEnforce(`"${loose}"`);
  const names = typeNames(keywords, document);
  const allows = (type: string): boolean => names.every((list) => list.includes(type));
  const hasNumbers = names.every((list) => list.includes("number") || list.includes("integer"));
  let types = ALL_TYPES.filter((type) => (type === "number" ? hasNumbers : allows(type)));
  // Any string would fit a schema that has only `properties`, but that is never what is meant.
  if (!names.length && given(keywords, "properties").length) types = ["object"];
  else if (!names.length && given(keywords, "items").length) types = ["array"];
  const keywordsFor = (type: JsonType): Fields[] => (types.includes(type) ? keywords : []);
  const variant: Variant = {
    document,
    types,
    number: numberOf(keywords, !allows("number")),
    string: stringOf(keywordsFor("string"), document),
    array: arrayOf(keywordsFor("array"), document),
    object: objectOf(keywordsFor("object"), document),
  };
  return { ...variant, values: allowedValues(keywords, variant) };
}

/** Whether no value fits both variants: by type, by their values, or by those of a key that one of them requires. */
function differ(a: Variant, b: Variant, byKeys: boolean): boolean {
  const typesOf = (variant: Variant): readonly JsonType[] => variant.values?.map(typeOf) ?? variant.types;
  const shared = typesOf(a).filter((type) => typesOf(b).includes(type));
  if (a.values && b.values) return !a.values.some((value) => b.values?.map(textOf).includes(textOf(value)));
  if (!byKeys || shared.some((type) => type !== "object")) return !shared.length;
  const variantsAt = ({ object }: Variant, key: string): Variant[] | undefined => object.properties.get(key)?.variants;
  const keyDiffers = (key: string): boolean =>
    !!variantsAt(a, key)?.every((one) => variantsAt(b, key)?.every((other) => differ(one, other, false)));
  const lacksRequired = (written: Variant, other: Variant): boolean =>
    !written.object.others && [...other.object.required].some((key) => !written.object.properties.has(key));
  return (
    !shared.length ||
    [...a.object.required, ...b.object.required].some(keyDiffers) ||
    (lacksRequired(a, b) && lacksRequired(b, a))
  );
}

/** Whether what is written for one option never fits another. */
export function areDisjoint(options: Variant[][]): boolean {
  return options.every((variants, place) =>
    options
      .slice(0, place)
      .flat()
      .every((earlier) => variants.every((variant) => differ(earlier, variant, true))),
  );
}
