import { Command } from "commander";
import metadata from "../package.json" with { type: "json" };
import { addCache } from "./cache.ts";
import { addChat } from "./chat.ts";
import { addCheck } from "./check.ts";
import { addCompile } from "./compile.ts";
import { addDataset } from "./dataset.ts";
import { addDiff } from "./diff.ts";
import { addFormat } from "./format.ts";
import { addGenerate } from "./generate.ts";
import { addPlayground } from "./playground.ts";
import { addRender } from "./render.ts";
import { addSave } from "./save.ts";
import { addServe } from "./serve.ts";
import { addTag } from "./tag.ts";

/** Every command, with its flags. The manual's tables are made from this too. */
export function createProgram(): Command {
  const program = new Command("chatc")
    .description("Compile and render chat templates exactly as Python transformers does, and generate replies.")
    .version(metadata.version)
    .showHelpAfterError("(add --help for usage)")
    .exitOverride();
  for (const addCommand of [
    addCompile,
    addRender,
    addSave,
    addCheck,
    addDiff,
    addFormat,
    addTag,
    addDataset,
    addGenerate,
    addChat,
    addServe,
    addPlayground,
    addCache,
  ])
    addCommand(program);

  return program;
}
