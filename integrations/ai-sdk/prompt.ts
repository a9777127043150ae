// The AI SDK's prompt, in OpenAI's shape.
import {
  type LanguageModelV3FilePart,
  type LanguageModelV3Message,
  type LanguageModelV3ToolResultOutput,
  type LanguageModelV3ToolResultPart,
  UnsupportedFunctionalityError,
} from "@ai-sdk/provider";
import type { Message } from "../../runtime/chat/request.ts";
import { assistantMessage, type PastCall } from "../history.ts";

type Part = Exclude<LanguageModelV3Message["content"], string>[number];

function refuse(functionality: string): never {
  throw new UnsupportedFunctionalityError({
    functionality,
    message: `chatc's models read only text, and the prompt has ${functionality}`,
  });
}

function fileText({ data, mediaType }: LanguageModelV3FilePart): string {
  if (!/^text(?:\/|$)|^application\/json$/.test(mediaType)) refuse(`a file of type ${mediaType}`);
  if (typeof data === "string") return Buffer.from(data, "base64").toString();
  if (data instanceof Uint8Array) return new TextDecoder().decode(data);
  // AI SDK 7 passes a file that was given as text in its own shape.
  return "text" in data && typeof data.text === "string" ? data.text : refuse("a reference to a file");
}

function textOf(part: Part): string {
  if (part.type === "text") return part.text;
  return part.type === "file" ? fileText(part) : refuse(`a part of type "${part.type}"`);
}

const contentOf = (texts: string[]): unknown =>
  texts.length === 1 ? texts[0] : texts.map((text) => ({ type: "text", text }));

function outputOf(output: LanguageModelV3ToolResultOutput): unknown {
  if (output.type === "execution-denied") return output.reason ?? "The user denied this call.";
  if (output.type === "text" || output.type === "error-text") return output.value;
  if (output.type !== "content") return JSON.stringify(output.value);
  return contentOf(
    output.value.map((part) => (part.type === "text" ? part.text : refuse(`a tool's result of type "${part.type}"`))),
  );
}

function resultMessage({ toolCallId, output }: LanguageModelV3ToolResultPart): Message {
  return { role: "tool", tool_call_id: toolCallId, content: outputOf(output) };
}

/** A provider that runs tools itself leaves their results among the assistant's parts. Each ends a message. */
function assistantMessages(parts: Part[]): Message[] {
  const messages: Message[] = [];
  let turn: { content: string; reasoning: string; calls: PastCall[] } | undefined;
  for (const part of parts) {
    if (part.type === "tool-result") {
      if (turn) messages.push(assistantMessage(turn.content, turn.reasoning, turn.calls));
      messages.push(resultMessage(part));
      turn = undefined;
      continue;
    }
    turn ??= { content: "", reasoning: "", calls: [] };
    if (part.type === "reasoning") turn.reasoning += part.text;
    else if (part.type === "tool-call") {
      const written = part.providerOptions?.chatc?.argumentsText;
      turn.calls.push({ id: part.toolCallId, name: part.toolName, values: part.input, written });
    } else turn.content += textOf(part);
  }
  return turn ? [...messages, assistantMessage(turn.content, turn.reasoning, turn.calls)] : messages;
}

export function messagesOf(prompt: LanguageModelV3Message[]): Message[] {
  return prompt.flatMap(({ role, content }) => {
    if (role === "system") return [{ role, content }];
    if (role === "user") return [{ role, content: contentOf(content.map(textOf)) }];
    if (role === "assistant") return assistantMessages(content);
    // An approval is the SDK's business: the model sees the result that it led to.
    return content.filter((part) => part.type === "tool-result").map(resultMessage);
  });
}
