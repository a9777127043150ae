// /v1/completions

import type { TokenLogprob } from "../inference/index.ts";
import type { CompleteOptions, TextPiece } from "../inference/model/completion.ts";
import type { PromptModel } from "../inference/model/model.ts";
import { mustBe } from "../inference/model/plan.ts";
import { REPLY_OPTIONS } from "../inference/options/options.ts";
import { PromptTooLong } from "../inference/tokenizer/context-window.ts";
import { withSpecialTokens } from "../inference/tokenizer/post-processor.ts";
import { badField } from "./api-error.ts";
import { type Body, isTokenId, readFlag, refuseUnsupported, type Unsupported, unboxed } from "./body.ts";
import {
  Chunks,
  type Generation,
  type Head,
  headOf,
  interleave,
  optionsOfChoices,
  readChoiceCount,
  totalUsage,
  type Usage,
} from "./generation.ts";
import { readOptions } from "./options.ts";
import { type Answer, jsonAnswer } from "./protocol.ts";

type Prompt = string | number[];
type Pieces = AsyncIterable<TextPiece>;

/** OpenAI's and vLLM's. A base model may never end by itself. */
const USUAL_MAX_TOKENS = 16;
const FOR_CHAT = "use /v1/chat/completions";

const UNSUPPORTED: Record<string, Unsupported> = {
  suffix: { neutral: [""], reason: "write the model's own fill-in-the-middle tokens into the prompt" },
  best_of: { neutral: [1], reason: "ask for n replies with logprobs, and choose among them" },
  response_format: { neutral: [{ type: "text" }], reason: FOR_CHAT },
  tools: { neutral: [[]], reason: FOR_CHAT },
  messages: { reason: FOR_CHAT },
};

function readPrompts({ prompt }: Body): Prompt[] {
  const isPrompt = (one: unknown): one is Prompt =>
    typeof one === "string" || (Array.isArray(one) && one.every(isTokenId));
  if (isPrompt(prompt)) return [prompt];
  if (Array.isArray(prompt) && prompt.every(isPrompt)) return prompt;
  return badField("prompt", "must be a string, a list of token ids, or a list of either");
}

function idsOf(prompt: Prompt, { tokenizer, contextLength }: PromptModel, body: Body): number[] {
  if (typeof prompt !== "string") return prompt;
  const { encoder, vocabulary } = tokenizer;
  const fewest = Math.ceil(prompt.length / vocabulary.longestToken);
  if (fewest > contextLength) throw new PromptTooLong(`at least ${fewest}`, contextLength);
  const ids = encoder.encode(prompt);
  return readFlag(body, "add_special_tokens", true) ? withSpecialTokens(ids, vocabulary.postProcessor) : ids;
}

/** Here `logprobs` is a count, as `top_logprobs` is in a chat. */
function readTextOptions(body: Body): CompleteOptions {
  const count = unboxed(body.logprobs === false ? undefined : body.logprobs);
  const { type } = REPLY_OPTIONS.topLogprobs;
  if (count != null && !type.allows(count)) badField("logprobs", mustBe(type, count));
  return {
    ...readOptions({ ...body, echo: false, logprobs: count != null, top_logprobs: count }),
    skipSpecialTokens: readFlag(body, "skip_special_tokens", true),
  };
}

async function* echoed(text: string, pieces: Pieces): Pieces {
  let start = text;
  for await (const piece of pieces) {
    yield { ...piece, text: start + piece.text };
    start = "";
  }
}

/** Gives the log probabilities of one choice's tokens, run after run. Offsets count characters of the choice's text. */
function logprobsWriter(): (scored: TokenLogprob[]) => object {
  let characters = 0;
  function offsetOf({ bytes }: TokenLogprob): number {
    const start = characters;
    characters += bytes.filter((byte) => byte >> 6 !== 0b10).length;
    return start;
  }
  return (scored) => ({
    tokens: scored.map(({ token }) => token),
    token_logprobs: scored.map(({ logprob }) => logprob),
    // Parts of characters are spelled alike, and of those the likeliest stays.
    top_logprobs: scored.map((one) =>
      Object.fromEntries([one, ...one.top_logprobs.toReversed()].map(({ token, logprob }) => [token, logprob])),
    ),
    text_offset: scored.map(offsetOf),
  });
}

async function* joined(pieces: Pieces): Pieces {
  const whole: TextPiece = { text: "", ids: [], logprobs: [] };
  for await (const { text, ids, logprobs, end } of pieces) {
    whole.text += text;
    for (const id of ids) whole.ids.push(id);
    for (const scored of logprobs) whole.logprobs.push(scored);
    if (end) yield { ...whole, end };
  }
}

interface Choices {
  replies: Pieces[];
  perPrompt: number;
  hasLogprobs: boolean;
  /** Each prompt's ids, if the request asks for ids. */
  promptIds?: number[][];
}

/** With no `chunks`, the answer is whole. */
async function* answer(
  head: Head,
  { replies, perPrompt, hasLogprobs, promptIds }: Choices,
  chunks?: Chunks,
): AsyncGenerator<Answer> {
  const choices: object[] = [];
  const usages: Usage[] = [];
  const writers = replies.map(logprobsWriter);
  for await (const [index, { text, ids, logprobs, end }] of interleave(chunks ? replies : replies.map(joined))) {
    const scored = hasLogprobs ? writers[index](logprobs) : null;
    // As in vLLM, a choice's first chunk has its prompt's ids.
    const tokens = promptIds && {
      prompt_token_ids: choices[index] ? null : promptIds[Math.floor(index / perPrompt)],
      token_ids: ids,
    };
    choices[index] = { index, text, logprobs: scored, finish_reason: end?.finishReason ?? null, ...tokens };
    if (end) usages[index] = end.usage;
    if (chunks) yield chunks.of([choices[index]]);
  }
  const usage = totalUsage(usages, perPrompt);
  yield* chunks?.end(usage) ?? [jsonAnswer({ ...head, choices, usage })];
}

export function completeText({ name, model, defaults, reserve }: Generation, body: Body): AsyncIterable<Answer> {
  const perPrompt = readChoiceCount(body);
  refuseUnsupported({ ...body, best_of: body.best_of === perPrompt ? null : body.best_of }, UNSUPPORTED);
  const prompts = readPrompts(body);
  const options = { maxNewTokens: USUAL_MAX_TOKENS, ...defaults, ...readTextOptions(body) };
  const [echoes, hasLogprobs] = [readFlag(body, "echo"), Boolean(options.logprobs)];
  if (echoes && hasLogprobs)
    badField("echo", "can't be used with logprobs: a prompt's tokens are not scored", "unsupported");
  reserve(prompts.length * perPrompt);
  const ids = model.tokenizer.encoder.withSalt(options.cacheSalt, () => prompts.map((one) => idsOf(one, model, body)));
  const replies = prompts.flatMap((prompt, place) => {
    const choices = optionsOfChoices(options, perPrompt).map((each) => model.complete(ids[place], each));
    if (!echoes) return choices;
    const text = typeof prompt === "string" ? prompt : model.tokenizer.decode(prompt);
    return choices.map((pieces) => echoed(text, pieces));
  });
  const head = { ...headOf("cmpl", name), object: "text_completion" };
  const chunks = readFlag(body, "stream") ? new Chunks(head, body) : undefined;
  return answer(head, { replies, perPrompt, hasLogprobs, promptIds: options.returnTokenIds ? ids : undefined }, chunks);
}
