// What a reply must be: which calls it may hold, and what its text must fit.
import { badRequest } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { type Fields, viewOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { Chat } from "../model/chat.ts";
import { type Choice, readToolChoice } from "../model/tool-choice.ts";
import type { Tool } from "../model/tools.ts";
import { ask } from "../probe/content.ts";
import { proberOf, readsVariable } from "../probe/prober.ts";
import { planChat } from "./plan.ts";
import { withKwargs } from "./thinking.ts";

/** All that the `openai` package's `tool_choice` may be. Only the service has custom tools, so the library refuses to force one. */
export type ToolChoice =
  | "none"
  | "auto"
  | "required"
  | { type: "function"; function: { name: string } }
  | { type: "custom"; custom: { name: string } }
  | { type: "allowed_tools"; allowed_tools: { mode: "auto" | "required"; tools: readonly object[] } };

export type ResponseFormat =
  | { type: "text" | "json_object" }
  | {
      type: "json_schema";
      json_schema: { name?: string; description?: string; schema?: object; strict?: boolean | null };
    };

export interface Constraints {
  /** Under "auto", the default, text is free until the model opens a call, which then fits one of the tools. */
  toolChoice?: ToolChoice;
  /** What the reply's text must be. Reasoning stays free before it. */
  responseFormat?: ResponseFormat;
  /** False allows one call at most. */
  parallelToolCalls?: boolean;
}

export interface Rules {
  calling: Choice["calling"];
  /** Those that may be called, or under "none" those that may not. */
  tools: Tool[];
  isParallel: boolean;
  /** Set if the text must be JSON. */
  json?: { schema: unknown; isStrict: boolean };
  /** The request's variables, with those by which the template tells the model of these rules. */
  variables: Fields;
}

export const TOOL_CHOICES = '"none", "auto", "required" or { type: "function", function: { name } }';
export const RESPONSE_FORMATS =
  '{ type: "text" }, { type: "json_object" } or { type: "json_schema", json_schema: { schema } }';

/** Undefined for a value in none of OpenAI's shapes. */
export function readFormat(given: unknown): Pick<Rules, "json"> | undefined {
  const { type, json_schema: named } = viewOf(given);
  if (type === "text") return {};
  if (type !== "json_object" && (type !== "json_schema" || !isDict(named))) return undefined;
  const { schema, strict } = viewOf(type === "json_schema" && named);
  if (schema != null && !isDict(schema)) return undefined;
  return { json: { schema: schema ?? { type: "object" }, isStrict: strict === true } };
}

const readFlag = (value: unknown): boolean | undefined => (typeof value === "boolean" ? value : undefined);

/** Anthropic's requests have a schema under `output_config`. */
function formatIn({ output_config: config }: Fields): unknown {
  const { type, ...named } = viewOf(viewOf(config).format);
  return type && { type, json_schema: named };
}

/** An option that is left out comes from the request's field. An error names the one that the caller gave. */
export function planRules(template: Template, chat: Pick<Chat, "tools" | "variables">, options: Constraints): Rules {
  const variables = { ...withKwargs(chat.variables) };
  const nameOf = (option: keyof Constraints, field: string): string => (options[option] == null ? field : option);

  function isRefused(field: string, value: unknown): boolean {
    const prober = proberOf(template, {}, false);
    const renders = (rest: Fields): unknown => prober.render([ask(prober)], rest);
    return renders({ [field]: value }) === undefined && renders({}) !== undefined;
  }

  function read<T>(
    [option, field]: [keyof Constraints, string],
    reader: (value: unknown) => T | undefined,
    expected: string,
    otherwise?: unknown,
  ): T | undefined {
    const value = options[option] ?? variables[field] ?? otherwise;
    if (value == null) return undefined;
    const [known, isRead] = [reader(value), readsVariable(template, field)];
    // A request's field may have a shape of the template's own, and is then left to it.
    if (known === undefined && isRead && options[option] == null) return undefined;
    if (known === undefined) badRequest(`${nameOf(option, field)} must be ${expected}`);
    // The rule is enforced all the same where the template fails on it.
    if (isRead && isRefused(field, value)) delete variables[field];
    else variables[field] = value;
    return known;
  }

  const isSerial = viewOf(options.toolChoice ?? variables.tool_choice).disable_parallel_tool_use === true;
  const choice = read(["toolChoice", "tool_choice"], readToolChoice, TOOL_CHOICES, variables.function_call);
  const format = read(["responseFormat", "response_format"], readFormat, RESPONSE_FORMATS, formatIn(variables));
  const isParallel = read(["parallelToolCalls", "parallel_tool_calls"], readFlag, "true or false") ?? !isSerial;

  const { calling = "auto", name, allowed } = choice ?? {};
  const shown = allowed && calling !== "none" ? planChat(template, { tools: chat.tools, variables }) : chat;
  const tools = shown.tools.filter((tool) => tool.name);
  if (calling !== "required") return { calling, tools, isParallel, json: format?.json, variables };
  const subject = nameOf("toolChoice", chat.variables.function_call ? "function_call" : "tool_choice");
  if (!tools.length) badRequest(`${subject} asks for a call, but the request has no tools`);
  if (!name) return { calling, tools, isParallel, variables };
  const chosen = tools.filter((tool) => tool.name === name);
  const names = tools.map((tool) => tool.name).join(", ");
  if (!chosen.length) badRequest(`${subject} names ${JSON.stringify(name)}, but the tools are ${names}`);
  return { calling, tools: chosen, isParallel: false, variables };
}
