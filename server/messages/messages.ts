// /v1/messages and /v1/messages/count_tokens

import type { GenerateOptions, Reply } from "../../inference/index.ts";
import type { ReplyMemory } from "../../inference/model/model.ts";
import { ApiError } from "../api-error.ts";
import { type Body, readFlag, readObject } from "../body.ts";
import { requestOf } from "../chat-request.ts";
import type { Generation, Usage } from "../generation.ts";
import { readOptions } from "../options.ts";
import { tokenize } from "../prompts.ts";
import type { Answer } from "../protocol.ts";
import { refusalOf } from "../refusals.ts";
import type { Served } from "../sources.ts";
import { Content, type StreamEvent, uniqueId, withJsonField } from "./content.ts";
import { chatBodyOf, MESSAGE_FIELDS, type Tools } from "./request.ts";

/** Clients give up on a silent stream, and a call or hidden reasoning may be held back for minutes. */
const PING_MS = 5000;
const MOST_LOGGED_TYPES = 16;

/** Anthropic's `input_tokens` are only those that were not read from the cache. */
const usageOf = ({ promptTokens, cachedTokens, completionTokens }: Usage): object => ({
  input_tokens: promptTokens - cachedTokens,
  cache_creation_input_tokens: 0,
  cache_read_input_tokens: cachedTokens,
  output_tokens: completionTokens,
});

function stopReasonOf({ finishReason, stopString, usage }: Reply, { maxNewTokens }: GenerateOptions): string {
  if (finishReason === "tool_calls") return "tool_use";
  if (finishReason === "stop") return stopString === undefined ? "end_turn" : "stop_sequence";
  return usage.completionTokens === maxNewTokens ? "max_tokens" : "model_context_window_exceeded";
}

function endingOf(reply: Reply, options: GenerateOptions): object {
  const reason = stopReasonOf(reply, options);
  const sequence = reason === "stop_sequence" ? reply.stopString : null;
  return { stop_reason: reason, stop_sequence: sequence, stop_details: null };
}

/** The error in the caller's words. The library counts only the tools that it was given, and knows them as a chat's. */
function reworded(error: unknown, tools: Tools): unknown {
  const refusal = refusalOf(error, "/v1/messages");
  if (!refusal) return error;
  const { code } = refusal.fields;
  const named = refusal.message
    .replace(/\bresponseFormat\b/, MESSAGE_FIELDS.response_format)
    .replace(
      /\btools\[(\d+)\](?:\.function)?(\.parameters)?/,
      (whole, index, schema) => `${tools.fields[index] ?? whole}${schema ? ".input_schema" : ""}`,
    );
  // Claude Code shortens its history when it reads these words.
  const message = code === "context_length_exceeded" ? `prompt is too long: ${named}` : named;
  return message === refusal.message ? error : new ApiError(refusal.status, message, { code: code ?? undefined });
}

const sent = (event: StreamEvent): Answer => ({ name: event.type, event: JSON.stringify(event) });

async function* answer(generation: Generation, body: Body, chat: Body, ignored: string[]): AsyncGenerator<Answer> {
  const { name, model, defaults, variables, notices } = generation;
  const request = requestOf(chat, model.tokenizer.template, variables);
  const isStreamed = readFlag(body, "stream");
  const options = { ...defaults, ...readOptions(chat), callPieces: isStreamed };
  const head = {
    id: uniqueId("msg"),
    type: "message",
    role: "assistant",
    model: name,
    ...(ignored.length > 0 && { ignored_tools: ignored }),
  };
  const content = new Content(readObject(body, "thinking").display === "omitted");
  let usage: Usage | undefined;
  let lastSent: number | undefined;
  const watch = (growing: Usage): void => {
    usage = growing;
  };
  for await (const event of model.stream(request, options, watch)) {
    const events: StreamEvent[] = [];
    // Until the model has answered, the request may yet be refused with a status.
    if (lastSent === undefined) {
      const start = { stop_reason: null, stop_sequence: null, usage: usageOf(usage as Usage) };
      events.push({ type: "message_start", message: { ...head, content: [], ...start, ...notices } });
    }
    if (event.type === "done") {
      const [delta, counts] = [endingOf(event, options), usageOf(event.usage)];
      events.push(...content.close(), { type: "message_delta", delta, usage: counts }, { type: "message_stop" });
      if (!isStreamed)
        yield {
          status: 200,
          json: withJsonField({ ...head, ...delta, usage: counts, ...notices }, "content", content.json),
        };
    } else if (!("index" in event)) events.push(...content.add(event));
    if (!events.length && Date.now() - (lastSent as number) >= PING_MS) events.push({ type: "ping" });
    if (events.length) lastSent = Date.now();
    if (isStreamed) yield* events.map(sent);
  }
}

export async function* createMessage(generation: Generation, body: Body): AsyncGenerator<Answer> {
  const { chat, tools } = chatBodyOf(body);
  const ignored = [...new Set(tools.ignored.values())];
  if (ignored.length) generation.note({ ignored_tools: ignored.slice(0, MOST_LOGGED_TYPES) });
  try {
    yield* answer(generation, body, chat, ignored);
  } catch (error) {
    throw reworded(error, tools);
  }
}

export function countTokens(served: Served, body: Body, defaults: GenerateOptions, memory?: ReplyMemory): object {
  const { chat, tools } = chatBodyOf(body);
  try {
    return { input_tokens: (tokenize(served, chat, defaults, memory) as { count: number }).count };
  } catch (error) {
    throw reworded(error, tools);
  }
}
