// A plan's rules, with their schemas read.
import { fieldsOf } from "../../../runtime/values/fields.ts";
import type { Rules } from "../../plan/rules.ts";
import { type ResolvedSchema, SchemaDocument } from "../../schema/document.ts";
import type { Tool } from "./calls.ts";

export interface Asked extends Pick<Rules, "calling" | "isParallel"> {
  tools: Tool[];
  json?: ResolvedSchema;
}

const NO_ARGUMENTS = { properties: {} };

export function askedOf({ calling, tools, isParallel, json }: Omit<Rules, "variables">): Asked {
  const byName = new Map<string, Tool>();
  for (const { name = "", parameters, isStrict } of tools) {
    const source = Object.keys(fieldsOf(parameters)).length ? parameters : NO_ARGUMENTS;
    const { root } = new SchemaDocument(source, `the tool ${JSON.stringify(name)}`, isStrict);
    byName.set(name, { name, parameters: root });
  }
  const format = json && new SchemaDocument(json.schema, "responseFormat", json.isStrict).root;
  return { calling, tools: [...byName.values()], isParallel, json: format };
}
