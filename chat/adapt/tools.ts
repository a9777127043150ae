import { badRequest, type Message, type Request } from "../../runtime/chat/request.ts";
import { dictPairs, makeDict } from "../../runtime/values/dict.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { fieldsOf, type Prober } from "../probe/prober.ts";
import { functionOf, takesSparseTools, toolCarrier } from "../probe/tools.ts";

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

/** The messages and the tools, in the place and shape where the template looks for them. */
export function offerTools(prober: Prober, tools: unknown, messages: Message[]): Request {
  // Some templates announce tools whenever there is a list, even an empty one.
  if (tools == null || (Array.isArray(tools) && !tools.length)) return { messages };
  if (!Array.isArray(tools) || !tools.every(isDict)) return badRequest('"tools" must be a list of objects');
  const carrier =
    prober.learn(toolCarrier) ?? badRequest("The template ignores tools, so the model would never see them");
  const adapted = tools.map((tool): object => {
    if (typeof functionOf(tool).name !== "string") return tool;
    const wrapped = fieldsOf(tool).function ? tool : { type: "function", function: tool };
    return prober.learn(takesSparseTools) ? wrapped : withEveryField(wrapped);
  });
  return carrier(prober, adapted, messages);
}
