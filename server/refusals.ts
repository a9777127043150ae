import { basename } from "node:path";
import { EndpointError } from "../inference/endpoint/endpoint-error.ts";
import { BadOption } from "../inference/model/plan.ts";
import { TemplateError } from "../runtime/errors.ts";
import { ModelError } from "../workers/model-error.ts";
import { ApiError, BadField, serverFailed } from "./api-error.ts";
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

/** The endpoint's address is no business of a client's, and nor is what it says of our key. */
function passedOn({ predicate, facts: { status = 0, retryAfter, isDown } }: EndpointError): ApiError {
  const message = `The model's server ${predicate}`;
  if ([400, 413, 422].includes(status)) return new ApiError(400, message, { code: "endpoint_refused" });
  if (status === 429) return new ApiError(429, message, { code: "endpoint_busy", retryAfter });
  if (isDown || [502, 503, 504].includes(status))
    return new ApiError(503, "The model's server is down. Try again shortly.", { code: "endpoint_down", retryAfter });
  if (!status) return new ApiError(502, message, { code: "endpoint_failed" });
  return new ApiError(502, `The model's server answered ${status}`, { code: `endpoint_${status}` });
}

/** What the client is told of an error that only the log may show. */
export function failureOf(error: unknown): ApiError {
  if (!(error instanceof ModelError) || error.code !== "crashed") return serverFailed();
  return new ApiError(503, "The model's process has stopped. Try again shortly.", { code: "engine_down" });
}

/** Undefined for an error that is the server's own. An endpoint's may quote the prompt, so it stays out of the log. */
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
  if (error instanceof ModelError && error.code === "context-length") {
    const message = error instanceof EndpointError ? `The model's server ${error.predicate}` : error.message;
    return new ApiError(400, message, { param: named("messages"), code: "context_length_exceeded" });
  }
  if (error instanceof EndpointError) return passedOn(error);
  // Once a model has loaded, only a request's grammar can be more than it supports.
  if (error instanceof ModelError && error.code === "unsupported")
    return new ApiError(400, error.message, { code: "unsupported" });
  return error instanceof BadOption
    ? new BadField(named(fieldOf(error.option) ?? error.option), error.reason)
    : undefined;
}
