// Reads what a caller asks of a reply, and refuses what makes no sense.
import { badRequest, type Request } from "../../../runtime/chat/request.ts";
import { fieldsOf } from "../../../runtime/values/fields.ts";
import { isDict } from "../../../runtime/values/kinds.ts";
import { functionOf } from "../../model/tools.ts";
import { type ResolvedSchema, SchemaDocument } from "../../schema/document.ts";
import type { Constraints } from "../constraints.ts";
import type { Tool } from "./calls.ts";

export interface Asked {
  calling: "none" | "auto" | "required";
  /** Those that may be called, or under "none" those that may not. */
  tools: Tool[];
  isParallel: boolean;
  json?: ResolvedSchema;
}

const OBJECT = { type: "object" };
const NO_ARGUMENTS = { properties: {} };

function toolsOf(given: unknown): Tool[] {
  const tools = (Array.isArray(given) ? given : []).flatMap((tool): [string, Tool][] => {
    const { name, parameters, input_schema, strict } = functionOf(tool);
    if (typeof name !== "string" || !name) return [];
    const schema = parameters ?? input_schema;
    const isStrict = (strict ?? fieldsOf(tool).strict) === true;
    const source = Object.keys(fieldsOf(schema)).length ? schema : NO_ARGUMENTS;
    return [
      [name, { name, parameters: new SchemaDocument(source, `the tool ${JSON.stringify(name)}`, isStrict).root }],
    ];
  });
  return [...new Map(tools).values()];
}

function jsonOf(format: unknown): ResolvedSchema | undefined {
  const { type, json_schema } = fieldsOf(format);
  if (format == null || type === "text") return undefined;
  if (type !== "json_object" && (type !== "json_schema" || !isDict(json_schema)))
    badRequest(
      'responseFormat must be { type: "text" }, { type: "json_object" } or { type: "json_schema", json_schema: { schema } }',
    );
  const { schema, strict } = fieldsOf(type === "json_schema" && json_schema);
  if (schema != null && !isDict(schema)) badRequest("responseFormat.json_schema.schema must be an object");
  return new SchemaDocument(schema ?? OBJECT, "responseFormat", strict === true).root;
}

/** An option that is left out comes from the request's field of OpenAI's name. */
export function askedOf(request: Request, constraints: Constraints): Asked {
  const fields = fieldsOf(request);
  const tools = toolsOf(fields.tools);
  const choice = constraints.toolChoice ?? fields.tool_choice ?? "auto";
  const json = jsonOf(constraints.responseFormat ?? fields.response_format);
  const isParallel = (constraints.parallelToolCalls ?? fields.parallel_tool_calls) !== false;
  if (choice === "none" || choice === "auto") return { calling: choice, tools, isParallel, json };
  const { name } = functionOf(choice);
  if (choice !== "required" && typeof name !== "string")
    badRequest('toolChoice must be "none", "auto", "required" or { type: "function", function: { name } }');
  if (!tools.length) badRequest("toolChoice asks for a call, but the request has no tools");
  if (choice === "required") return { calling: choice, tools, isParallel };
  const chosen = tools.filter((tool) => tool.name === name);
  if (!chosen.length)
    badRequest(
      `toolChoice names ${JSON.stringify(name)}, but the tools are ${tools.map((tool) => tool.name).join(", ")}`,
    );
  return { calling: "required", tools: chosen, isParallel: false };
}
