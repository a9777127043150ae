// Rewrites a schema in the plain keywords that templates read. All of its words are kept.
import { type Fields, viewOf } from "../../runtime/values/fields.ts";
import { listOf, referredBy, typeNamesOf, typeOf, valuesOf } from "./schema.ts";
import { joined, mapFields, mapInner } from "./words.ts";

/** Past this many schemas, one that was inlined once is named by its place, so that references can't multiply. */
const MOST_INLINED = 500;
const MOST_DEPTH = 100;

/** One schema for two that both hold. Where they differ, the first one's keyword stands. */
function merged(first: Fields, second: Fields): Fields {
  const both = { ...second, ...first };
  const clashes = (key: string): unknown => first[key] && second[key];
  if (clashes("description")) both.description = joined([first.description, second.description]);
  if (clashes("required")) both.required = [...new Set([first.required, second.required].flat())];
  if (clashes("items") && !Array.isArray(both.items)) both.items = merged(viewOf(first.items), viewOf(second.items));
  for (const key of ["anyOf", "oneOf"]) if (clashes(key)) both.allOf = [...listOf(both.allOf), { [key]: second[key] }];
  if (clashes("properties")) {
    const [own, other] = [first.properties, second.properties].map(viewOf);
    both.properties = mapFields({ ...other, ...own }, (_, name) => merged(viewOf(own[name]), viewOf(other[name])));
  }
  return both;
}

/**
 * References are inlined, `allOf` is merged, `const` is an `enum`, and null is `nullable`. Each schema has one `type`,
 * which may be "any" or names with " | " between them. Where a schema recurs, a description says so.
 */
export function simplified(root: unknown, refuseDepth: () => never): Fields {
  const places = new Map<unknown, string>();
  let count = 0;

  function simplify(schema: unknown, place: string, outer: unknown[]): Fields {
    const { $ref, $defs, definitions, $schema, allOf, discriminator, const: _, ...own } = viewOf(schema);
    if (outer.length > MOST_DEPTH) refuseDepth();
    if (!places.has(schema) || count++ < MOST_INLINED) places.set(schema, place);
    const within = [...outer, schema];
    const inner = (part: unknown, name?: string): Fields => simplify(part, name ?? place, within);
    const target = referredBy(root, $ref);
    const recurs = within.includes(target) || (count >= MOST_INLINED && places.has(target));
    let plain = mapInner(own, (part, name) => typed(inner(part, name)));

    const values = valuesOf(viewOf(schema));
    if (values.length) plain.enum = values;
    const types = typeNamesOf(own);
    if (types.length > 1 && types.includes("null")) plain.nullable = true;
    if (types.length) plain.type = joined(types.length > 1 ? types.filter((type) => type !== "null") : types, " | ");
    else delete plain.type;

    const parts = listOf(allOf).map((part) => inner(part));
    if (recurs) parts.push({ type: viewOf(target).type, description: `Same form as ${places.get(target)}.` });
    else if (target) parts.push(inner(target));
    else if ($ref) plain.$ref = $ref;
    for (const key of ["anyOf", "oneOf"]) {
      const given = listOf(plain[key]) as Fields[];
      const options = given.filter(({ type, description }) => type !== "null" || description);
      delete plain[key];
      if (options.length < given.length) plain.nullable = true;
      const type = joined(options.flatMap(typeNamesOf), " | ");
      parts.push(...(options.length > 1 ? [{ type, [key]: options }] : options));
    }
    for (const part of parts) plain = merged(plain, part);
    return plain;
  }
  return simplify(root, "this tool's parameters", []);
}

function typed({ type, ...schema }: Fields): Fields {
  const implied = schema.properties ? ["object"] : schema.items ? ["array"] : valuesOf(schema).map(typeOf);
  return { type: joined([type ?? implied].flat(), " | ") || "any", ...schema };
}
