// The events of a reply, as the AI SDK's parts.
import type {
  JSONObject,
  LanguageModelV3GenerateResult,
  LanguageModelV3StreamPart,
  LanguageModelV3ToolCall,
} from "@ai-sdk/provider";
import type { ToolCall } from "../../chat/index.ts";
import { argumentsText } from "../../chat/model/calls.ts";
import type { DetailedReplyEvent, Reply } from "../../inference/model/model.ts";

type Outcome = Pick<LanguageModelV3GenerateResult, "finishReason" | "usage" | "providerMetadata">;

const FINISH_REASONS = { stop: "stop", length: "length", tool_calls: "tool-calls" } as const;

/** The SDK keeps only the parsed input, but hands a call's metadata back with the history. */
export function callPart(call: ToolCall): LanguageModelV3ToolCall {
  const input = argumentsText(call);
  const providerMetadata = { chatc: { argumentsText: input } };
  return { type: "tool-call", toolCallId: call.id, toolName: call.function.name, input, providerMetadata };
}

export function outcomeOf({ finishReason, usage, logprobs, promptIds, completionIds }: Reply): Outcome {
  const { promptTokens, completionTokens, cachedTokens } = usage;
  const asked = { ...(logprobs && { logprobs: logprobs.content }), ...(promptIds && { promptIds, completionIds }) };
  return {
    finishReason: { unified: FINISH_REASONS[finishReason], raw: finishReason },
    usage: {
      inputTokens: {
        total: promptTokens,
        noCache: promptTokens - cachedTokens,
        cacheRead: cachedTokens,
        cacheWrite: undefined,
      },
      outputTokens: { total: completionTokens, text: undefined, reasoning: undefined },
      raw: usage,
    },
    ...((logprobs || promptIds) && { providerMetadata: { chatc: asked as unknown as JSONObject } }),
  };
}

/** Text, reasoning and a call's input each come between a part that starts them and one that ends them. */
export async function* streamParts(
  events: AsyncIterable<DetailedReplyEvent>,
  includesRaw = false,
): AsyncGenerator<LanguageModelV3StreamPart> {
  let open: { kind: "text" | "reasoning" | "tool-input"; id: string } | undefined;
  let blocks = 0;

  function* close(): Generator<LanguageModelV3StreamPart> {
    if (open) yield { type: `${open.kind}-end`, id: open.id };
    open = undefined;
  }

  for await (const event of events) {
    if (includesRaw) yield { type: "raw", rawValue: event };
    if (event.type === "tool_call_arguments") {
      if (open) yield { type: "tool-input-delta", id: open.id, delta: event.text };
    } else if (event.type === "tool_call_start") {
      yield* close();
      open = { kind: "tool-input", id: event.id };
      yield { type: "tool-input-start", id: event.id, toolName: event.name };
    } else if (event.type === "tool_call" || event.type === "done") {
      yield* close();
      yield event.type === "done" ? { type: "finish", ...outcomeOf(event) } : callPart(event.call);
    } else if (event.text) {
      const kind = event.type === "content" ? "text" : "reasoning";
      if (open?.kind !== kind) {
        yield* close();
        open = { kind, id: String(blocks++) };
        yield { type: `${kind}-start`, id: open.id };
      }
      yield { type: `${kind}-delta`, id: open.id, delta: event.text };
    }
  }
}
