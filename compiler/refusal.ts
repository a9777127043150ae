import { type ErrorKind, isEngineLimit, type SourceFile, TemplateError } from "../runtime/errors.ts";
import type { Limits } from "../runtime/limits.ts";

/** What a compiler stage throws. It knows the offset but not the file; `located` adds that. */
class Refusal {
  constructor(
    readonly reason: string,
    readonly at: number,
    readonly kind: ErrorKind,
  ) {}
}

export function refuse(reason: string, at: number, kind: ErrorKind = "syntax"): never {
  throw new Refusal(reason, at, kind);
}

export function checkLimit(limits: Limits, limit: keyof Limits, amount: number, at: number): void {
  if (amount > limits[limit]) refuse(`Over the limit of ${limits[limit]} set by limits.${limit}`, at, "limit");
}

/** Runs compiler stages on one source, and turns their refusals into TemplateErrors. */
export function located<T>(where: SourceFile, stages: () => T): T {
  try {
    return stages();
  } catch (thrown) {
    if (thrown instanceof Refusal) throw new TemplateError(thrown.kind, thrown.reason, where, thrown.at);
    if (isEngineLimit(thrown)) throw new TemplateError("limit", "The template nests too deeply", where);
    throw thrown;
  }
}
