// LangChain's messages and tools, in OpenAI's shape.
import type { BindToolsInput } from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage, ChatMessage, ToolMessage } from "@langchain/core/messages";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { base64Url, writePastCall } from "../../chat/model/converted.ts";
import { badRequest, type Message, type Request } from "../../runtime/chat/request.ts";

const ROLES: Record<string, string> = { human: "user", ai: "assistant", system: "system", tool: "tool" };
/** Blocks that repeat a message's `tool_calls`. */
const CALL_BLOCKS = ["tool_call", "tool_call_chunk", "invalid_tool_call", "tool_use"];

function assistantFields(message: AIMessage): Message {
  const { content, tool_calls: calls = [], additional_kwargs: extra } = message;
  const blocks = typeof content === "string" ? [] : content;
  const thoughts = blocks.filter(({ type }) => type === "reasoning");
  const said = blocks.filter(({ type }) => type !== "reasoning" && !CALL_BLOCKS.includes(type));
  const texts = (extra.arguments_text ?? {}) as Record<string, unknown>;
  const reasoning = extra.reasoning_content ?? thoughts.map((block) => block.reasoning).join("");
  const written = calls.map(({ id, name, args }) =>
    writePastCall({ id, name, values: args, written: id && texts[id] }),
  );
  return {
    role: "assistant",
    content: typeof content === "string" ? content : said,
    ...(reasoning ? { reasoning_content: reasoning } : {}),
    ...(written.length > 0 && { tool_calls: written }),
  };
}

/** LangChain's blocks hold an image as `data` or `url`. Those in OpenAI's or Anthropic's shape are read as they are. */
function plainBlock(block: Record<string, unknown>): object {
  const { data, ...others } = block;
  const mediaType = block.mimeType ?? block.mime_type;
  const isImage = block.type === "image" || (block.type === "file" && `${mediaType}`.startsWith("image/"));
  const image = isImage && (typeof data === "string" ? base64Url(data, mediaType) : (data ?? block.url));
  return image ? { ...others, type: "image", image } : block;
}

function plainMessage(message: BaseMessage, index: number): Message {
  const { type, content, name } = message;
  const role = ChatMessage.isInstance(message) ? message.role : ROLES[type];
  return {
    role: role ?? badRequest(`messages[${index}] is of the type "${type}", which has no role in a chat template`),
    content: Array.isArray(content) ? content.map((block) => (block?.type ? plainBlock(block) : block)) : content,
    ...(name && { name }),
    ...(AIMessage.isInstance(message) && assistantFields(message)),
    ...(ToolMessage.isInstance(message) && { tool_call_id: message.tool_call_id }),
  };
}

export function requestOf(messages: BaseMessage[], tools: BindToolsInput[] | undefined, variables?: object): Request {
  return {
    ...variables,
    messages: messages.map(plainMessage),
    ...(tools && { tools: tools.map((tool) => convertToOpenAITool(tool)) }),
  };
}
