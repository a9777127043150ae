import type { Command } from "commander";
import type { Request } from "../compiler/index.ts";
import { generateOptions, type ModelFlags, modelCommand, openModel } from "./model-source.ts";

export function addGenerate(program: Command): void {
  modelCommand(program, "generate")
    .description("stream a model's reply to one message")
    .argument("<prompt>", "the user's message")
    .action((model: string, content: string, flags: ModelFlags) =>
      printReply(model, { messages: [{ role: "user", content }], add_generation_prompt: true }, flags),
    );
}

/** Loads a model and streams its reply to standard output. */
export async function printReply(source: string, request: Request, flags: ModelFlags): Promise<void> {
  const model = await openModel(source, flags);
  try {
    for await (const event of model.stream(request, generateOptions(flags))) {
      if (event.type === "content") process.stdout.write(event.text);
      if (event.type === "reasoning") process.stderr.write(event.text);
      if (event.type !== "done") continue;
      process.stdout.write("\n");
      if (event.finishReason === "length") console.error("The reply was cut off at the token limit.");
    }
  } finally {
    await model.dispose();
  }
}
