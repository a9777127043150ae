// Tools, in a form that the template prints whole.
import { dictPairs, makeDict } from "../../runtime/values/dict.ts";
import { fieldsOf, viewOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { functionOf, type Tool } from "../model/tools.ts";
import type { Context } from "./changes.ts";

/** The tool as OpenAI wraps it. */
export const wrapped = ({ name, offered }: Tool): object =>
  name === undefined || viewOf(offered).function ? offered : { type: "function", function: offered };

/** The dict with any of `defaults` that it lacks, after its own keys. */
function completed(dict: unknown, defaults: Record<string, unknown>): object {
  const own = fieldsOf(dict);
  const missing = Object.entries(defaults).filter(([key]) => own[key] == null);
  return { ...own, ...Object.fromEntries(missing) };
}

function withEveryField(tool: unknown): object {
  const described = fieldsOf(completed(functionOf(tool), { description: "" }));
  const parameters = fieldsOf(completed(described.parameters, { type: "object", properties: {}, required: [] }));
  const pairs = (isDict(parameters.properties) ? dictPairs(parameters.properties) : []).map(([key, schema]) => [
    key,
    isDict(schema) ? completed(schema, { description: "" }) : schema,
  ]);
  const properties = parameters.properties instanceof Map ? makeDict(pairs) : Object.fromEntries(pairs);
  return { ...fieldsOf(tool), function: { ...described, parameters: { ...parameters, properties } } };
}

export function fitTools({ can }: Context, tools: readonly Tool[]): Tool[] {
  return tools.map((tool) => ({
    ...tool,
    offered: can.takesSparseTools || tool.name === undefined ? wrapped(tool) : withEveryField(wrapped(tool)),
  }));
}

/** What the prompt must hold of a tool. */
export const textsOfTool = ({ name }: Tool): string[] => (name === undefined ? [] : [name]);
