import { TemplateError } from "./errors.ts";

/** The result of `work`, or the TemplateError that it throws. */
export function attempt<T>(work: () => T): T | TemplateError {
  try {
    return work();
  } catch (error) {
    if (error instanceof TemplateError) return error;
    throw error;
  }
}

/** A rendering, or why the template refuses it. A runaway is thrown, since trying on would only take long. */
export function renderingOrRefusal<T>(render: () => T): T | TemplateError {
  const outcome = attempt(render);
  if (outcome instanceof TemplateError && outcome.kind === "limit") throw outcome;
  return outcome;
}

export function unlessRefused<T>(render: () => T): T | undefined {
  const outcome = renderingOrRefusal(render);
  return outcome instanceof TemplateError ? undefined : outcome;
}
