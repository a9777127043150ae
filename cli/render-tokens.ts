// `chatc render --tokenize` and `--explain`.

import { stat } from "node:fs/promises";
import { markersIn } from "../chat/markers.ts";
import { trace } from "../chat/trace/trace.ts";
import type { Range } from "../chat/trace/tracer.ts";
import type { PromptTokenizer } from "../inference/tokenizer/chat-tokenizer.ts";
import { openTokenizer } from "../inference/tokenizer/tokenizer.ts";
import type { Request } from "../runtime/chat/request.ts";
import type { Template } from "../runtime/chat/template.ts";
import { hasFile } from "../sources/files.ts";
import { openTokenizerFiles } from "../sources/open.ts";
import { explain } from "./explain.ts";
import type { RenderFlags } from "./render.ts";

/** The tokenizer that the flags name, else the source's own. Undefined if the source comes without one. */
async function findTokenizer(
  source: string,
  template: Template,
  flags: RenderFlags,
): Promise<PromptTokenizer | undefined> {
  const { tokenizer, specialTokens, revision } = flags;
  const options = { template, specialTokens };
  if (tokenizer) return openTokenizer(await openTokenizerFiles(tokenizer), options);
  const isFile = (await stat(source).catch(() => undefined))?.isDirectory() === false;
  if (isFile && !/(^|[\\/])tokenizer_config\.json$/.test(source)) return undefined;
  const files = await openTokenizerFiles(source, { revision });
  return hasFile(files, "tokenizer.json") ? openTokenizer(files, options) : undefined;
}

export async function tokenizePrompt(
  source: string,
  template: Template,
  request: Request,
  flags: RenderFlags,
): Promise<string> {
  const { mask, controlTokens, maxLength, now } = flags;
  const tokenizer = await findTokenizer(source, template, flags);
  if (!tokenizer) throw new Error(`${source} comes with no tokenizer.json. Name a model with --tokenizer.`);
  const encoding = tokenizer.encode(request, { mask, controlTokens, maxLength, now });
  return `${JSON.stringify(mask ? encoding : encoding.ids)}\n`;
}

function markerRanges(text: string): Range[] {
  let end = 0;
  return markersIn(text).map((marker) => {
    end = text.indexOf(marker, end) + marker.length;
    return [end - marker.length, end];
  });
}

function controlRanges(text: string, { encoder }: PromptTokenizer): Range[] {
  const ranges: Range[] = [];
  encoder.layOut(text, (start, end) => ranges.push([start, end]) > 0);
  return ranges;
}

export async function explainPrompt(
  source: string,
  template: Template,
  request: Request,
  flags: RenderFlags,
): Promise<string> {
  const tokenizer = await findTokenizer(source, template, flags);
  const { text, spans } = trace(tokenizer?.template ?? template, request, { now: flags.now });
  const { FORCE_COLOR = "0" } = process.env;
  const colour = process.stdout.isTTY ? process.stdout.hasColors() : !["0", "false"].includes(FORCE_COLOR);
  return explain(text, spans, tokenizer ? controlRanges(text, tokenizer) : markerRanges(text), colour);
}
