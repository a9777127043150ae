// What a request's settings mean for its prompt. Every chat passes through here on its way to a template.
import { badRequest } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { viewOf } from "../../runtime/values/fields.ts";
import type { Chat } from "../model/chat.ts";
import { readToolChoice } from "../model/tool-choice.ts";
import { readsVariable } from "../probe/prober.ts";
import { planVariables } from "./thinking.ts";

/** The chat with only the tools that the model is to see, and its settings in the template's words. */
export function planChat(template: Template, chat: Pick<Chat, "tools" | "variables">): typeof chat {
  const variables = { ...planVariables(template, chat.variables) };
  let { tools } = chat;
  // Some templates take any format for a schema to follow, and plain text is what they ask for without one.
  if (viewOf(variables.response_format).type === "text") delete variables.response_format;
  const { calling, name, allowed } = readToolChoice(variables.tool_choice ?? variables.function_call) ?? {};
  if (!calling) return { tools, variables };
  for (const wanted of allowed ?? []) {
    if (!tools.some((tool) => tool.name === wanted))
      badRequest(`tool_choice allows ${JSON.stringify(wanted)}, which is not among tools`);
  }
  if (allowed) tools = tools.filter((tool) => allowed.includes(tool.name));
  // A template that reads the choice tells the model itself not to call.
  if (calling === "none" && !readsVariable(template, "tool_choice")) tools = [];
  variables.tool_choice = name ? { type: "function", function: { name } } : calling;
  return { tools, variables };
}
