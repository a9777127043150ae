// Reads which tools a request lets the model call, in OpenAI's, the Responses API's and Anthropic's shapes.
import { viewOf } from "../../runtime/values/fields.ts";
import { functionOf } from "./tools.ts";

export interface Choice {
  calling: "none" | "auto" | "required";
  /** The one tool that must be called. */
  name?: string;
  /** The only tools that the model is offered. */
  allowed?: unknown[];
}

/** Undefined for a value in none of these shapes. */
export function readToolChoice(given: unknown): Choice | undefined {
  const fields = viewOf(given);
  const { mode = fields.type ?? given, tools } = viewOf(fields.allowed_tools ?? given);
  const calling = mode === "any" ? "required" : mode;
  if (calling !== "none" && calling !== "auto" && calling !== "required") {
    const { name } = functionOf(given);
    const isFunction = [undefined, "function", "tool"].includes(fields.type as string);
    return isFunction && typeof name === "string" && name ? { calling: "required", name } : undefined;
  }
  if (fields.type !== "allowed_tools") return { calling };
  return Array.isArray(tools) ? { calling, allowed: tools.map((tool) => functionOf(tool).name) } : undefined;
}
