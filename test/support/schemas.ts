// Tool schemas as pydantic and zod write them, and what a model must see of a schema. This uses none of the product's code.
import { readFileSync } from "node:fs";

function recorded(library) {
  const schemas = JSON.parse(readFileSync(new URL(`../fixtures/schemas/${library}.json`, import.meta.url), "utf8"));
  return Object.entries(schemas).map(([name, schema]) => [`${library}/${name}`, schema]);
}

/** By names such as "pydantic/nested" and "zod/unions". */
export const SCHEMAS: Record<string, object> = Object.fromEntries([...recorded("pydantic"), ...recorded("zod")]);

/** Schemas that no library writes, but people do. */
export const ODD_SCHEMAS = {
  booleans: { properties: { extra_data: true, no_data: false } },
  bareArray: { properties: { stop_list: { type: "array" } } },
  nonsense: { properties: { odd_one: { type: 7, enum: [null, true, 2.5, ["inner"]] }, far_one: { $ref: "far.json" } } },
  allOf: {
    allOf: [
      { properties: { both_ways: { anyOf: [{ const: "ahead" }, { const: "astern" }] } } },
      {
        properties: {
          both_ways: {
            anyOf: [
              { type: "string", description: "Any words." },
              { type: "null", description: "No way." },
            ],
          },
        },
      },
    ],
  },
  namedLikeObjects: JSON.parse(
    '{"properties": {"__proto__": {"enum": ["hidden"]}, "constructor": {"type": "string"}}}',
  ),
};

export const toolWith = (parameters, name = "plan_trip") => ({
  type: "function",
  function: { name, description: `The tool that is called ${name}.`, parameters },
});

const INNER = ["anyOf", "oneOf", "allOf", "items", "prefixItems", "additionalProperties", "propertyNames"];

/** Every property name, description, and enum or const value that can be reached from the root, as text. */
export function wordsOfSchema(root): string[] {
  const words = new Set<string>();
  const schemas = new Set([root]);
  for (const schema of schemas) {
    if (!schema || typeof schema !== "object") continue;
    const { $ref, description, properties = {} } = schema;
    for (const word of [description, ...Object.keys(properties), ...(schema.enum ?? []), schema.const])
      if (typeof word === "string" || typeof word === "number") words.add(`${word}`);
    const steps = $ref?.split("/").slice(1);
    const referred = steps?.reduce((place, step) => place[decodeURIComponent(step)], root);
    for (const inner of [referred, ...Object.values(properties), ...INNER.flatMap((key) => schema[key])])
      schemas.add(inner);
  }
  return [...words];
}

/** Those of a schema's words that the prompt lacks, however it escapes quotes. */
export function missingFrom(prompt: string, schema): string[] {
  const plain = (text) => text.replace(/\\|&#34;|&#39;|["']/g, "");
  const seen = plain(prompt);
  return wordsOfSchema(schema).filter((word) => !seen.includes(plain(word)));
}
