import type { BaseLanguageModelInput, StructuredOutputMethodOptions } from "@langchain/core/language_models/base";
import {
  assembleStructuredOutputPipeline,
  createContentParser,
  createFunctionCallingParser,
} from "@langchain/core/language_models/structured_output";
import type { AIMessageChunk } from "@langchain/core/messages";
import { OutputParserException } from "@langchain/core/output_parsers";
import { Runnable, RunnableLambda } from "@langchain/core/runnables";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { adapt, type Template } from "../../chat/index.ts";
import { formatOf } from "../../chat/reply/reply.ts";
import { attempt } from "../../runtime/attempt.ts";
import type { ChatcCallOptions } from "./chat-model.ts";

type Pipeline = Runnable<BaseLanguageModelInput, unknown>;
type Model = Runnable<BaseLanguageModelInput, AIMessageChunk, ChatcCallOptions>;
type Schema = Record<string, unknown>;

/** What both a tool and a response format say of a schema. */
interface Described {
  name: string;
  description?: string;
  schema: Schema;
  strict?: boolean;
}

const toolOf = ({ schema, ...rest }: Described): Schema => ({
  type: "function",
  function: { description: "Takes the answer.", ...rest, parameters: schema },
});

/** What each of LangChain's methods asks of the model. */
const METHODS: Record<string, (described: Described) => Partial<ChatcCallOptions>> = {
  jsonSchema: (described) => ({ responseFormat: { type: "json_schema", json_schema: described } }),
  jsonMode: () => ({ responseFormat: { type: "json_object" } }),
  functionCalling: (described) => ({
    tools: [toolOf(described)],
    tool_choice: { type: "function", function: { name: described.name } },
    parallelToolCalls: false,
  }),
};

function describe(given: Schema, { name, strict }: StructuredOutputMethodOptions<boolean>): Described {
  // A function's definition may stand for its parameters.
  const isFunction = typeof given.name === "string" && typeof given.parameters === "object";
  const schema = toJsonSchema(isFunction ? (given.parameters as Schema) : given) as Schema;
  const { name: ownName, description } = isFunction ? given : schema;
  return {
    name: typeof ownName === "string" ? ownName : (name ?? "extract"),
    ...(typeof description === "string" && { description }),
    schema,
    ...(strict !== undefined && { strict }),
  };
}

/** A model reads a tool's schema, with its descriptions, and never sees a response format. So a tool is better. */
function bestMethod(template: Template, described: Described): string {
  const request = { messages: [{ role: "user", content: "?" }], tools: [toolOf(described)] };
  const showsTools = typeof attempt(() => template.apply(adapt(template, request))) === "string";
  return showsTools && formatOf(template, request).calls ? "functionCalling" : "jsonSchema";
}

/** LangChain's parsers give `undefined` for a missing call, and complete JSON that was cut off. */
class WholeReply extends Runnable<AIMessageChunk, AIMessageChunk> {
  lc_namespace = ["chatc"];

  async invoke(reply: AIMessageChunk): Promise<AIMessageChunk> {
    if (reply.response_metadata.finish_reason !== "length") return reply;
    const remedy = "Raise maxNewTokens, or bound the schema's strings and lists";
    throw new OutputParserException(`The reply ran out of tokens before its JSON ended. ${remedy}.`, reply.text);
  }

  override async *transform(chunks: AsyncGenerator<AIMessageChunk>): AsyncGenerator<AIMessageChunk> {
    for await (const chunk of chunks) yield this.invoke(chunk);
  }
}

export function structuredOutput(
  model: Model,
  loadTemplate: (signal?: AbortSignal) => Promise<Template>,
  schema: Schema,
  config: StructuredOutputMethodOptions<boolean> = {},
): Pipeline {
  const described = describe(schema, config);

  function pipeline(method: string): Pipeline {
    if (!Object.hasOwn(METHODS, method))
      throw new Error(`method must be one of ${Object.keys(METHODS).join(", ")}, not ${JSON.stringify(method)}`);
    const traced = { ls_structured_output_format: { kwargs: { method }, schema: described.schema } };
    const asked = model.withConfig({ ...METHODS[method](described), ...traced });
    const parser =
      method === "functionCalling" ? createFunctionCallingParser(schema, described.name) : createContentParser(schema);
    const whole = new WholeReply();
    // With `includeRaw`, a failure on the parser's side gives null. Without, a parser streams only as a step of its own.
    return config.includeRaw
      ? assembleStructuredOutputPipeline(asked, whole.pipe(parser as Runnable), true, "StructuredOutput")
      : assembleStructuredOutputPipeline(asked.pipe(whole), parser as Runnable, false, "StructuredOutput");
  }

  if (config.method) return pipeline(config.method);
  // LangChain runs the runnable that a function returns, on the same input.
  return RunnableLambda.from(async (_: BaseLanguageModelInput, options) =>
    pipeline(bestMethod(await loadTemplate(options?.signal), described)),
  );
}
