// A body of the Responses API, as the body of the chat that it stands for.

import { readInput, STATELESS } from "../../chat/model/responses.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { badField } from "../api-error.ts";
import { type Body, readObject, refuseUnsupported, type Unsupported, withoutNulls } from "../body.ts";
import type { Tools } from "./tools.ts";

const UNSUPPORTED: Record<string, Unsupported> = {
  previous_response_id: { reason: STATELESS },
  conversation: { reason: STATELESS },
  prompt: { reason: "chatc stores no prompts, so send instructions and input" },
  background: { neutral: [false], reason: "chatc stores nothing, so wait for the response or stream it" },
  context_management: { neutral: [[]], reason: "shorten the input yourself" },
  n: { neutral: [1], reason: "use /v1/chat/completions" },
  messages: { reason: "use input" },
  response_format: { reason: "use text.format" },
};

/** None of these is a template variable. */
const OWN_FIELDS = new Set([
  ...Object.keys(UNSUPPORTED),
  ...["input", "instructions", "tools", "tool_choice", "text", "include", "reasoning"],
  ...["max_output_tokens", "max_tool_calls", "truncation"],
  // Codex sends these for OpenAI's own accounts.
  ...["access_programs", "request_country"],
]);

/** The chat's fields that have another name here. */
export const RESPONSE_FIELDS: Record<string, string> = {
  messages: "input",
  response_format: "text.format",
  max_completion_tokens: "max_output_tokens",
};

function chatFormat(given: unknown): unknown {
  const { type, ...named } = fieldsOf(given);
  if (given == null || type === "text" || type === "json_object") return given;
  if (type === "json_schema" && isDict(named.schema)) return { type, json_schema: named };
  return badField(
    "text.format",
    'must be { type: "text" }, { type: "json_object" } or { type: "json_schema", schema }',
  );
}

/** Codex asks for a summary even with no effort. A template that reads `reasoning` would take that for "think". */
function chatReasoning({ summary, generate_summary, context, mode, ...given }: Body): Body | undefined {
  const settings = withoutNulls(given);
  return Object.keys(settings).length ? settings : undefined;
}

export const isIncluded = ({ include }: Body, name: string): boolean => [include].flat().includes(name);

/**
 * A field that the two APIs don't tell apart stays as it is, so options and template variables work as in a chat.
 * The request's tools are added to `tools`.
 */
export function chatBodyOf(body: Body, tools: Tools): Body {
  refuseUnsupported(body, UNSUPPORTED);
  const same = Object.fromEntries(Object.entries(body).filter(([field]) => !OWN_FIELDS.has(field)));
  tools.add(body.tools ?? [], ["tools"]);
  const { messages, reasoning } = readInput(body.instructions, body.input, tools);
  const { functions } = tools;
  const { format, verbosity } = readObject(body, "text");
  const renamed = withoutNulls({
    messages,
    tools: functions.length ? functions : undefined,
    tool_choice: tools.chatChoice(body.tool_choice),
    reasoning: chatReasoning({ ...readObject(body, "reasoning"), ...reasoning }),
    response_format: chatFormat(format),
    max_completion_tokens: body.max_output_tokens,
    logprobs: isIncluded(body, "message.output_text.logprobs") || undefined,
    verbosity,
  });
  return { ...same, ...renamed };
}
