/** `count` is a number of tokens, or words that bound it. */
export function promptTooLong(count: number | string, contextLength: number): Error {
  return new Error(
    `The prompt has ${count} tokens, which leaves no room for a reply in the model's context window of ` +
      `${contextLength} tokens. Shorten the chat.`,
  );
}

export function roomForReply(promptTokens: number, contextLength: number): number {
  if (promptTokens === 0) throw new Error("The template gives an empty prompt for this request");
  if (promptTokens >= contextLength) throw promptTooLong(promptTokens, contextLength);
  return contextLength - promptTokens;
}
