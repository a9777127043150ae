import type { Command } from "commander";
import type { ChatModel, GenerateOptions, ModelOptions } from "../inference/index.ts";
import { ENGINE_OPTIONS, type EngineOptions, pickOptions, REPLY_OPTIONS } from "../inference/options/options.ts";
import { variableOption } from "./flags.ts";
import { addTableFlags } from "./table-flags.ts";

export type ModelFlags = EngineOptions &
  Pick<ModelOptions, "template" | "revision"> &
  GenerateOptions & { var?: Record<string, unknown> };

/** A command whose first argument is a model, with the flags that say how to load it and how it replies. */
export function modelCommand(program: Command, name: string): Command {
  const command = program
    .command(name)
    .argument("<model>", "a model folder, a .gguf file or a Hub id, which may end like :Q4_K_M");
  addTableFlags(command, REPLY_OPTIONS);
  addTableFlags(command, ENGINE_OPTIONS);
  return command
    .addOption(variableOption())
    .option("--template <source>", "a template to use in place of the model's own")
    .option("--revision <revision>", "a branch, tag or commit on the Hub");
}

export function modelOptions(flags: ModelFlags): ModelOptions {
  return { ...pickOptions(ENGINE_OPTIONS, flags), template: flags.template, revision: flags.revision };
}

export function generateOptions(flags: ModelFlags): GenerateOptions {
  return pickOptions(REPLY_OPTIONS, flags);
}

/** Loads a model, with a progress bar for its downloads and its conversion. */
export async function openModel(source: string, flags: ModelFlags): Promise<ChatModel> {
  const [{ loadModel }, { withProgress }] = await Promise.all([
    import("../inference/index.ts"),
    import("./progress.ts"),
  ]);
  return withProgress((onProgress) => loadModel(source, { ...modelOptions(flags), onProgress }));
}

/** The device that was taken, then a line for each that wasn't. */
export function describePlacement({ device, dtype, passedOver }: ChatModel): string {
  const reasons = passedOver.map((other) => `\n  not ${other.device}: ${other.reason.split("\n")[0]}`);
  return `${device}${dtype ? `, in ${dtype}` : ""}${reasons.join("")}`;
}
