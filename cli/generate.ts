import type { Command } from "commander";
import type { Request } from "../chat/index.ts";
import { parseJson } from "../runtime/json/parse.ts";
import { readText } from "../sources/disk.ts";
import { imageOption, readImages, withImages } from "./images.ts";
import { describePlacement, generateOptions, type ModelFlags, modelCommand, openModel } from "./model-source.ts";
import { ReplyPrinter } from "./reply-printer.ts";

interface GenerateFlags extends ModelFlags {
  system?: string;
  tools?: string;
  image?: string[];
}

export function addGenerate(program: Command): void {
  modelCommand(program, "generate")
    .description("stream a model's reply to one message")
    .argument("<prompt>", "the user's message")
    .option("--system <text>", "a system message to put before the prompt")
    .option("--tools <file>", "a JSON file with a list of tools; each call is printed as a line of JSON")
    .addOption(imageOption("an image to put before the message"))
    .action(generate);
}

async function generate(
  source: string,
  prompt: string,
  { system, tools, image, ...flags }: GenerateFlags,
): Promise<void> {
  const content = withImages(await readImages(image), prompt);
  const opening = system === undefined ? [] : [{ role: "system", content: system }];
  const offered = tools !== undefined && { tools: parseJson(await readText(tools), tools) };
  return printReply(
    source,
    { ...flags.var, messages: [...opening, { role: "user", content }], ...offered } as Request,
    flags,
  );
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
