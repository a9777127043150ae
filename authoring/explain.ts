import { trace } from "../chat/trace/trace.ts";
import type { Range, Span } from "../chat/trace/tracer.ts";
import { trainedRanges } from "../chat/trace/trained.ts";
import type { Guard } from "../inference/tokenizer/added-tokens.ts";
import type { PromptTokenizer } from "../inference/tokenizer/chat-tokenizer.ts";
import type { PromptGuard } from "../inference/tokenizer/guard.ts";
import { attempt } from "../runtime/attempt.ts";
import type { Request } from "../runtime/chat/request.ts";
import type { RenderOptions, Template } from "../runtime/chat/template.ts";
import { TemplateError } from "../runtime/errors.ts";
import { likelyGuard } from "./likely-tokens.ts";
import { withScalarSpans } from "./scalar-spans.ts";

export interface Explanation {
  text: string;
  /** The parts that came from the request, be they strings, numbers, booleans or nulls. */
  spans: Span[];
  /** Wherever the text spells one. */
  controlTokens: Range[];
  /** Those of them that were typed by someone who may not write them, and that `encode` keeps as plain text. */
  typedTokens: Range[];
  /** Under `mask`, what the model would be trained on. */
  trained?: Range[];
}

export interface ExplainOptions extends RenderOptions {
  /** Without one, control tokens are guessed from the template. */
  tokenizer?: PromptTokenizer;
  mask?: boolean;
}

const likelyGuards = new WeakMap<Template, PromptGuard | TemplateError>();

/** None for a template that runs away on a probe, though it may render the request at hand. */
function guardFor(template: Template): PromptGuard | undefined {
  const guard = likelyGuards.get(template) ?? attempt(() => likelyGuard(template));
  likelyGuards.set(template, guard);
  return guard instanceof TemplateError ? undefined : guard;
}

/** A request's prompt, with where each part came from and where its control tokens are. */
export function explain(given: Template, request: Request, options: ExplainOptions): Explanation {
  const { tokenizer, mask, now = new Date() } = options;
  // The tokenizer's copy of the template has its model's special tokens.
  const template = tokenizer?.template ?? given;
  const traced = trace(template, request, { now });
  const { text } = traced;
  const guard = tokenizer?.guard ?? guardFor(template);
  const findForger = guard?.forgerFinder(request, traced);
  const [controlTokens, typedTokens]: Range[][] = [[], []];
  const note: Guard = (start, end, token) => {
    controlTokens.push([start, end]);
    if (findForger?.(start, end, token)) typedTokens.push([start, end]);
    return true;
  };
  if (tokenizer) tokenizer.encoder.layOut(text, note);
  else guard?.finder.split(text, note);
  // An encoder finds the tokens that its normalizer or its merges make after the others.
  for (const ranges of [controlTokens, typedTokens]) ranges.sort((a, b) => a[0] - b[0]);
  const spans = withScalarSpans(template, request, traced, { now });
  return { text, spans, controlTokens, typedTokens, trained: mask ? trainedRanges(request, traced) : undefined };
}
