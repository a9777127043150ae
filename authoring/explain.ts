import { markersIn } from "../chat/probe/markers.ts";
import { trace } from "../chat/trace/trace.ts";
import type { Range, Span } from "../chat/trace/tracer.ts";
import { trainedRanges } from "../chat/trace/trained.ts";
import type { PromptTokenizer } from "../inference/tokenizer/chat-tokenizer.ts";
import type { Request } from "../runtime/chat/request.ts";
import type { RenderOptions, Template } from "../runtime/chat/template.ts";

export interface Explanation {
  text: string;
  /** The parts that came from the request. */
  spans: Span[];
  controlTokens: Range[];
  /** Under `mask`, what the model would be trained on. */
  trained?: Range[];
}

export interface ExplainOptions extends RenderOptions {
  /** Without one, control tokens are guessed from their look. */
  tokenizer?: PromptTokenizer;
  mask?: boolean;
}

function markerRanges(text: string): Range[] {
  let end = 0;
  return markersIn(text).map((marker) => {
    end = text.indexOf(marker, end) + marker.length;
    return [end - marker.length, end];
  });
}

function controlTokenRanges(text: string, { encoder }: PromptTokenizer): Range[] {
  const ranges: Range[] = [];
  encoder.layOut(text, (start, end) => {
    ranges.push([start, end]);
    return true;
  });
  return ranges;
}

/** A request's prompt, with where each part came from and where its control tokens are. */
export function explain(template: Template, request: Request, { tokenizer, mask, now }: ExplainOptions): Explanation {
  // The tokenizer's copy of the template has its model's special tokens.
  const traced = trace(tokenizer?.template ?? template, request, { now });
  const { text, spans } = traced;
  const controlTokens = tokenizer ? controlTokenRanges(text, tokenizer) : markerRanges(text);
  return { text, spans, controlTokens, trained: mask ? trainedRanges(request, traced) : undefined };
}
