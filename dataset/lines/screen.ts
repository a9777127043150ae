// Keeps the control tokens in a row's data from passing for the template's own.
import { type Trace, traceMessages } from "../../chat/trace/trace.ts";
import type { PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import type { ForgerFinder } from "../../inference/tokenizer/guard.ts";
import { refuseForgery } from "../../inference/tokenizer/refuse-forgery.ts";
import type { Request } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { controlModeOf, type RowOptions } from "../options.ts";

export interface Screened {
  text: string;
  /** Tells which of the text's tokens are to be escaped. */
  findForger?: ForgerFinder;
  /** A trace of that same text, with at least the spans of the messages' values. */
  trace(): Trace;
}

/** Takes a request with the text that `apply` gives for it, and any trace that is at hand. Throws for one that is refused. */
export type Screen = (request: Request, text: string, known?: Trace) => Screened;

const REMEDIES = {
  text: "Add --tokenize to escape it, or --control-tokens parse to allow it",
  ids: "With --control-tokens escape it is text, and with --control-tokens parse it is allowed",
};

/** Only ids can tell a token from its spelling, so text is refused where ids are escaped. */
export function screenOf(model: PromptTokenizer | Template, options: RowOptions): Screen {
  const { tokenize, now } = options;
  const mode = controlModeOf(options);
  const template = "guard" in model ? model.template : model;
  const guard = tokenize && mode !== "parse" && "guard" in model ? model.guard : undefined;
  return (request, text, known) => {
    if (mode === "reject" || (mode === "escape" && !guard))
      refuseForgery(model, request, guard ? REMEDIES.ids : REMEDIES.text);
    const guarded = guard?.render(request, { now }, known ?? text);
    let traced: Trace | undefined;
    const trace = (): Trace => (traced ??= guarded?.trace() ?? known ?? traceMessages(template, request, { now }));
    return { text: guarded?.text ?? text, findForger: guarded?.findForger, trace };
  };
}
