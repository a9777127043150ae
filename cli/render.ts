import { type Command, Option } from "commander";
import { parseTime } from "./flags.ts";
import { readDefinition, type SourceFlags, templateCommand } from "./template-source.ts";
import { addTokenFlags, type TokenFlags } from "./token-flags.ts";

export interface RenderFlags extends SourceFlags, TokenFlags {
  explain?: true;
  addGenerationPrompt?: true;
  now?: Date;
}

export function addRender(program: Command): void {
  const command = templateCommand(program, "render")
    .description("print the prompt for a request, with no newline added")
    .argument("[request]", "a JSON file with a request or a list of messages (default: standard input)")
    .option("--add-generation-prompt", "end with the start of the assistant's turn")
    .option("--now <time>", "the time that strftime_now sees, such as 2025-01-31T09:30", parseTime)
    .addOption(
      new Option("--explain", "show where each part of the prompt came from").conflicts([
        "mask",
        "controlTokens",
        "maxLength",
      ]),
    );
  addTokenFlags(command).action(render);
}

async function render(source: string, requestFile: string | undefined, flags: RenderFlags): Promise<void> {
  const [definition, { compileCached }, { readRequest }] = await Promise.all([
    readDefinition(source, flags),
    import("./script-cache.ts"),
    import("./request.ts"),
  ]);
  const template = await compileCached(definition);
  const request = await readRequest(requestFile ?? "-", flags.addGenerationPrompt && { add_generation_prompt: true });
  if (flags.explain || flags.tokenize) {
    const { explainPrompt, tokenizePrompt } = await import("./render-tokens.ts");
    process.stdout.write(await (flags.explain ? explainPrompt : tokenizePrompt)(source, template, request, flags));
  } else process.stdout.write(template.apply(request, { now: flags.now }));
}
