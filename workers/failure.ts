import { TemplateError } from "../runtime/errors.ts";
import { ModelError, type ModelErrorCode } from "./model-error.ts";

/** An error on its way to another thread or process. Sent as it is, it would lose its class and its code. */
export interface Failure {
  failure: string;
  code?: ModelErrorCode;
  /** It is the caller's fault, such as a damaged image. */
  isOfRequest?: true;
  stack?: string;
  cause?: Failure;
}

export function failureOf(error: unknown): Failure {
  if (!(error instanceof Error)) return { failure: String(error) };
  const code = error instanceof ModelError ? error.code : undefined;
  return {
    failure: error.message.trim(),
    code,
    ...(error instanceof TemplateError && error.kind === "request" && { isOfRequest: true }),
    stack: error.stack,
    cause: error.cause ? failureOf(error.cause) : undefined,
  };
}

export function errorOf({ failure, code, isOfRequest, stack, cause }: Failure): Error {
  if (isOfRequest) return new TemplateError("request", failure);
  const options = cause && { cause: errorOf(cause) };
  return Object.assign(code ? new ModelError(code, failure, options) : new Error(failure, options), stack && { stack });
}
