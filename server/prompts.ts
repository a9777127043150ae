// /apply-template and /tokenize
import { adapt, type Request, type Template } from "../chat/index.ts";
import type { PromptTokenizer } from "../inference/tokenizer/chat-tokenizer.ts";
import type { ControlTokens } from "../inference/tokenizer/control-modes.ts";
import { withSpecialTokens } from "../inference/tokenizer/post-processor.ts";
import { planTurn } from "../inference/turn.ts";
import { ApiError, badField } from "./api-error.ts";
import { type Body, readFlag } from "./body.ts";
import { readChatRequest } from "./chat-request.ts";
import type { Served } from "./sources.ts";

/** The request as the model would see it. */
function shapedRequest(template: Template, body: Body): Request {
  const request = readChatRequest(body, template);
  // Who asks for no generation prompt wants a finished chat, as from transformers.
  if (request.add_generation_prompt === false) request.continue_final_message ??= false;
  return adapt(template, planTurn(request).request);
}

export function applyTemplate({ template }: Served, body: Body): object {
  return { prompt: template.apply(shapedRequest(template, body)) };
}

/** llama.cpp's clients send `content`, and vLLM's `prompt`. Only vLLM adds special tokens unasked. */
function textIds({ encoder, vocabulary }: PromptTokenizer, body: Body): number[] {
  const field = body.content == null ? "prompt" : "content";
  const text = body[field];
  if (text == null) throw new ApiError(400, 'Give "messages", or plain text as "content" or "prompt"');
  if (typeof text !== "string") badField(field, "must be a string");
  const ids = encoder.encode(text, readFlag(body, "parse_special", true) ? undefined : () => false);
  const addsSpecialTokens = readFlag(body, "add_special_tokens", readFlag(body, "add_special", field === "prompt"));
  return addsSpecialTokens ? withSpecialTokens(ids, vocabulary.postProcessor) : ids;
}

export function tokenize(
  { name, template, tokenizer }: Served,
  body: Body,
  controlTokens: ControlTokens = "escape",
): object {
  if (!tokenizer) {
    throw new ApiError(
      400,
      `${name} is served without a tokenizer. Serve a model's folder that has a tokenizer.json.`,
      {
        param: "model",
        code: "no_tokenizer",
      },
    );
  }
  const ids =
    body.messages == null
      ? textIds(tokenizer, body)
      : tokenizer.encode(shapedRequest(template, body), { controlTokens }).ids;
  return {
    tokens: readFlag(body, "with_pieces") ? ids.map((id) => ({ id, piece: tokenizer.decode([id]) })) : ids,
    count: ids.length,
    ...(readFlag(body, "return_token_strs") && { token_strs: ids.map((id) => tokenizer.vocabulary.tokenOf(id)) }),
  };
}
