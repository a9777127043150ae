import { buffer } from "node:stream/consumers";
import { type Command, Option } from "commander";
import { attempt } from "../runtime/attempt.ts";
import type { Request } from "../runtime/chat/request.ts";
import type { Template } from "../runtime/chat/template.ts";
import { TemplateError } from "../runtime/errors.ts";
import { fields } from "../runtime/values/lookup.ts";
import { describeUnsetTokens } from "../sources/bare-template.ts";
import { readText } from "../sources/disk.ts";
import { parseRequest } from "../sources/request.ts";
import { decodeText } from "../sources/text.ts";
import { parseTime } from "./flags.ts";
import { readWithUnsetTokens, type SourceFlags, templateCommand } from "./template-source.ts";
import { addTokenFlags, type TokenFlags } from "./token-flags.ts";

export interface RenderFlags extends SourceFlags, TokenFlags {
  explain?: true;
  watch?: true;
  addGenerationPrompt?: true;
  now?: Date;
}

export type Warn = (warning: string) => void;

const STANDARD_INPUT = "standard input";

export function addRender(program: Command): void {
  const command = templateCommand(program, "render")
    .description("print the prompt for a request, with no newline added")
    .argument("[request]", "a JSON file with a request or a list of messages (default: standard input)")
    .option("--add-generation-prompt", "end with the start of the assistant's turn")
    .option("--now <time>", "the time that strftime_now sees, such as 2025-01-31T09:30", parseTime)
    .option("--watch", "render again whenever the template or the request is saved")
    .addOption(
      new Option(
        "--explain",
        "show where each part of the prompt came from; with --mask, also what is trained",
      ).conflicts(["controlTokens", "maxLength"]),
    );
  addTokenFlags(command).action(render);
}

async function readStandardInput(): Promise<string> {
  if (process.stdin.isTTY) console.error("Type the request as JSON, then Ctrl-D.");
  return decodeText(await buffer(process.stdin), STANDARD_INPUT);
}

async function readRequest(file: string, flags: RenderFlags): Promise<Request> {
  const overrides = flags.addGenerationPrompt && { add_generation_prompt: true };
  if (file === "-") return parseRequest(await readStandardInput(), STANDARD_INPUT, overrides);
  return parseRequest(await readText(file), file, overrides);
}

async function warnOfForgery(template: Template, request: Request, warn: Warn): Promise<void> {
  const [{ findForgery }, { describeForgery }] = await Promise.all([
    import("../inference/tokenizer/forged.ts"),
    import("../inference/tokenizer/refuse-forgery.ts"),
  ]);
  // A template that is too slow to probe or trace still renders.
  const forgery = attempt(() => findForgery(template, request));
  if (forgery && !(forgery instanceof TemplateError)) warn(`${describeForgery(forgery)}. --tokenize escapes it.`);
}

async function outputOf(
  source: string,
  getRequest: () => Promise<Request>,
  flags: RenderFlags,
  warn: Warn,
): Promise<string> {
  const { compileDefinition } = await import("../compiler/compile.ts");
  const { definition, unset } = await readWithUnsetTokens(source, flags);
  const template = compileDefinition(definition);
  const request = await getRequest();
  const lacking = unset.filter((name) => fields(request)[name] === undefined);
  if (lacking.length) warn(describeUnsetTokens(source, lacking));
  if (!flags.explain && !flags.tokenize) {
    const text = template.apply(request, { now: flags.now });
    await warnOfForgery(template, request, warn);
    return text;
  }
  const { renderTokens } = await import("./render-tokens.ts");
  return renderTokens(source, template, request, flags);
}

async function render(source: string, requestFile: string | undefined, flags: RenderFlags): Promise<void> {
  const file = requestFile ?? "-";
  // Standard input can be read only once.
  const piped = flags.watch && file === "-" ? await readRequest(file, flags) : undefined;
  const output = (warn: Warn): Promise<string> =>
    outputOf(source, async () => piped ?? readRequest(file, flags), flags, warn);
  if (flags.watch) {
    const { printOnChange } = await import("./render-watch.ts");
    await printOnChange(piped ? [source] : [source, file], output);
  } else {
    process.stdout.write(await output((warning) => console.error(`chatc: Warning: ${warning}`)));
  }
}
