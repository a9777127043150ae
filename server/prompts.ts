// /apply-template, /tokenize and /detokenize

import { isUtf8 } from "node:buffer";
import type { ReplyMemory } from "../inference/model/model.ts";
import type { GenerateOptions } from "../inference/options/options.ts";
import type { PromptTokenizer } from "../inference/tokenizer/chat-tokenizer.ts";
import { findForgery } from "../inference/tokenizer/forged.ts";
import { withSpecialTokens } from "../inference/tokenizer/post-processor.ts";
import { type PrepareOptions, preparePrompt } from "../inference/tokenizer/prepare.ts";
import { describeForgery } from "../inference/tokenizer/refuse-forgery.ts";
import type { Vocabulary } from "../inference/tokenizer/vocabulary.ts";
import { ApiError, badField } from "./api-error.ts";
import { type Body, isTokenId, readFlag } from "./body.ts";
import { requestOf } from "./chat-request.ts";
import { withoutCustomTools } from "./custom-tools.ts";
import { readConstraints } from "./options.ts";
import type { Served } from "./sources.ts";

function optionsOf({ emulateTools, tokenizer }: Served, body: Body, defaults: GenerateOptions): PrepareOptions {
  const takesImages = tokenizer?.settings.processor !== undefined;
  return { ...defaults, ...readConstraints(withoutCustomTools(body)), emulateTools, takesImages, mayFinish: true };
}

export function applyTemplate(served: Served, body: Body, defaults: GenerateOptions): object {
  const { template, tokenizer } = served;
  const { request, prompt } = preparePrompt(
    template,
    requestOf(body, template, served.variables),
    optionsOf(served, body, defaults),
  ).adapted;
  const forgery = defaults.controlTokens === "parse" ? undefined : findForgery(tokenizer ?? template, request);
  if (!forgery) return { prompt };
  const remedy = "/tokenize escapes it, and a server started with --control-tokens parse allows it.";
  throw new ApiError(400, `${describeForgery(forgery)}. ${remedy}`, { param: forgery.field, code: "control_token" });
}

/** llama.cpp's clients send `content`, which may be a list of texts and ids, and vLLM's `prompt`. */
function textIds({ encoder, vocabulary }: PromptTokenizer, body: Body): number[] {
  const field = body.content == null ? "prompt" : "content";
  if (body[field] == null) throw new ApiError(400, 'Give "messages", or plain text as "content" or "prompt"');
  if (field === "prompt" && typeof body.prompt !== "string") badField(field, "must be a string");
  const guard = readFlag(body, "parse_special", true) ? undefined : () => false;
  // Only vLLM adds special tokens unasked.
  const addsSpecialTokens = readFlag(body, "add_special_tokens", readFlag(body, "add_special", field === "prompt"));
  return [body[field]].flat().flatMap((part, index) => {
    if (Array.isArray(body.content) && isTokenId(part) && part < vocabulary.size) return part;
    if (typeof part !== "string") badField(field, "must be a string, or a list of strings and the vocabulary's ids");
    const ids = encoder.encode(part, guard);
    return addsSpecialTokens && index === 0 ? withSpecialTokens(ids, vocabulary.postProcessor) : ids;
  });
}

function chatIds(
  served: Served,
  tokenizer: PromptTokenizer,
  body: Body,
  defaults: GenerateOptions,
  memory?: ReplyMemory,
): number[] {
  const { ids } = (memory ?? tokenizer).prepare(
    requestOf(body, served.template, served.variables),
    optionsOf(served, body, defaults),
  );
  return readFlag(body, "add_special_tokens") ? withSpecialTokens(ids, tokenizer.vocabulary.postProcessor) : ids;
}

/** As llama.cpp gives it: a token that is part of a character is a list of bytes. */
function pieceOf(vocabulary: Vocabulary, id: number): string | number[] {
  const bytes = vocabulary.bytesOf(id);
  return isUtf8(bytes) ? Buffer.from(bytes).toString() : [...bytes];
}

function tokenizerOf({ name, tokenizer }: Served): PromptTokenizer {
  if (tokenizer) return tokenizer;
  const message = `${name} is served without a tokenizer. Serve a model's folder that has a tokenizer.json.`;
  throw new ApiError(400, message, { param: "model", code: "no_tokenizer" });
}

export function tokenize(served: Served, body: Body, defaults: GenerateOptions, memory?: ReplyMemory): object {
  const [tokenizer, { contextLength }] = [tokenizerOf(served), served];
  const { vocabulary } = tokenizer;
  const ids = body.messages == null ? textIds(tokenizer, body) : chatIds(served, tokenizer, body, defaults, memory);
  return {
    tokens: readFlag(body, "with_pieces") ? ids.map((id) => ({ id, piece: pieceOf(vocabulary, id) })) : ids,
    count: ids.length,
    max_model_len: Number.isFinite(contextLength) ? contextLength : null,
    token_strs: readFlag(body, "return_token_strs") ? ids.map((id) => vocabulary.tokenOf(id)) : null,
  };
}

/** llama.cpp's clients read the text as `content`, and vLLM's as `prompt`. */
export function detokenize(served: Served, { tokens }: Body): object {
  const tokenizer = tokenizerOf(served);
  if (!Array.isArray(tokens)) badField("tokens", "must be a list of token ids");
  const { size } = tokenizer.vocabulary;
  const wrong = tokens.findIndex((id) => !isTokenId(id) || id >= size);
  if (wrong >= 0) badField(`tokens[${wrong}]`, `must be a token id, from 0 to ${size - 1}`);
  const text = tokenizer.decode(tokens);
  return { content: text, prompt: text };
}
