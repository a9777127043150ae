import { randomUUID } from "node:crypto";
import type { CallbackManagerForLLMRun } from "@langchain/core/callbacks/manager";
import type { BaseLanguageModelInput } from "@langchain/core/language_models/base";
import {
  BaseChatModel,
  type BaseChatModelCallOptions,
  type BaseChatModelParams,
  type BindToolsInput,
} from "@langchain/core/language_models/chat_models";
import { AIMessageChunk, type AIMessageChunkFields, type BaseMessage } from "@langchain/core/messages";
import { ChatGenerationChunk, type ChatResult } from "@langchain/core/outputs";
import type { Runnable } from "@langchain/core/runnables";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import type { ModelOptions } from "../../inference/load.ts";
import type { ChatModel, ReplyEvent } from "../../inference/model.ts";
import { type GenerateOptions, pickOptions, REPLY_OPTIONS } from "../../inference/options.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { requestOf } from "./messages.ts";

interface ReplyOptions extends Omit<GenerateOptions, "signal" | "stop"> {
  stop?: string[];
  /** The rest of the request, such as `enable_thinking`. */
  variables?: Record<string, unknown>;
}

export interface ChatcModelFields extends BaseChatModelParams, ModelOptions, ReplyOptions {
  /** A folder or a Hub id, loaded at the first call; or a model from `loadModel`. */
  model: string | ChatModel;
}

export interface ChatcCallOptions extends BaseChatModelCallOptions, ReplyOptions {
  tools?: BindToolsInput[];
}

function generateOptions(given: ReplyOptions): GenerateOptions {
  return pickOptions(REPLY_OPTIONS, given);
}

function offeredTools({ tools, tool_choice: choice = "auto" }: ChatcCallOptions): BindToolsInput[] | undefined {
  if (choice === "auto" || choice === "none") return choice === "auto" ? tools : [];
  throw new Error(`tool_choice must be "auto" or "none": chatc can't force the model to call a tool`);
}

function chunkFields(event: ReplyEvent, index: number): AIMessageChunkFields {
  if (event.type === "tool_call") {
    const { id, function: called } = event.call;
    const args = stringifyJson(called.arguments, false);
    return { content: "", tool_call_chunks: [{ type: "tool_call_chunk", index, id, name: called.name, args }] };
  }
  if (event.type === "done") {
    const { promptTokens: input, completionTokens: output, cachedTokens } = event.usage;
    const usage = { input_tokens: input, output_tokens: output, total_tokens: input + output };
    return {
      content: "",
      usage_metadata: { ...usage, input_token_details: { cache_read: cachedTokens } },
      response_metadata: { finish_reason: event.finishReason, ...(event.logprobs && { logprobs: event.logprobs }) },
    };
  }
  const { type, text } = event;
  return type === "content" ? { content: text } : { content: "", additional_kwargs: { reasoning_content: text } };
}

/** A LangChain chat model over a chatc model. */
export class ChatcModel extends BaseChatModel<ChatcCallOptions> {
  readonly #fields: ChatcModelFields;
  readonly #id = randomUUID();
  #loading: Promise<ChatModel> | undefined;

  constructor(fields: ChatcModelFields) {
    if (!fields?.model) throw new Error("ChatcModel needs { model }: a folder, a Hub id or a loaded model");
    super(fields);
    this.#fields = fields;
  }

  _llmType(): string {
    return "chatc";
  }

  /** LangChain's caches tell models apart by these. */
  override _identifyingParams(): Record<string, unknown> {
    const { model, revision, dtype, template, specialTokens, variables, endpoint, endpointModel } = this.#fields;
    const isNamed = typeof model === "string" && typeof template !== "object";
    const identity = isNamed
      ? { model, template, revision, dtype, specialTokens, endpoint, endpointModel }
      : { instance: this.#id };
    return { ...identity, variables, ...generateOptions(this.#fields) };
  }

  override bindTools(
    tools: BindToolsInput[],
    options?: Partial<ChatcCallOptions>,
  ): Runnable<BaseLanguageModelInput, AIMessageChunk, ChatcCallOptions> {
    // In OpenAI's shape they are plain data, as caches and traces need.
    return this.withConfig({ ...options, tools: tools.map((tool) => convertToOpenAITool(tool)) });
  }

  override async *_streamResponseChunks(
    messages: BaseMessage[],
    options: this["ParsedCallOptions"],
    run?: CallbackManagerForLLMRun,
  ): AsyncGenerator<ChatGenerationChunk> {
    const request = requestOf(messages, offeredTools(options), { ...this.#fields.variables, ...options.variables });
    const chosen = { ...generateOptions(this.#fields), ...generateOptions(options), signal: options.signal };
    let calls = 0;
    for await (const event of (await this.#load()).stream(request, chosen)) {
      const message = new AIMessageChunk(chunkFields(event, calls));
      if (event.type === "tool_call") calls++;
      const chunk = new ChatGenerationChunk({ message, text: message.text });
      await run?.handleLLMNewToken(chunk.text, undefined, undefined, undefined, undefined, { chunk });
      yield chunk;
    }
  }

  async _generate(
    messages: BaseMessage[],
    options: this["ParsedCallOptions"],
    run?: CallbackManagerForLLMRun,
  ): Promise<ChatResult> {
    let whole = new ChatGenerationChunk({ message: new AIMessageChunk(""), text: "" });
    for await (const chunk of this._streamResponseChunks(messages, options, run)) whole = whole.concat(chunk);
    return { generations: [whole] };
  }

  /** Frees a model that this one loaded. A model that was given stays its owner's. */
  async dispose(): Promise<void> {
    const loading = this.#loading;
    this.#loading = undefined;
    await (await loading)?.dispose();
  }

  async #load(): Promise<ChatModel> {
    const { model } = this.#fields;
    if (typeof model !== "string") return model;
    this.#loading ??= import("../../inference/load.ts").then(({ loadModel }) => loadModel(model, this.#fields));
    return this.#loading.catch((error: unknown) => {
      // A failed download may work at the next call.
      this.#loading = undefined;
      throw error;
    });
  }
}
