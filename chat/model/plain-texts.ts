// Reads the dialects whose messages are plain texts: Alpaca's columns, and transcripts.
import type { Fields } from "../../runtime/values/fields.ts";
import { expectList, expectText, type Located, mustBe, systemMessages, textMessage } from "./expect.ts";

/** Joins the columns as LLaMA-Factory does. A row with no `output` gives a chat that awaits its answer. */
export function fromAlpaca({ instruction, input, output, system, history }: Fields): Located[] {
  const messages = systemMessages(system);
  for (const [index, pair] of expectList(history || [], "history").entries()) {
    const name = `history[${index}]`;
    if (!Array.isArray(pair) || pair.length !== 2) mustBe("a pair, [instruction, output]", name, pair);
    for (const [at, role] of ["user", "assistant"].entries())
      messages.push(textMessage(role, expectText(pair[at], `${name}[${at}]`), "history", index, at));
  }
  const parts = [expectText(instruction, "instruction"), expectText(input ?? "", "input")];
  messages.push(textMessage("user", parts.filter(Boolean).join("\n"), "instruction"));
  if (output != null) messages.push(textMessage("assistant", expectText(output, "output"), "output"));
  return messages;
}

const SPEAKER = /(?:^|\r?\n\r?\n)(System|Human|Assistant):/;

/** Whether a text is a whole chat in the style of Anthropic's HH-RLHF, with a blank line before each speaker. */
export const isTranscript = (text: unknown): text is string =>
  typeof text === "string" && /^\s*(System|Human):/.test(text) && /\n\r?\nAssistant:/.test(text);

/** An empty `Assistant:` at the end of a prompt only asks for the answer, and is no message. */
export function fromTranscript(text: string, column: string, isPrompt: boolean): Located[] {
  const pieces = text.trimStart().split(SPEAKER);
  const messages: Located[] = [];
  for (let at = 1; at < pieces.length; at += 2) {
    const role = pieces[at] === "Human" ? "user" : pieces[at].toLowerCase();
    messages.push(textMessage(role, pieces[at + 1].trim(), column, messages.length));
  }
  const last = messages[messages.length - 1];
  return isPrompt && last.role === "assistant" && !last.content ? messages.slice(0, -1) : messages;
}
