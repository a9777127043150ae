import { functionOf } from "../chat/model/tools.ts";
import { fieldsOf } from "../runtime/values/fields.ts";
import { badField } from "./api-error.ts";
import type { Body } from "./body.ts";

/** Takes the tools that `tool_choice` rules out from the body, so that the model doesn't see them. */
export function withAllowedTools(body: Body): Body {
  if (body.tool_choice === "none") return { ...body, tools: [] };
  const choice = fieldsOf(body.tool_choice);
  if (choice.type !== "allowed_tools") return body;
  // The chat API nests what the Responses API has at the top.
  const { mode, tools } = fieldsOf(choice.allowed_tools ?? body.tool_choice);
  if ((mode !== "auto" && mode !== "required") || !Array.isArray(tools))
    badField("tool_choice", 'of the type allowed_tools needs a list of tools, and the mode "auto" or "required"');
  const offered = new Map([body.tools ?? []].flat().map((tool) => [functionOf(tool).name, tool]));
  const allowed = [...new Set(tools.map((tool) => functionOf(tool).name))].map(
    (name) => offered.get(name) ?? badField("tool_choice", `allows ${JSON.stringify(name)}, which is not among tools`),
  );
  return { ...body, tools: allowed, tool_choice: mode };
}
