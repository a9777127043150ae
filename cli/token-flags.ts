import { type Command, Option } from "commander";
import type { EncodeOptions } from "../inference/index.ts";
import { ENGINE_OPTIONS } from "../inference/options/options.ts";
import { parseCount } from "./flags.ts";

export interface TokenFlags extends Omit<EncodeOptions, "now"> {
  tokenize?: true;
  tokenizer?: string;
  autoTokenizer?: true;
}

export function controlTokensOption(defaultMode: string): Option {
  const description = `what to do with control tokens in the request's data (default: ${defaultMode})`;
  return new Option("--control-tokens <mode>", description).choices(["parse", "escape", "reject"]);
}

export const autoTokenizerOption = (): Option => new Option("--auto-tokenizer", ENGINE_OPTIONS.autoTokenizer.help);

export function addTokenFlags(command: Command): Command {
  command.option("--tokenize", "print token ids as JSON, in place of the text");
  for (const option of [
    new Option("--mask", "also print which tokens the assistant generates"),
    controlTokensOption("escape"),
    new Option("--max-length <count>", "cut the ids to this many").argParser(parseCount),
    new Option("--tokenizer <source>", "a model or tokenizer.json to use (default: the source's own)"),
    autoTokenizerOption(),
  ]) {
    command.addOption(option.implies({ tokenize: true }));
  }
  return command;
}
