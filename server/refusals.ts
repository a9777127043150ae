import { basename } from "node:path";
import { BadOption } from "../inference/model/plan.ts";
import { TemplateError } from "../runtime/errors.ts";
import { ModelError } from "../workers/model-error.ts";
import { ApiError, BadField } from "./api-error.ts";
import { MESSAGE_FIELDS } from "./messages/request.ts";
import { fieldOf } from "./options.ts";
import type { JobRoute } from "./protocol.ts";
import { RESPONSE_FIELDS } from "./responses/request.ts";

/** The fields that a route knows by another name than a chat's. */
const RENAMED: Partial<Record<JobRoute, Record<string, string>>> = {
  "/v1/responses": RESPONSE_FIELDS,
  "/v1/messages": MESSAGE_FIELDS,
  "/v1/messages/count_tokens": MESSAGE_FIELDS,
  "/v1/completions": { messages: "prompt" },
};

const FIELD = /^(?:(?:messages|input|tools)\[|(?:input|instructions|tool_choice)$)/;

/** Undefined for an error that is not the client's doing. */
export function refusalOf(error: unknown, route: JobRoute): ApiError | undefined {
  const named = (field: string): string => RENAMED[route]?.[field] ?? field;
  if (error instanceof BadField && error.code === "invalid_value")
    return new BadField(named(error.field), error.reason);
  if (error instanceof ApiError) return error;
  if (error instanceof TemplateError) {
    const { file = "", message, kind } = error;
    // The library starts with the field at fault, or with an option's own name, in camel case.
    const [subject] = message.split(" ", 1);
    const reason = message.slice(subject.length + 1);
    const field = kind === "request" && (FIELD.test(subject) ? subject : /[A-Z]/.test(subject) && fieldOf(subject));
    if (field)
      return new BadField(named(field), reason, reason.startsWith("is not supported") ? "unsupported" : undefined);
    // Where the server keeps its files is no business of a client's.
    const shown = message.startsWith(file) ? basename(file) + message.slice(file.length) : message;
    return new ApiError(400, shown, { code: `template_${kind}` });
  }
  if (error instanceof ModelError && error.code === "context-length")
    return new ApiError(400, error.message, { param: named("messages"), code: "context_length_exceeded" });
  return error instanceof BadOption
    ? new BadField(named(fieldOf(error.option) ?? error.option), error.reason)
    : undefined;
}
