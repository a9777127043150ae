// A body of the Messages API, as the body of the chat that it stands for.
import { describePath } from "../../chat/model/chat.ts";
import { EFFORTS, THINKING_NAMES } from "../../chat/model/thinking.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { badField } from "../api-error.ts";
import { type Body, readObject, unboxed, withoutNulls } from "../body.ts";
import { OPTION_FIELDS } from "../options.ts";
import { type Amendments, readHistory } from "./history.ts";

/** The chat's fields that have another name here. */
export const MESSAGE_FIELDS: Record<string, string> = {
  stop: "stop_sequences",
  response_format: "output_config.format",
  max_completion_tokens: "max_tokens",
};

/**
 * These mean what they do in a chat. Anthropic's clients gain fields for its service with most releases, so any other
 * field is no template variable here. Those go in `chat_template_kwargs`.
 */
const SHARED_FIELDS = new Set([...OPTION_FIELDS, ...THINKING_NAMES, "chat_template_kwargs"]);

export interface Tools {
  offered: { type: "function"; function: Body }[];
  /** The caller's field for each of those. */
  fields: string[];
  /** The types of the tools that only Anthropic can run or describe, by name. */
  ignored: Map<unknown, string>;
}

function functionOf(tool: Body, field: string): Body {
  const { name, description, input_schema: parameters, input_examples: examples, strict } = tool;
  if (typeof name !== "string") badField(`${field}.name`, "must be a string");
  if (description != null && typeof description !== "string") badField(`${field}.description`, "must be a string");
  if (!isDict(parameters)) badField(`${field}.input_schema`, "must be a JSON Schema object");
  // Templates have no place for examples but the description.
  const shown = [examples ?? []].flat().map((example) => `Example input: ${stringifyJson(example, false)}`);
  const described = shown.length ? [description, ...shown].filter(Boolean).join("\n") : description;
  return withoutNulls({ name, description: described, parameters, strict });
}

function readTools({ tools: given }: Body, { addedTools, removedTools }: Amendments): Tools {
  if (given != null && !Array.isArray(given)) badField("tools", "must be a list");
  const listed = (given ?? []).map((tool, index) => ({ fields: fieldsOf(tool), path: ["tools", index] }));
  const tools: Tools = { offered: [], fields: [], ignored: new Map() };
  for (const { fields: tool, path } of [...listed, ...addedTools]) {
    const [field, type] = [describePath(path), tool.type ?? "custom"];
    if (typeof type !== "string" || type === "function")
      badField(`${field}.type`, 'must be "custom" or left out: a tool is { name, description, input_schema }');
    if (type !== "custom") tools.ignored.set(tool.name ?? field, type);
    else if (!removedTools.has(tool.name as string)) {
      tools.offered.push({ type: "function", function: functionOf(tool, field) });
      tools.fields.push(field);
    }
  }
  return tools;
}

function readToolChoice(body: Body, { ignored }: Tools): Body {
  if (body.tool_choice == null) return {};
  const { type, name, disable_parallel_tool_use: isSerial } = readObject(body, "tool_choice");
  if (isSerial != null && typeof isSerial !== "boolean")
    badField("tool_choice.disable_parallel_tool_use", "must be true or false");
  const parallel = isSerial ? { parallel_tool_calls: false } : {};
  if (type === "auto" || type === "none" || type === "any")
    return { tool_choice: type === "any" ? "required" : type, ...parallel };
  if (type !== "tool") badField("tool_choice.type", 'must be "auto", "any", "tool" or "none"');
  if (typeof name !== "string" || !name) badField("tool_choice.name", "must be the name of a tool");
  if (ignored.has(name))
    badField("tool_choice", `names ${JSON.stringify(name)}, which only Anthropic's service has`, "unsupported");
  return { tool_choice: { type: "function", function: { name } }, ...parallel };
}

/** "between_tools" is no template's word, so it leaves the choice to the template. */
function readThinking(body: Body): Body | undefined {
  const { type, budget_tokens: given } = readObject(body, "thinking");
  if (body.thinking == null || type === "between_tools") return undefined;
  if (type !== "enabled" && type !== "adaptive" && type !== "disabled")
    badField("thinking.type", 'must be "enabled", "adaptive" or "disabled"');
  const budget = unboxed(given);
  if (budget != null && !(Number.isSafeInteger(budget) && (budget as number) >= 0))
    badField("thinking.budget_tokens", "must be a whole number, 0 or more");
  return withoutNulls({ type, budget_tokens: budget });
}

function readEffort(effort: unknown): Body | undefined {
  if (effort == null) return undefined;
  return EFFORTS.includes(effort as string)
    ? { effort }
    : badField("output_config.effort", `must be one of ${EFFORTS.join(", ")}`);
}

/** Anthropic promises that the text fits, so the schema is strict. */
function readFormat(format: unknown, field: string): Body | undefined {
  if (format == null) return undefined;
  const { type, schema } = fieldsOf(format);
  if (type !== "json_schema" || !isDict(schema)) badField(field, 'must be { type: "json_schema", schema }');
  return { type, json_schema: { schema, strict: true } };
}

export function chatBodyOf(body: Body): { chat: Body; tools: Tools } {
  const history = readHistory(body);
  const tools = readTools(body, history);
  const { effort, format } = readObject(body, "output_config");
  const chat = withoutNulls({
    ...Object.fromEntries(Object.entries(body).filter(([field]) => SHARED_FIELDS.has(field))),
    messages: history.messages,
    tools: tools.offered.length ? tools.offered : undefined,
    ...readToolChoice(body, tools),
    thinking: readThinking(body),
    output_config: readEffort(history.effort ?? effort),
    ...withoutNulls({
      stop: body.stop_sequences,
      response_format: readFormat(format, "output_config.format") ?? readFormat(body.output_format, "output_format"),
    }),
  });
  return { chat, tools };
}
