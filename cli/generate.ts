import type { Command } from "commander";
import type { Request } from "../chat/index.ts";
import { describePlacement, generateOptions, type ModelFlags, modelCommand, openModel } from "./model-source.ts";
import { ReplyPrinter } from "./reply-printer.ts";

export function addGenerate(program: Command): void {
  modelCommand(program, "generate")
    .description("stream a model's reply to one message")
    .argument("<prompt>", "the user's message")
    .option("--system <text>", "a system message to put before it")
    .action((model: string, content: string, { system, ...flags }: ModelFlags & { system?: string }) => {
      const opening = system === undefined ? [] : [{ role: "system", content: system }];
      return printReply(model, { messages: [...opening, { role: "user", content }] }, flags);
    });
}

/** Loads a model and streams its reply to standard output. */
export async function printReply(source: string, request: Request, flags: ModelFlags): Promise<void> {
  const model = await openModel(source, flags);
  if (process.stderr.isTTY) console.error(`Running on ${describePlacement(model)}`);
  try {
    const { finishReason } = await new ReplyPrinter(process).print(model.stream(request, generateOptions(flags)));
    if (finishReason === "length") console.error("The reply was cut off at the token limit.");
  } finally {
    await model.dispose();
  }
}
