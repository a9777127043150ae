// The AI SDK's prompt, in OpenAI's shape.
import {
  type LanguageModelV3FilePart,
  type LanguageModelV3Message,
  type LanguageModelV3ToolResultOutput,
  UnsupportedFunctionalityError,
} from "@ai-sdk/provider";
import { describePath } from "../../chat/model/chat.ts";
import { base64Url, ConvertedMessages, contentOf, imagePart } from "../../chat/model/converted.ts";
import type { Message } from "../../runtime/chat/request.ts";
import type { Path } from "../../runtime/values/origin.ts";

type Part = Exclude<LanguageModelV3Message["content"], string>[number];
type ResultPart = Extract<LanguageModelV3ToolResultOutput, { type: "content" }>["value"][number];

function refuse(functionality: string, path: Path): never {
  throw new UnsupportedFunctionalityError({
    functionality,
    message: `${describePath(path)} is ${functionality}, which the model can't read`,
  });
}

function fileText({ data, mediaType }: LanguageModelV3FilePart, path: Path): string {
  if (!/^text(?:\/|$)|^application\/json$/.test(mediaType)) refuse(`a file of type ${mediaType}`, path);
  if (typeof data === "string") return Buffer.from(data, "base64").toString();
  if (data instanceof Uint8Array) return new TextDecoder().decode(data);
  // AI SDK 7 passes a file that was given as text in its own shape.
  return "text" in data && typeof data.text === "string" ? data.text : refuse("a reference to a file", path);
}

function textOf(part: Part, path: Path): string {
  if (part.type === "text") return part.text;
  return part.type === "file" ? fileText(part, path) : refuse(`a part of type "${part.type}"`, path);
}

/** Undefined for a part that holds no image. AI SDK 7 may give "image" alone as the media type. */
function imageOf(part: Part | ResultPart): object | undefined {
  const mediaType = "mediaType" in part ? part.mediaType : undefined;
  if (!part.type.startsWith("image-") && !/^image(?:\/|$)/.test(mediaType ?? "")) return undefined;
  const data = "url" in part ? part.url : "data" in part && part.data;
  if ("url" in part || data instanceof URL) return imagePart(`${data}`);
  if (typeof data === "string") return imagePart(base64Url(data, mediaType));
  return data instanceof Uint8Array ? imagePart(data) : undefined;
}

function outputOf(output: LanguageModelV3ToolResultOutput, path: Path, seesImages: boolean): unknown {
  if (output.type === "execution-denied") return output.reason ?? "The user denied this call.";
  if (output.type === "text" || output.type === "error-text") return output.value;
  if (output.type !== "content") return JSON.stringify(output.value);
  return contentOf(
    output.value.map((part, index) =>
      part.type === "text"
        ? part.text
        : (seesImages && imageOf(part)) || refuse(`a tool's result of type "${part.type}"`, [...path, "value", index]),
    ),
  );
}

/** A provider that runs tools itself leaves their results among the assistant's parts. Each ends a message. */
function addPart(converted: ConvertedMessages, part: Part, path: Path, seesImages: boolean): void {
  if (part.type === "tool-result") {
    const content = [...path, "output"];
    const result = { role: "tool", tool_call_id: part.toolCallId, content: outputOf(part.output, content, seesImages) };
    converted.add(result, path, { content: part.output.type === "content" ? [...content, "value"] : content });
  } else if (part.type === "tool-call") {
    const written = part.providerOptions?.chatc?.argumentsText;
    converted.addCall({ id: part.toolCallId, name: part.toolName, values: part.input, written }, path);
  } else if (part.type === "reasoning") converted.addText("reasoning_content", part.text, path);
  // An approval is the SDK's business: the model sees the result that it led to.
  else if (part.type !== "tool-approval-response") converted.addText("content", textOf(part, path), path);
}

export function messagesOf(prompt: LanguageModelV3Message[], seesImages: boolean): Message[] {
  const converted = new ConvertedMessages();
  for (const [index, { role, content }] of prompt.entries()) {
    const path = ["prompt", index];
    const pathOf = (place: number): Path => [...path, "content", place];
    if (role === "system") converted.add({ role, content }, path);
    else if (role === "user") {
      const parts = content.map((part, place) => (seesImages && imageOf(part)) || textOf(part, pathOf(place)));
      converted.add({ role, content: contentOf(parts) }, path);
    } else for (const [place, part] of content.entries()) addPart(converted, part, pathOf(place), seesImages);
    converted.endTurn();
  }
  return converted.messages;
}
