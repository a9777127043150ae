import type { Command } from "commander";
import { parseTime } from "./flags.ts";
import { readDefinition, type SourceFlags, templateCommand } from "./template-source.ts";

interface RenderFlags extends SourceFlags {
  addGenerationPrompt?: true;
  now?: Date;
}

export function addRender(program: Command): void {
  templateCommand(program, "render")
    .description("print the prompt for a request, with no newline added")
    .argument("[request]", "a JSON file with a request or a list of messages (default: standard input)")
    .option("--add-generation-prompt", "end with the start of the assistant's turn")
    .option("--now <time>", "the time that strftime_now sees, such as 2025-01-31T09:30", parseTime)
    .action(render);
}

async function render(source: string, requestFile: string | undefined, flags: RenderFlags): Promise<void> {
  const [definition, { compileDefinition }, { readRequest }] = await Promise.all([
    readDefinition(source, flags),
    import("../compiler/compile.ts"),
    import("./request.ts"),
  ]);
  const template = compileDefinition(definition);
  const request = await readRequest(requestFile ?? "-", flags.addGenerationPrompt && { add_generation_prompt: true });
  process.stdout.write(template.apply(request, { now: flags.now }));
}
