// Where a format writes 12345 and "12345" alike, the tool's schema says which is meant.
import { viewOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { functionOf } from "../model/tools.ts";
import { originalOf, Schema, typeOf } from "../schema/schema.ts";
import { dataOf, jsonIn, PYTHON, stringOf, type Value } from "./parse/values.ts";

class ArgumentSchema extends Schema {
  /** A value that was written with no quotes. It stays text if it can be text and spells no other type that it may have. */
  read(text: string): Value {
    const { types } = this;
    const value = jsonIn(text, PYTHON);
    const type = value.isWhole ? typeOf(dataOf(value)) : "string";
    return type === "string" || (types.includes("string") && !types.includes(type)) ? stringOf(text) : value;
  }
}

export { ArgumentSchema as Schema };

export interface ToolSchema {
  schema: ArgumentSchema;
  /** The keys that hold a sign, which would otherwise end them, longest first. */
  oddKeys: string[];
}

export function toolSchemaOf(parameters: unknown): ToolSchema {
  const keys = Object.keys(viewOf(viewOf(originalOf(parameters)).properties));
  const oddKeys = keys.filter((key) => /\W/.test(key)).sort((a, b) => b.length - a.length);
  return { schema: new ArgumentSchema(parameters), oddKeys };
}

/** The parameters of each tool that a request offers, by name. */
export function schemasOf(tools: unknown): Map<string, ToolSchema> {
  const functions = [tools].flat().filter(isDict).map(functionOf);
  return new Map(
    functions.flatMap(({ name, parameters, input_schema }) =>
      typeof name === "string" ? [[name, toolSchemaOf(parameters ?? input_schema)]] : [],
    ),
  );
}
