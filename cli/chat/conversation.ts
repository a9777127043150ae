import type { ReadStream } from "node:tty";
import type { ChatModel, GenerateOptions } from "../../inference/index.ts";
import { Conversation } from "../../inference/model/conversation.ts";
import { describeFailure } from "../../sources/failure.ts";
import { describePlacement } from "../model-source.ts";
import { type Outputs, ReplyPrinter } from "../reply-printer.ts";
import { pipedQuestions, typedQuestions } from "./questions.ts";

const CLEAR = "/clear";

async function printAnswer(
  conversation: Conversation,
  text: string,
  options: GenerateOptions,
  outputs: Outputs,
): Promise<void> {
  const printer = new ReplyPrinter(outputs);
  const start = performance.now();
  try {
    const { finishReason, usage } = await printer.print(conversation.ask(text, options));
    if (conversation.dropped)
      printer.note(`[the ${conversation.dropped} oldest messages were dropped, to fit the context window]`);
    const speed = (1000 * usage.completionTokens) / (performance.now() - start);
    const cut = finishReason === "length" ? ", cut off at the token limit" : "";
    printer.note(`[${usage.completionTokens} tokens, ${speed.toFixed(1)} tokens/s${cut}]`);
  } catch (error) {
    if (!options.signal?.aborted) throw error;
    printer.note("[stopped]");
  }
}

/** Answers each line of input until it ends, and gives the number of turns that failed. */
export async function converse(
  model: ChatModel,
  options: GenerateOptions,
  system: string | undefined,
  streams: Outputs & { stdin: ReadStream },
  variables?: Record<string, unknown>,
): Promise<number> {
  const { stdin, stderr } = streams;
  const conversation = new Conversation(model, system, [], variables);
  let failures = 0;
  if (stdin.isTTY) {
    stderr.write(
      `Running on ${describePlacement(model)}\nCtrl-C stops a reply, or exits at the prompt. ${CLEAR} starts again.\n`,
    );
  }

  for await (const { text, signal } of stdin.isTTY ? typedQuestions(stdin, stderr) : pipedQuestions(stdin)) {
    if (!text.trim()) continue;
    if (stdin.isTTY && text.trim() === CLEAR) {
      conversation.clear();
      continue;
    }
    try {
      await printAnswer(conversation, text, { ...options, signal }, streams);
    } catch (error) {
      failures++;
      stderr.write(`chatc: ${describeFailure(error)}\n`);
      if (stdin.isTTY) stderr.write(`That message was left out. ${CLEAR} starts again.\n`);
    }
  }
  return failures;
}
