// /v1/chat/completions
import { randomUUID } from "node:crypto";
import type { ToolCall } from "../chat/index.ts";
import type { GenerateOptions, Reply, ReplyEvent, TokenLogprob } from "../inference/index.ts";
import { stringifyJson } from "../runtime/json/dump.ts";
import { ApiError } from "./api-error.ts";
import { type Body, readFlag, readObject } from "./body.ts";
import { readChatRequest } from "./chat-request.ts";
import { readOptions } from "./options.ts";
import type { Answer } from "./protocol.ts";
import type { Served } from "./sources.ts";

type Events = AsyncIterable<ReplyEvent>;

/** What every object of one reply starts with. */
interface Head {
  id: string;
  created: number;
  model: string;
}

const TEXT_FIELDS = { content: "content", reasoning: "reasoning_content" } as const;

function callOf({ id, type, function: { name, arguments: values } }: ToolCall): object {
  return { id, type, function: { name, arguments: stringifyJson(values, false) } };
}

function usageOf({ promptTokens, completionTokens, cachedTokens }: Reply["usage"]): object {
  return {
    prompt_tokens: promptTokens,
    completion_tokens: completionTokens,
    total_tokens: promptTokens + completionTokens,
    prompt_tokens_details: { cached_tokens: cachedTokens },
  };
}

function logprobsOf(content: TokenLogprob[] | undefined): object | null {
  return content ? { content, refusal: null } : null;
}

async function* withFirstCallOnly(events: Events): Events {
  let calls = 0;
  for await (const event of events) {
    if (event.type !== "tool_call" || !calls++) yield event;
    else if (event.logprobs) yield { type: "content", text: "", logprobs: event.logprobs };
  }
}

/** Made of the same pieces as a stream, so a continued message has only its new text in both. */
async function* wholeReply(head: Head, events: Events): AsyncGenerator<Answer> {
  const said = { content: "", reasoning: "" };
  const calls: object[] = [];
  for await (const event of events) {
    if (event.type === "tool_call") calls.push(callOf(event.call));
    else if (event.type !== "done") said[event.type] += event.text;
    else {
      const message = {
        role: "assistant",
        content: said.content || (calls.length ? null : ""),
        reasoning_content: said.reasoning || undefined,
        tool_calls: calls.length ? calls : undefined,
        refusal: null,
      };
      const choices = [
        { index: 0, message, logprobs: logprobsOf(event.logprobs?.content), finish_reason: event.finishReason },
      ];
      yield {
        status: 200,
        json: JSON.stringify({ ...head, object: "chat.completion", choices, usage: usageOf(event.usage) }),
      };
    }
  }
}

async function* streamedReply(head: Head, events: Events, withUsage: boolean): AsyncGenerator<Answer> {
  const chunk = (choices: object[], usage: object | null = null): Answer => ({
    event: JSON.stringify({ ...head, object: "chat.completion.chunk", choices, ...(withUsage && { usage }) }),
  });
  const delta = (fields: object, scored?: TokenLogprob[], finishReason: string | null = null): Answer =>
    chunk([{ index: 0, delta: fields, logprobs: logprobsOf(scored), finish_reason: finishReason }]);
  let started = false;
  let calls = 0;
  let scoredSoFar = 0;
  for await (const event of events) {
    // Until the model has answered, the request may yet be refused with a status.
    if (!started) yield delta({ role: "assistant", content: "" });
    started = true;
    // The last event has every token, of which only those that no piece had are sent.
    const scored = event.logprobs?.content.slice(event.type === "done" ? scoredSoFar : 0);
    scoredSoFar += scored?.length ?? 0;
    if (event.type === "tool_call") yield delta({ tool_calls: [{ index: calls++, ...callOf(event.call) }] }, scored);
    else if (event.type !== "done") yield delta({ [TEXT_FIELDS[event.type]]: event.text }, scored);
    else {
      yield delta({}, scored, event.finishReason);
      if (withUsage) yield chunk([], usageOf(event.usage));
    }
  }
  yield { event: "[DONE]" };
}

export function complete(
  { name, template, model }: Served,
  body: Body,
  defaults: GenerateOptions,
): AsyncIterable<Answer> {
  if (!model) {
    throw new ApiError(
      400,
      `${name} is served without weights, so it can't generate. /apply-template gives its prompt.`,
      {
        param: "model",
        code: "no_weights",
      },
    );
  }
  const all = model.stream(readChatRequest(body, template), { ...defaults, ...readOptions(body) });
  const events = readFlag(body, "parallel_tool_calls", true) ? all : withFirstCallOnly(all);
  const head = { id: `chatcmpl-${randomUUID()}`, created: Math.floor(Date.now() / 1000), model: name };
  if (!readFlag(body, "stream")) return wholeReply(head, events);
  return streamedReply(head, events, readFlag(readObject(body, "stream_options"), "include_usage"));
}
