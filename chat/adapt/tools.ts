import { badRequest, type Message, type Request } from "../../runtime/chat/request.ts";
import { dictPairs, makeDict } from "../../runtime/values/dict.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { fieldsOf, type Prober, viewOf } from "../probe/prober.ts";
import { functionOf, takesSparseTools, toolCarrier } from "../probe/tools.ts";

export const EMULATE = ". To write tools, calls and results as text, set emulateTools (--emulate-tools)";

export const isFunction = (tool: object): boolean => typeof viewOf(viewOf(tool).function || tool).name === "string";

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

/** The request's tools, each wrapped as OpenAI's are. */
export function toolsIn(tools: unknown): object[] {
  if (tools == null) return [];
  if (!Array.isArray(tools) || !tools.every(isDict)) return badRequest('"tools" must be a list of objects');
  return tools.map((tool) =>
    !viewOf(tool).function && isFunction(tool) ? { type: "function", function: tool } : tool,
  );
}

/** The messages and the tools, in the place and shape where the template looks for them. */
export function offerTools(prober: Prober, tools: object[], messages: Message[], emulateTools: boolean): Request {
  // Some templates announce tools whenever there is a list, even an empty one.
  const carrier = tools.length ? prober.learn(toolCarrier) : undefined;
  if (!carrier) {
    if (tools.length && !emulateTools)
      badRequest(`The template ignores tools, so the model would never see them${EMULATE}`);
    return { messages };
  }
  const adapted = prober.learn(takesSparseTools)
    ? tools
    : tools.map((tool) => (isFunction(tool) ? withEveryField(tool) : tool));
  return carrier(prober, adapted, messages);
}
