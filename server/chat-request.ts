// The fields of a body that reach the template.

import type { Request, Template } from "../chat/index.ts";
import { overriding } from "../chat/model/thinking.ts";
import { definitionOf } from "../runtime/chat/template.ts";
import { badField } from "./api-error.ts";
import { type Body, readFlag, readObject } from "./body.ts";
import { withoutCustomTools } from "./custom-tools.ts";
import { OPTION_FIELDS, refuseFunctions } from "./options.ts";

/** Any other field is a template variable, as in every request. */
const PROTOCOL_FIELDS = new Set([
  ...OPTION_FIELDS,
  ...["model", "stream", "stream_options", "n", "chat_template_kwargs"],
  ...["user", "metadata", "store", "service_tier", "prediction", "safety_identifier", "client_metadata"],
  ...["prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"],
  ...["add_special", "add_special_tokens", "parse_special", "with_pieces", "return_token_strs"],
]);

function checkVariables(variables: Body, prefix: string, template: Template): void {
  const { specialTokens = {} } = definitionOf(template);
  for (const name of Object.keys(variables)) {
    // Control tokens are never escaped in a variable with such a name.
    const isToken = name.endsWith("_token") || Object.hasOwn(specialTokens, name);
    if (isToken) badField(prefix + name, "can't be set by a request: special tokens are the server's", "forbidden");
    if (name === "chat_template" || name === "template")
      badField(prefix + name, "can't be set by a request: `model` chooses among the server's templates", "forbidden");
  }
}

/** `variables` are the server's, which hold where the request doesn't say otherwise. */
export function requestOf(body: Body, template: Template, variables?: Body): Request {
  refuseFunctions(body);
  const own = Object.fromEntries(
    Object.entries(withoutCustomTools(body)).filter(([name, value]) => value !== null && !PROTOCOL_FIELDS.has(name)),
  );
  const kwargs = readObject(body, "chat_template_kwargs");
  checkVariables(own, "", template);
  checkVariables(kwargs, "chat_template_kwargs.", template);
  for (const name of ["messages", "tools", "functions", "cache_salt", "chat_template_kwargs"]) {
    if (name in kwargs)
      badField(`chat_template_kwargs.${name}`, `is not allowed: use the request's own ${name}`, "forbidden");
  }
  const request: Body = overriding(variables, { ...own, ...kwargs });
  readFlag(request, "add_generation_prompt");
  if (typeof request.continue_final_message !== "string") readFlag(request, "continue_final_message");
  return request as Request;
}
