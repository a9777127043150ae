import type { Command } from "commander";
import type { SaveFlags } from "../authoring/save/run.ts";
import { sourceCommand } from "./template-source.ts";

export function addSave(program: Command): void {
  sourceCommand(program, "save")
    .description("write a template into a model folder as chat_template.jinja, and remove the legacy copies")
    .argument("<folder>", "the model's folder; the source itself, to migrate it in place")
    .option("--as <name>", "save it as this named template, such as tool_use, and keep the folder's others")
    .option("--push <repo>", "also commit the templates to this model on the Hub")
    .action(async (source: string, folder: string, flags: SaveFlags) => {
      const { runSave } = await import("../authoring/save/run.ts");
      await runSave(source, folder, flags);
    });
}
