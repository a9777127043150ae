// What a model is asked to write for a chat: a new message or more of the last one, and under which rules.
import { badRequest } from "../../runtime/chat/request.ts";
import type { Template } from "../../runtime/chat/template.ts";
import { type Chat, type ChatMessage, describePath, isInContent } from "../model/chat.ts";
import { IMAGE_TYPE } from "../model/parts.ts";
import { type Constraints, planRules, type Rules } from "./rules.ts";

export interface PlanOptions extends Constraints {
  /** For a caller that only wants the prompt: `add_generation_prompt: false` gives the finished chat, as in transformers. */
  mayFinish?: boolean;
  /** For a caller that may hand the media to a model itself. */
  keepsMedia?: boolean;
  /** For a model that sees images, and no other media. */
  takesImages?: boolean;
  /** What keeps a model that has a vision half from taking images. */
  visionRefusal?: string;
}

export interface Plan extends Omit<Rules, "variables"> {
  /** Says whether it is continued or gets a generation prompt. */
  chat: Chat;
}

/** A template prints only a placeholder for these. Whether it prints a part of any other type is for `adapt` to check. */
const MEDIA = /image|audio|video|file/;

function refuseMedia({ messages }: Chat, { takesImages, visionRefusal }: PlanOptions): void {
  const taken = takesImages ? "text and images" : visionRefusal ? `text. ${visionRefusal}` : "text";
  for (const part of messages.flatMap(({ parts }) => parts)) {
    if (part.type === "media" && MEDIA.test(part.kind) && !(takesImages && IMAGE_TYPE.test(part.kind)))
      badRequest(
        `${describePath(part.path)} is not supported: its type is ${part.kind}, and the model gets only ${taken}`,
      );
  }
}

/** A message with no content is continued as an empty one is. */
function asPrefill(message: ChatMessage, continues: string): ChatMessage {
  const { calls, parts, path } = message;
  if (calls.length && continues === "content")
    badRequest(`${describePath(calls[0].path)} has no result. Add it, or set add_generation_prompt for a new turn`);
  if (continues !== "content" || parts.some((part) => isInContent(part) && part.type !== "reasoning")) return message;
  const form = parts.some(isInContent) ? message.form : "string";
  return { ...message, form, parts: [...parts, { type: "text", text: "", author: "assistant", path }] };
}

/** As in transformers' pipeline, a chat gets a generation prompt unless it ends with an assistant's message. */
export function planReply(template: Template, given: Chat, options: PlanOptions = {}): Plan {
  if (!options.keepsMedia) refuseMedia(given, options);
  const { variables, ...rules } = planRules(template, given, options);
  const { messages, addsGenerationPrompt: isPrompted } = given;
  const last = messages[messages.length - 1];
  const isOpen = last.role === "assistant" && (options.mayFinish ? isPrompted === undefined : !isPrompted);
  const continues = given.continues ?? (isOpen && "content");
  const chat: Chat = {
    ...given,
    messages: continues ? messages.with(-1, asPrefill(last, continues)) : messages,
    addsGenerationPrompt: isPrompted ?? !continues,
    continues,
    variables,
  };
  return { ...rules, chat };
}
