// The events of a reply, as LangChain's chunks.
import { AIMessageChunk, type AIMessageChunkFields, type ToolCallChunk } from "@langchain/core/messages";
import { ChatGenerationChunk } from "@langchain/core/outputs";
import { argumentsText } from "../../chat/model/calls.ts";
import type { DetailedReplyEvent, Reply } from "../../inference/model/model.ts";

/**
 * LangChain completes partial JSON, so it would run a call that was cut off. No JSON can go on with this, even in the
 * middle of a string or an escape, which puts the call among the `invalid_tool_calls`.
 */
const UNFINISHED = "\\ unfinished \\ call";

function chunkOf(fields: Partial<AIMessageChunkFields>): ChatGenerationChunk {
  const message = new AIMessageChunk({ content: "", ...fields } as AIMessageChunkFields);
  return new ChatGenerationChunk({ message, text: message.text });
}

const callFields = (chunk: ToolCallChunk): Partial<AIMessageChunkFields> => ({
  tool_call_chunks: [{ type: "tool_call_chunk", ...chunk }],
});

function finalFields({
  usage,
  finishReason,
  logprobs,
  promptIds,
  completionIds,
}: Reply): Partial<AIMessageChunkFields> {
  const { promptTokens: input, completionTokens: output, cachedTokens } = usage;
  const counts = { input_tokens: input, output_tokens: output, total_tokens: input + output };
  return {
    usage_metadata: { ...counts, input_token_details: { cache_read: cachedTokens } },
    response_metadata: {
      finish_reason: finishReason,
      ...(logprobs && { logprobs }),
      ...(promptIds && { prompt_token_ids: promptIds, token_ids: completionIds }),
    },
  };
}

export async function* chunksOf(events: AsyncIterable<DetailedReplyEvent>): AsyncGenerator<ChatGenerationChunk> {
  let count = 0;
  /** The calls that have started and not ended. Those that stand together end together, and a model may repeat an id. */
  const open: { id: string; index: number }[] = [];
  for await (const event of events) {
    if (event.type === "tool_call_start") {
      const { id, name, index } = event;
      open.push({ id, index });
      count = index + 1;
      yield chunkOf(callFields({ index, id, name, args: "" }));
    } else if (event.type === "tool_call_arguments")
      yield chunkOf(callFields({ index: event.index, args: event.text }));
    else if (event.type === "tool_call") {
      const { id, function: called } = event.call;
      const args = argumentsText(event.call);
      const place = open.findLastIndex((call) => call.id === id);
      if (place >= 0) open.splice(place, 1);
      const whole = place >= 0 ? {} : callFields({ index: count++, id, name: called.name, args });
      yield chunkOf({ ...whole, additional_kwargs: { arguments_text: { [id]: args } } });
    } else if (event.type === "done") {
      for (const { index } of open) yield chunkOf(callFields({ index, args: UNFINISHED }));
      yield chunkOf(finalFields(event));
    } else if (event.type === "content") yield chunkOf({ content: event.text });
    else yield chunkOf({ additional_kwargs: { reasoning_content: event.text } });
  }
}

/**
 * For LangChain's stream of content blocks, which numbers text and calls in one series. As they are, the text and the
 * first call would both be block 0, and the reasoning none.
 */
export async function* asBlocks(chunks: AsyncIterable<ChatGenerationChunk>): AsyncGenerator<ChatGenerationChunk> {
  const places = new Map<unknown, number>();
  const placeOf = (key: unknown): number => places.get(key) ?? places.set(key, places.size).size - 1;
  for await (const chunk of chunks) {
    const { text, tool_call_chunks: [call] = [], additional_kwargs: extra } = chunk.message as AIMessageChunk;
    const reasoning = extra.reasoning_content as string | undefined;
    if (call) yield chunkOf(callFields({ ...call, index: placeOf(call.index) }));
    else if (text) yield chunkOf({ content: [{ type: "text", text, index: placeOf("text") }] });
    else if (reasoning) yield chunkOf({ content: [{ type: "reasoning", reasoning, index: placeOf("reasoning") }] });
    else yield chunk;
  }
}
