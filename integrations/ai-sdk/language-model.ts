import type { LanguageModelV3, LanguageModelV3Content, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import type { Reply } from "../../inference/model/model.ts";
import type { LazyModel } from "../lazy-model.ts";
import { planCall } from "./call.ts";
import { callPart, outcomeOf, streamParts } from "./parts.ts";
import type { ChatcSettings } from "./provider.ts";

export function languageModel(modelId: string, lazy: LazyModel, settings: ChatcSettings): LanguageModelV3 {
  return {
    specificationVersion: "v3",
    provider: "chatc",
    modelId,
    supportedUrls: {},

    async doGenerate(call) {
      const model = await lazy.get(call.abortSignal);
      const { request, options, warnings } = planCall(call, settings, model.tokenizer);
      const content: LanguageModelV3Content[] = [];
      let reply: Reply | undefined;
      // From the pieces, since the SDK wants only the new text of a continued message.
      for await (const event of model.stream(request, { ...options, callPieces: false })) {
        if (event.type === "done") reply = event;
        else if (event.type === "tool_call") content.push(callPart(event.call));
        else if (event.type === "content" || event.type === "reasoning") {
          const type = event.type === "content" ? "text" : "reasoning";
          const last = content.at(-1);
          if (last?.type === type) last.text += event.text;
          else if (event.text) content.push({ type, text: event.text });
        }
      }
      return { content, ...outcomeOf(reply as Reply), warnings, request: { body: request } };
    },

    async doStream(call) {
      const model = await lazy.get(call.abortSignal);
      const { request, options, warnings } = planCall(call, settings, model.tokenizer);
      const parts = streamParts(model.stream(request, { ...options, callPieces: true }), call.includeRawChunks);
      const stream = new ReadableStream<LanguageModelV3StreamPart>({
        start: (controller) => controller.enqueue({ type: "stream-start", warnings }),
        async pull(controller) {
          const { done, value } = await parts.next().catch((error: unknown) => {
            // The SDK knows an abort by a stream that fails, and gives `onError` only what comes as a part.
            if (call.abortSignal?.aborted) throw error;
            return { done: false, value: { type: "error", error } as const };
          });
          if (done) controller.close();
          else controller.enqueue(value);
        },
        cancel: async () => void (await parts.return(undefined)),
      });
      return { stream, request: { body: request } };
    },
  };
}
