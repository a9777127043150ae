import { randomUUID } from "node:crypto";
import type { CallbackManagerForLLMRun } from "@langchain/core/callbacks/manager";
import type { BaseLanguageModelInput, StructuredOutputMethodOptions } from "@langchain/core/language_models/base";
import {
  BaseChatModel,
  type BaseChatModelCallOptions,
  type BaseChatModelParams,
  type BindToolsInput,
} from "@langchain/core/language_models/chat_models";
import { convertChunksToEvents } from "@langchain/core/language_models/compat";
import type { ChatModelStreamEvent } from "@langchain/core/language_models/event";
import type { ModelProfile } from "@langchain/core/language_models/profile";
import { AIMessageChunk, type BaseMessage } from "@langchain/core/messages";
import { ChatGenerationChunk, type ChatResult } from "@langchain/core/outputs";
import type { Runnable } from "@langchain/core/runnables";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import type { SerializableSchema } from "@langchain/core/utils/standard_schema";
import type { InteropZodType } from "@langchain/core/utils/types";
import type { Template } from "../../chat/index.ts";
import { overriding, THINKING_NAMES } from "../../chat/model/thinking.ts";
import type { ResponseFormat, ToolChoice } from "../../chat/plan/rules.ts";
import type { ModelOptions } from "../../inference/model/load.ts";
import type { ChatModel } from "../../inference/model/model.ts";
import { type GenerateOptions, pickOptions, REPLY_OPTIONS } from "../../inference/options/options.ts";
import { LazyModel } from "../lazy-model.ts";
import { asBlocks, chunksOf } from "./chunks.ts";
import { requestOf } from "./messages.ts";
import { structuredOutput } from "./structured-output.ts";

export interface ReplyOptions extends Omit<GenerateOptions, "signal" | "stop"> {
  /** The reply ends before the first of these strings. */
  stop?: string[];
  /** Template variables and other fields of the request, such as `enable_thinking`. */
  variables?: Record<string, unknown>;
  /** How much the model thinks, as `ChatOpenAI` takes it. */
  reasoningEffort?: string;
  /** The same, in the form of the Responses API. */
  reasoning?: { effort?: string };
  /** Whether the model thinks, as `ChatAnthropic` takes it. */
  thinking?: { type: string; budget_tokens?: number };
  /** Whether or how much the model thinks, as `ChatOllama` takes it. */
  think?: boolean | string;
}

export interface ChatcModelFields extends BaseChatModelParams, ModelOptions, ReplyOptions {
  /** A source for `loadModel`, which is loaded at the first call. Or a loaded model, which `dispose` doesn't free. */
  model: string | ChatModel;
}

export interface ChatcCallOptions extends BaseChatModelCallOptions, ReplyOptions {
  /** The tools that the model may call. `bindTools` sets them. */
  tools?: BindToolsInput[];
  /** Throws if part of a tool's schema can't be enforced. */
  strict?: boolean;
  /** `responseFormat`, under the name that LangChain's agents give it. */
  response_format?: ResponseFormat;
  /** `false` allows one call at most. */
  parallel_tool_calls?: boolean;
}

// biome-ignore lint/suspicious/noExplicitAny: as in the method that is overridden
type Fields = Record<string, any>;
type OutputSchema<Output> = SerializableSchema<Output> | InteropZodType<Output> | Fields;

function generateOptions(given: ReplyOptions): GenerateOptions {
  return pickOptions(REPLY_OPTIONS, given);
}

function variablesOf(given: ReplyOptions): Record<string, unknown> {
  const said = Object.entries(given).filter(([name, value]) => value != null && THINKING_NAMES.includes(name));
  return overriding(Object.fromEntries(said), given.variables);
}

/** LangChain's "any" is OpenAI's "required", and any other word is a tool's name. */
function toolChoiceOf(choice: ChatcCallOptions["tool_choice"]): ToolChoice | undefined {
  if (choice === "any") return "required";
  const isName = typeof choice === "string" && !["auto", "none", "required"].includes(choice);
  return isName ? { type: "function", function: { name: choice } } : (choice as ToolChoice | undefined);
}

function callOptions(given: ChatcCallOptions): GenerateOptions {
  const { tool_choice: choice, response_format: responseFormat, parallel_tool_calls: parallelToolCalls } = given;
  const renamed = generateOptions({ toolChoice: toolChoiceOf(choice), responseFormat, parallelToolCalls });
  return { ...renamed, ...generateOptions(given), signal: given.signal };
}

