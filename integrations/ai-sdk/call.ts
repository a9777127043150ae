// The AI SDK's settings of a call, as a request and the options of `generate`.

import type { LanguageModelV3CallOptions, SharedV3Warning } from "@ai-sdk/provider";
import type { Request, Template } from "../../chat/index.ts";
import { overriding, THINKING_NAMES } from "../../chat/model/thinking.ts";
import type { ResponseFormat, ToolChoice } from "../../chat/plan/rules.ts";
import { readsVariable } from "../../chat/probe/prober.ts";
import { type GenerateOptions, pickOptions, REPLY_OPTIONS } from "../../inference/options/options.ts";
import type { PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { messagesOf } from "./prompt.ts";
import type { ChatcSettings } from "./provider.ts";

/** AI SDK 7 adds `reasoning`. */
type Call = LanguageModelV3CallOptions & { reasoning?: string };
type Warn = (feature: string, details: string) => void;

function toolsOf({ tools = [] }: Call, warn: Warn): object[] {
  return tools.flatMap((tool) => {
    if (tool.type !== "function") {
      warn(`tool ${tool.name}`, "It is another provider's own tool, so it is left out.");
      return [];
    }
    const { name, description, inputSchema: parameters, inputExamples, strict } = tool;
    if (inputExamples?.length) warn(`inputExamples of ${name}`, "addToolInputExamplesMiddleware can show them.");
    const described = { name, ...(description && { description }), parameters, ...(strict && { strict }) };
    return [{ type: "function", function: described }];
  });
}

function toolChoiceOf({ toolChoice: choice }: Call): ToolChoice | undefined {
  if (choice?.type === "tool") return { type: "function", function: { name: choice.toolName } };
  // The SDK says "auto" where the app said nothing.
  return choice?.type === "auto" ? undefined : choice?.type;
}

function responseFormatOf({ responseFormat: format }: Call): ResponseFormat | undefined {
  if (format?.type !== "json") return undefined;
  const { name = "response", description, schema } = format;
  if (!schema) return { type: "json_object" };
  return { type: "json_schema", json_schema: { name, ...(description && { description }), schema } };
}

function reasoningVariables({ reasoning }: Call, template: Template, warn: Warn): Record<string, unknown> {
  if (!reasoning || reasoning === "provider-default") return {};
  if (!THINKING_NAMES.some((name) => readsVariable(template, name)))
    warn("reasoning", "The template has no variable for thinking or effort.");
  return { reasoning_effort: reasoning };
}

export function planCall(
  call: Call,
  settings: ChatcSettings,
  { template, settings: { processor } }: PromptTokenizer,
): { request: Request; options: GenerateOptions; warnings: SharedV3Warning[] } {
  const warnings: SharedV3Warning[] = [];
  const warn: Warn = (feature, details) => warnings.push({ type: "unsupported", feature, details });

  const { variables, ...own } = (call.providerOptions?.chatc ?? {}) as ChatcSettings;
  for (const name of Object.keys(own).filter((key) => !Object.hasOwn(REPLY_OPTIONS, key)))
    warn(`providerOptions.chatc.${name}`, "A call takes `variables` and the options of chatc's `generate`.");
  // The SDK adds its own user-agent to every call.
  if (Object.keys(call.headers ?? {}).some((name) => name.toLowerCase() !== "user-agent"))
    warn("headers", "chatc sends none. An endpoint's key is the setting `endpointKey`.");

  const tools = toolsOf(call, warn);
  const request = {
    ...overriding(overriding(settings.variables, reasoningVariables(call, template, warn)), variables),
    messages: messagesOf(call.prompt, processor !== undefined),
    tools,
  };
  const { temperature, topK, topP, presencePenalty, frequencyPenalty, seed } = call;
  const standard = {
    ...{ temperature, topK, topP, presencePenalty, frequencyPenalty, seed },
    maxNewTokens: call.maxOutputTokens,
    stop: call.stopSequences,
    toolChoice: toolChoiceOf(call),
    responseFormat: responseFormatOf(call),
  };
  const layers = [settings, standard, own].map((layer) => pickOptions(REPLY_OPTIONS, layer));
  return { request, options: Object.assign({ signal: call.abortSignal }, ...layers), warnings };
}
