import { badRequest } from "../../runtime/chat/request.ts";
import { ModelError } from "../../workers/model-error.ts";

export class PromptTooLong extends ModelError {
  /** `count` is a number of tokens, or words that bound it. */
  constructor(count: number | string, contextLength: number) {
    super(
      "context-length",
      `The prompt has ${count} tokens, which leaves no room for a reply in the model's context window of ` +
        `${contextLength} tokens. Shorten the chat.`,
    );
  }
}

export function roomForReply(promptTokens: number, contextLength: number): number {
  if (promptTokens === 0) badRequest("The template gives an empty prompt for this request");
  if (promptTokens >= contextLength) throw new PromptTooLong(promptTokens, contextLength);
  return contextLength - promptTokens;
}

export function chooseWindow(asked: number | undefined, own: number): number {
  if (asked === undefined || asked <= own) return asked ?? own;
  throw new ModelError("context-length", `contextLength is ${asked}, but the model's window is only ${own} tokens`);
}
