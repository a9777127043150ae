import type { ReadStream } from "node:tty";
import type { Message } from "../../chat/index.ts";
import type { ChatModel, GenerateOptions } from "../../inference/index.ts";
import { describeFailure } from "../../sources/failure.ts";
import { describePlacement } from "../model-source.ts";
import { type Outputs, ReplyPrinter } from "../reply-printer.ts";
import { pipedQuestions, typedQuestions } from "./questions.ts";

const CLEAR = "/clear";

/** The message to keep: the whole reply, or as much as was shown of one that was stopped. */
async function answer(
  model: ChatModel,
  messages: Message[],
  options: GenerateOptions,
  outputs: Outputs,
): Promise<Message | undefined> {
  const printer = new ReplyPrinter(outputs);
  const start = performance.now();
  try {
    const { message, finishReason, usage } = await printer.print(model.stream({ messages }, options));
    const speed = (1000 * usage.completionTokens) / (performance.now() - start);
    const cut = finishReason === "length" ? ", cut off at the token limit" : "";
    printer.note(`[${usage.completionTokens} tokens, ${speed.toFixed(1)} tokens/s${cut}]`);
    return message;
  } catch (error) {
    if (!options.signal?.aborted) throw error;
    printer.note("[stopped]");
    return printer.content ? { role: "assistant", content: printer.content } : undefined;
  }
}

/** Answers each line of input until it ends, and gives the number of turns that failed. */
export async function converse(
  model: ChatModel,
  options: GenerateOptions,
  system: string | undefined,
  streams: Outputs & { stdin: ReadStream },
): Promise<number> {
  const { stdin, stderr } = streams;
  const opening: Message[] = system === undefined ? [] : [{ role: "system", content: system }];
  let history = opening;
  let failures = 0;
  if (stdin.isTTY) {
    stderr.write(
      `Running on ${describePlacement(model)}\nCtrl-C stops a reply, or exits at the prompt. ${CLEAR} starts again.\n`,
    );
  }

  for await (const { text, signal } of stdin.isTTY ? typedQuestions(stdin, stderr) : pipedQuestions(stdin)) {
    if (!text.trim()) continue;
    if (stdin.isTTY && text.trim() === CLEAR) {
      history = opening;
      continue;
    }
    const messages = [...history, { role: "user", content: text }];
    try {
      const reply = await answer(model, messages, { ...options, signal }, streams);
      // A question with no answer is dropped, since many templates insist that the roles alternate.
      if (reply) history = [...messages, reply];
    } catch (error) {
      failures++;
      stderr.write(`chatc: ${describeFailure(error)}\n`);
      if (stdin.isTTY) stderr.write(`That message was left out. ${CLEAR} starts again.\n`);
    }
  }
  return failures;
}
