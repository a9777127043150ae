import { TemplateError } from "../runtime/errors.ts";

/** An error as a terminal should show it: what went wrong and where, with no stack. */
export function describeFailure(error: unknown): string {
  if (error instanceof TemplateError) return error.report;
  return error instanceof Error ? error.message : String(error);
}
