import { type Request, type Template, TemplateError } from "../chat/index.ts";

/** A request is for `apply`, variables are for `render`. */
export type Input = { request: Request } | { variables: Record<string, unknown> };

/** `error` is Python's raised, failed or syntax; or the kind of our TemplateError; or crash, for any other throw. */
export type Outcome = { text: string } | { error: string; message?: string };

/** The clock of reference.py. */
const NOW = new Date(2025, 2, 7, 9, 5, 3);

export function failureOf(thrown: unknown): Outcome {
  if (thrown instanceof TemplateError) return { error: thrown.kind, message: thrown.message };
  return { error: "crash", message: String(thrown) };
}

export function outcomeOf(template: Template, input: Input): Outcome {
  try {
    const options = { now: NOW };
    return {
      text: "request" in input ? template.apply(input.request, options) : template.render(input.variables, options),
    };
  } catch (thrown) {
    return failureOf(thrown);
  }
}

export function agrees(expected: Outcome, actual: Outcome): boolean {
  if ("text" in expected) return "text" in actual && actual.text === expected.text;
  if ("text" in actual || actual.error === "crash") return false;
  return expected.error !== "raised" || (actual.error === "raised" && actual.message === expected.message);
}
