// An author's own chats, put through the template.
import { adaptChat } from "../../../chat/adapt/adapt.ts";
import { readChat } from "../../../chat/model/read.ts";
import { attempt } from "../../../runtime/attempt.ts";
import type { Request } from "../../../runtime/chat/request.ts";
import type { Definition, Template } from "../../../runtime/chat/template.ts";
import { TemplateError } from "../../../runtime/errors.ts";
import { Coverage } from "../coverage.ts";
import { type Diagnostic, offsetOf, reasonIn } from "../finding.ts";
import type { Outline } from "../outline.ts";
import { shrink } from "../shrink.ts";

const MOST_CAUSES = 20;

type Fault = Omit<Diagnostic, "request">;

export class RequestTrial {
  readonly #coverage: Coverage;
  readonly #faults = new Map<string, Diagnostic & { first: number; count: number }>();

  constructor(
    definition: Definition,
    private readonly template: Template,
    private readonly outline: Outline,
  ) {
    this.#coverage = new Coverage(definition, outline);
  }

  /** `number` counts from 1. */
  add(request: Request, number: number): void {
    const [fault, rendered] = this.#try(request);
    this.#coverage.add(rendered);
    if (!fault) return;
    const causeOf = (one: Fault | undefined): string => `${one?.at} ${one?.message.replace(/\[\d+\]/g, "")}`;
    const known = this.#faults.get(causeOf(fault));
    if (known) known.count++;
    else if (this.#faults.size < MOST_CAUSES) {
      const least = shrink(request, (other) => causeOf(this.#try(other)[0]) === causeOf(fault));
      this.#faults.set(causeOf(fault), { ...fault, request: least, first: number, count: 1 });
    }
  }

  diagnostics(): Diagnostic[] {
    const faults = [...this.#faults.values()].map(({ first, count, message, ...fault }) => ({
      ...fault,
      message: `Request ${first}${count > 1 ? ` (and ${count - 1} more)` : ""} ${message}`,
    }));
    return [...faults, ...this.#coverage.diagnostics()];
  }

  /** What is wrong with a request, if anything, and the form of it that the template takes. */
  #try(request: Request): [Fault | undefined, Request] {
    const direct = attempt(() => this.template.apply(request));
    const adapted = attempt(() => adaptChat(this.template, readChat(request)));
    const isRefused = adapted instanceof TemplateError;
    const rendered = isRefused ? request : adapted.request;
    if (direct instanceof TemplateError) {
      const message = `fails${isRefused ? "" : " unless it is adapted"}: ${reasonIn(direct)}`;
      const at = offsetOf(direct, this.outline.source);
      return [{ at, severity: isRefused ? "error" : "warning", rule: "request", message }, rendered];
    }
    if (!isRefused) return [undefined, rendered];
    return [
      { at: 0, severity: "warning", rule: "request", message: `loses a part: ${reasonIn(adapted).split(". ")[0]}` },
      rendered,
    ];
  }
}
