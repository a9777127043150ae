// The tools that a request offers, in OpenAI's, Anthropic's, Cohere's or a template's own shape.
import { badRequest } from "../../runtime/chat/request.ts";
import { type Fields, fieldsOf, viewOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { mapFields } from "../schema/words.ts";

export interface Tool {
  /** Undefined for a tool that is no function, such as `{ type: "code_interpreter" }`. */
  name?: string;
  description?: string;
  /** The JSON Schema of its arguments. */
  parameters?: unknown;
  isStrict: boolean;
  path: Path;
  /** What a template is given for it: the caller's own object, unless that is in a dialect that no template reads. */
  offered: object;
  /** What the prompt must hold of it, once `adapt` has fitted it to a template. */
  texts?: string[];
}

/** A tool's name, description and parameters, whether or not it is wrapped. */
export function functionOf(tool: unknown): Fields {
  const fields = fieldsOf(tool);
  return fields.function ? fieldsOf(fields.function) : fields;
}

/** In Cohere's `parameter_definitions`, each parameter says whether it is required. */
function schemaOfDefinitions(definitions: unknown): Fields | undefined {
  if (!isDict(definitions)) return undefined;
  const properties = mapFields(definitions, (one) => fieldsOf({ ...viewOf(one), required: undefined }));
  const required = Object.entries(viewOf(definitions)).flatMap(([name, one]) => (viewOf(one).required ? [name] : []));
  return { type: "object", properties, required };
}

function readTool(given: object, path: Path): Tool {
  const outer = viewOf(given);
  const own = outer.function ? viewOf(outer.function) : outer;
  const { name, description, input_schema } = own;
  const parameters = own.parameters ?? input_schema ?? schemaOfDefinitions(own.parameter_definitions);
  const isStrict = (own.strict ?? outer.strict) === true;
  if (typeof name !== "string") return { isStrict, path, offered: given };
  const wrapped = (): object => {
    const { type, cache_control, input_schema: _, ...rest } = own;
    return { type: "function", function: { ...rest, ...(parameters != null && { parameters }) } };
  };
  const offered = input_schema != null || (path[0] === "functions" && !outer.function) ? wrapped() : given;
  return {
    name,
    description: typeof description === "string" ? description : undefined,
    parameters,
    isStrict,
    path,
    offered,
  };
}

/** `name` is the request's field: "tools", or OpenAI's older "functions". */
export function readTools(tools: unknown, name = "tools"): Tool[] {
  if (tools == null) return [];
  if (!Array.isArray(tools) || !tools.every(isDict)) return badRequest(`"${name}" must be a list of objects`);
  return tools.map((tool, index) => readTool(tool, [name, index]));
}
