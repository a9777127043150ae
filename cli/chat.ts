import type { Command } from "commander";
import { imageOption, readImages } from "./images.ts";
import { generateOptions, type ModelFlags, modelCommand, openModel } from "./model-source.ts";

interface ChatFlags extends ModelFlags {
  system?: string;
  image?: string[];
}

export function addChat(program: Command): void {
  modelCommand(program, "chat")
    .description("hold a conversation with a model, a line a turn")
    .option("--system <text>", "a system message to start with")
    .addOption(imageOption("an image to put before the first message"))
    .action(chat);
}

async function chat(source: string, flags: ChatFlags): Promise<void> {
  const { converse } = await import("./chat/conversation.ts");
  const images = await readImages(flags.image);
  const model = await openModel(source, flags);
  try {
    const failures = await converse(model, generateOptions(flags), flags.system, process, flags.var, images);
    // Someone at a terminal has seen each error and carried on. A script needs to be told.
    if (failures && !process.stdin.isTTY) process.exitCode = 1;
  } finally {
    await model.dispose();
  }
}
