import { type Command, Option } from "commander";
import { DEVICES } from "../inference/engine/devices.ts";
import type { ChatModel, GenerateOptions, ModelOptions } from "../inference/index.ts";
import { DTYPES } from "../inference/weights/dtype.ts";
import { parseAmount, parseCount, parseFraction, parsePositive, parseWhole } from "./flags.ts";
import { controlTokensOption } from "./token-flags.ts";

export type ModelFlags = Pick<ModelOptions, "device" | "dtype" | "template" | "revision"> & GenerateOptions;

/** A command whose first argument is a model, with the flags that say how to load it and how it replies. */
export function modelCommand(program: Command, name: string): Command {
  return program
    .command(name)
    .argument("<model>", "a model folder or a Hub id")
    .option("--temperature <number>", "0 always takes the likeliest token", parseAmount)
    .option("--max-new-tokens <count>", "stop after this many tokens", parseCount)
    .option("--top-k <count>", "sample among this many of the likeliest tokens; 0 for all", parseWhole)
    .option("--top-p <fraction>", "sample among the fewest tokens that reach this probability", parseFraction)
    .option("--min-p <fraction>", "drop tokens less likely than this fraction of the likeliest", parseFraction)
    .option("--repetition-penalty <number>", "above 1, makes tokens already seen less likely", parsePositive)
    .option("--seed <number>", "the same seed gives the same reply", parseWhole)
    .option("--stop <text>", "end the reply before this text (repeatable)", collectStop)
    .addOption(controlTokensOption("escape"))
    .addOption(new Option("--device <device>", "where to run").choices(DEVICES))
    .addOption(new Option("--dtype <type>", "the precision of the weights").choices(DTYPES))
    .option("--template <source>", "a template to use in place of the model's own")
    .option("--revision <revision>", "a branch, tag or commit on the Hub");
}

function collectStop(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** Loads a model, with a progress bar for its downloads. */
export async function openModel(source: string, { device, dtype, template, revision }: ModelFlags): Promise<ChatModel> {
  const [{ loadModel }, { withProgress }] = await Promise.all([
    import("../inference/index.ts"),
    import("./progress.ts"),
  ]);
  return withProgress((onProgress) => loadModel(source, { device, dtype, template, revision, onProgress }));
}

export function generateOptions(flags: ModelFlags): GenerateOptions {
  const { temperature, maxNewTokens, topK, topP, minP, repetitionPenalty, seed, stop, controlTokens } = flags;
  return { temperature, maxNewTokens, topK, topP, minP, repetitionPenalty, seed, stop, controlTokens };
}
