// Merges plain keywords that must all hold into one variant: a kind of value with no union left in it.
import { stringifyJson } from "../../runtime/json/dump.ts";
import { dictPairs } from "../../runtime/values/dict.ts";
import { type Fields, fieldsOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { isMultiple } from "./decimal.ts";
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

const MOST_PLACES = 1024;

const UNENFORCEABLE = [
  ...["not", "if", "contains", "uniqueItems", "patternProperties", "unevaluatedItems", "unevaluatedProperties"],
  ...["dependencies", "dependentRequired", "dependentSchemas", "$dynamicRef", "$recursiveRef"],
];

const given = (keywords: Fields[], name: string): unknown[] =>
  keywords.flatMap((one) => (one[name] == null ? [] : [one[name]]));

const numbersIn = (keywords: Fields[], name: string): number[] =>
  given(keywords, name)
    .filter((value) => typeOf(value) === "number")
    .map(Number)
    .filter((value) => !Number.isNaN(value));

const textsAmong = (values: unknown[]): string[] => values.filter((value) => typeof value === "string");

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
      !Number.isFinite(bound)
        ? bound
        : isInteger
          ? sign * (Math.floor(sign * bound) + Math.max(1, Math.abs(bound) * 2 ** -52))
          : bound + sign * Math.max(Math.abs(bound) * 2 ** -52, 1e-19);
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
  return {
    range,
    isInteger,
    steps: numbersIn(keywords, "multipleOf").filter((step) => step > 0 && Number.isFinite(step)),
  };
}

function stringOf(keywords: Fields[], document: SchemaDocument): Variant["string"] {
  const patterns = textsAmong(given(keywords, "pattern"));
  // Libraries write a format beside the pattern that defines it. An unknown format is only a note.
  if (!patterns.length)
    patterns.push(...given(keywords, "format").flatMap((name) => FORMATS.get(name as string) ?? []));
  if (new Set(patterns).size > 1) document.cannotEnforce("two patterns for one string");
  return { length: lengthOf(keywords, "Length"), pattern: patterns[0] };
}

function arrayOf(keywords: Fields[], document: SchemaDocument): Variant["array"] {
  const lists = keywords.map(itemsOf);
  const count = Math.max(0, ...lists.map(({ prefix }) => prefix.length));
  if (count > MOST_PLACES) document.refuse(`has a tuple of more than ${MOST_PLACES} items`);
  document.spend(5 * count * keywords.length);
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
  const required = new Set(textsAmong(given(keywords, "required").filter(Array.isArray).flat()));
  const keys = new Set([...declared.flatMap((one) => [...one.keys()].map(String)), ...required]);
  document.spend(5 * keys.size * keywords.length);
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

/** Equal for two values that are, whatever the order of their keys. */
export function textOf(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(textOf)}]`;
  if (typeOf(value) === "number") return `${value}`;
  if (!isDict(value)) return stringifyJson(value, false);
  const pairs = dictPairs(value).map(([key, item]) => `${textOf(key)}:${textOf(item)}`);
  return `{${pairs.sort()}}`;
}

function allowedValues(keywords: Fields[], { types, number, string, document }: Variant): unknown[] | undefined {
  const [first, ...others] = keywords.flatMap((one) => [
    ...(Array.isArray(one.enum) ? [one.enum] : []),
    ...(one.const === undefined ? [] : [[one.const]]),
  ]);
  // Each alternative of a union goes through the values that stand beside the union.
  if (first) document.spend([first, ...others].reduce((size, values) => size + textOf(values).length, 0) >> 2);
  const sets = others.map((values) => new Set(values.map(textOf)));
  const within = (size: number, [least, most]: Range): boolean => least <= size && size <= most;
  const fits = (value: unknown): boolean => {
    if (!types.includes(typeOf(value)) || sets.some((set) => !set.has(textOf(value)))) return false;
    if (typeof value === "string") return within([...value].length, string.length);
    const divides = (step: number): boolean => isMultiple(Number(value), step);
    const steps = [...number.steps, ...(number.isInteger ? [1] : [])];
    return typeOf(value) !== "number" || (within(Number(value), number.range) && steps.every(divides));
  };
  const clashing = ["pattern", "properties", "required", "items"].find((name) => given(keywords, name).length);
  if (first && clashing) document.cannotEnforce(`"${clashing}" beside "enum" or "const"`);
  return first?.filter(fits);
}

export function variantOf(keywords: Fields[], document: SchemaDocument): Variant {
  document.spend(20 * keywords.length);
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
