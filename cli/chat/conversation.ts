import type { ReadStream } from "node:tty";
import type { ChatModel, GenerateOptions } from "../../inference/index.ts";
import { Conversation } from "../../inference/model/conversation.ts";
import { describeFailure } from "../../sources/failure.ts";
import { readImages, withImages } from "../images.ts";
import { describePlacement } from "../model-source.ts";
import { type Outputs, ReplyPrinter } from "../reply-printer.ts";
import { pipedQuestions, typedQuestions } from "./questions.ts";

const CLEAR = "/clear";
/** A terminal puts quotes around the path of a file that is dropped on it. */
const IMAGE = /^\/image(?:\s+(["']?)(.*)\1)?$/;

async function printAnswer(
  conversation: Conversation,
  content: string | object[],
  options: GenerateOptions,
  outputs: Outputs,
): Promise<void> {
  const printer = new ReplyPrinter(outputs);
  const start = performance.now();
  try {
    const { finishReason, usage } = await printer.print(conversation.ask(content, options));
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
  firstImages: Uint8Array[] = [],
): Promise<number> {
  const { stdin, stderr } = streams;
  const conversation = new Conversation(model, system, [], variables);
  const images = [...firstImages];
  let failures = 0;
  if (stdin.isTTY) {
    stderr.write(
      `Running on ${describePlacement(model)}\nCtrl-C stops a reply, or exits at the prompt. ${CLEAR} starts again. /image PATH adds an image to the next message.\n`,
    );
  }

  for await (const { text, signal } of stdin.isTTY ? typedQuestions(stdin, stderr) : pipedQuestions(stdin)) {
    if (!text.trim()) continue;
    if (stdin.isTTY && text.trim() === CLEAR) {
      conversation.clear();
      images.length = 0;
      continue;
    }
    try {
      const [isImage, , path] = IMAGE.exec(text.trim()) ?? [];
      if (isImage && !path) throw new Error("/image needs the path of a file");
      if (isImage) images.push(...(await readImages([path])));
      else await printAnswer(conversation, withImages(images.splice(0), text), { ...options, signal }, streams);
    } catch (error) {
      failures++;
      stderr.write(`chatc: ${describeFailure(error)}\n`);
      if (stdin.isTTY) stderr.write(`That message was left out. ${CLEAR} starts again.\n`);
    }
  }
  if (images.length) stderr.write("chatc: No message followed the last image, so the model never saw it.\n");
  return failures + Math.sign(images.length);
}