/** A LangChain chat model over a chatc model. */
export class ChatcModel extends BaseChatModel<ChatcCallOptions> {
  readonly #fields: ChatcModelFields;
  readonly #id = randomUUID();
  readonly #model: LazyModel;

  constructor(fields: ChatcModelFields) {
    if (!fields?.model) throw new Error("ChatcModel needs { model }: a folder, a Hub id or a loaded model");
    super(fields);
    this.#fields = fields;
    this.#model = new LazyModel(fields.model, fields);
  }

  _llmType(): string {
    return "chatc";
  }

  /** Tells `createAgent` to ask for a response format, which needs nothing of the template. */
  override get profile(): ModelProfile {
    return { structuredOutput: true, toolChoice: true };
  }

  /** LangChain's caches tell models apart by these. */
  override _identifyingParams(): Record<string, unknown> {
    const { model, revision, dtype, template, specialTokens, endpoint, endpointModel } = this.#fields;
    const isNamed = typeof model === "string" && typeof template !== "object";
    const identity = isNamed
      ? { model, template, revision, dtype, specialTokens, endpoint, endpointModel }
      : { instance: this.#id };
    const variables = variablesOf(this.#fields);
    return { ...identity, variables, emulateTools: this.#fields.emulateTools, ...generateOptions(this.#fields) };
  }

  override bindTools(
    tools: BindToolsInput[],
    options?: Partial<ChatcCallOptions>,
  ): Runnable<BaseLanguageModelInput, AIMessageChunk, ChatcCallOptions> {
    const strict = options?.strict;
    // In OpenAI's shape they are plain data, as caches and traces need.
    const plain = tools.map((tool) => convertToOpenAITool(tool));
    const marked = strict ? plain.map((tool) => ({ ...tool, function: { ...tool.function, strict } })) : plain;
    return this.withConfig({ ...options, tools: marked });
  }

  override withStructuredOutput<Output extends Fields = Fields>(
    schema: OutputSchema<Output>,
    config?: StructuredOutputMethodOptions<false>,
  ): Runnable<BaseLanguageModelInput, Output>;
  override withStructuredOutput<Output extends Fields = Fields>(
    schema: OutputSchema<Output>,
    config?: StructuredOutputMethodOptions<true>,
  ): Runnable<BaseLanguageModelInput, { raw: BaseMessage; parsed: Output }>;
  override withStructuredOutput(schema: Fields, config?: StructuredOutputMethodOptions<boolean>): Runnable {
    const template = async (signal?: AbortSignal): Promise<Template> =>
      (await this.#model.get(signal)).tokenizer.template;
    return structuredOutput(this, template, schema, config);
  }

  override async *_streamResponseChunks(
    messages: BaseMessage[],
    options: this["ParsedCallOptions"],
    run?: CallbackManagerForLLMRun,
  ): AsyncGenerator<ChatGenerationChunk> {
    const request = requestOf(messages, options.tools, overriding(variablesOf(this.#fields), variablesOf(options)));
    const chosen = { ...generateOptions(this.#fields), ...callOptions(options) };
    const model = await this.#model.get(options.signal);
    for await (const chunk of chunksOf(model.stream(request, { ...chosen, callPieces: chosen.callPieces ?? true }))) {
      await run?.handleLLMNewToken(chunk.text, undefined, undefined, undefined, undefined, { chunk });
      yield chunk;
    }
  }

  override _streamChatModelEvents(
    messages: BaseMessage[],
    options: this["ParsedCallOptions"],
    run?: CallbackManagerForLLMRun,
  ): AsyncGenerator<ChatModelStreamEvent> {
    return convertChunksToEvents(asBlocks(this._streamResponseChunks(messages, options, run)), options);
  }

  async _generate(
    messages: BaseMessage[],
    options: this["ParsedCallOptions"],
    run?: CallbackManagerForLLMRun,
  ): Promise<ChatResult> {
    let whole = new ChatGenerationChunk({ message: new AIMessageChunk(""), text: "" });
    for await (const chunk of this._streamResponseChunks(messages, { ...options, callPieces: false }, run))
      whole = whole.concat(chunk);
    return { generations: [whole] };
  }

  /** Frees a model that this one loaded. A model that was given stays its owner's. */
  dispose(): Promise<void> {
    return this.#model.dispose();
  }
}
