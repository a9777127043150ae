// A body of the Responses API, as the body of the chat that it stands for.

import { messagesOfInput, STATELESS } from "../../chat/model/responses.ts";
import { fieldsOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { badField } from "../api-error.ts";
import { type Body, readObject, refuseUnsupported, type Unsupported, withoutNulls } from "../body.ts";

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
  ...["input", "instructions", "tools", "text", "include"],
  ...["max_output_tokens", "max_tool_calls", "truncation"],
]);

/** The chat's fields that have another name here. */
export const RESPONSE_FIELDS: Record<string, string> = {
  messages: "input",
  response_format: "text.format",
  max_completion_tokens: "max_output_tokens",
};

function chatTool(given: unknown, index: number): object {
  const { type, name, description, parameters, strict } = fieldsOf(given);
  if (type !== "function") {
    const reason = "chatc runs no tool itself, and calls only functions. Offer it as a function.";
    badField(
      `tools[${index}]`,
      `has the type ${JSON.stringify(type)}, which is not supported: ${reason}`,
      "unsupported",
    );
  }
  if (typeof name !== "string") badField(`tools[${index}].name`, "must be a string");
  return { type, function: withoutNulls({ name, description, parameters, strict }) };
}

function chatFormat(given: unknown): unknown {
  const { type, ...named } = fieldsOf(given);
  if (given == null || type === "text" || type === "json_object") return given;
  if (type === "json_schema" && isDict(named.schema)) return { type, json_schema: named };
  return badField(
    "text.format",
    'must be { type: "text" }, { type: "json_object" } or { type: "json_schema", schema }',
  );
}

/** A field that the two APIs don't tell apart stays as it is, so options and template variables work as in a chat. */
export function chatBodyOf(body: Body): Body {
  refuseUnsupported(body, UNSUPPORTED);
  const { input, instructions, tools, max_output_tokens, include } = body;
  const same = Object.fromEntries(Object.entries(body).filter(([field]) => !OWN_FIELDS.has(field)));
  if (tools != null && !Array.isArray(tools)) badField("tools", "must be a list");
  readObject(body, "reasoning");
  const { format, verbosity } = readObject(body, "text");
  const renamed = withoutNulls({
    messages: messagesOfInput(instructions, input),
    tools: tools?.length ? tools.map(chatTool) : undefined,
    response_format: chatFormat(format),
    max_completion_tokens: max_output_tokens,
    logprobs: [include].flat().includes("message.output_text.logprobs") || undefined,
    verbosity,
  });
  return { ...same, ...renamed };
}
