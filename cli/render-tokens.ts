// `chatc render --tokenize` and `--explain`.
import { explain } from "../authoring/explain.ts";
import { findTokenizer } from "../inference/tokenizer/find.ts";
import type { Request } from "../runtime/chat/request.ts";
import type { Template } from "../runtime/chat/template.ts";
import { wantsColour } from "./colour.ts";
import { layOutExplanation } from "./explain.ts";
import type { RenderFlags } from "./render.ts";

export async function renderTokens(
  source: string,
  template: Template,
  request: Request,
  flags: RenderFlags,
): Promise<string> {
  const { specialTokens, revision, mask, controlTokens, maxLength, now, autoTokenizer } = flags;
  const tokenizer = await findTokenizer(source, {
    tokenizer: flags.tokenizer,
    template,
    specialTokens,
    revision,
    autoTokenizer,
  });
  if (flags.explain) return layOutExplanation(explain(template, request, { tokenizer, mask, now }), wantsColour());
  if (!tokenizer) throw new Error(`${source} comes with no tokenizer.json. Name a model with --tokenizer.`);
  const encoding = tokenizer.encode(request, { mask, controlTokens, maxLength, now });
  return `${JSON.stringify(mask ? encoding : encoding.ids)}\n`;
}
