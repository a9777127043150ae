// `npm start`: a real model's template, the prompt that it gives, and the model's reply.

import { compile, type Template } from "../chat/index.ts";
import { printReply } from "../cli/generate.ts";
import { describeFailure } from "../sources/failure.ts";
import { loadTemplate } from "../sources/index.ts";

const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";

const EMBEDDED_TEMPLATE = `
{%- for message in messages %}
  {{- '<|im_start|>' + message.role + '\\n' + message.content | trim + '<|im_end|>\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
  {{- '<|im_start|>assistant\\n' }}
{%- endif %}`;

const request = {
  messages: [{ role: "user", content: process.argv.slice(2).join(" ") || "What is the capital of France?" }],
  add_generation_prompt: true,
};

function showPrompt(origin: string, template: Template): void {
  console.log(`The prompt, from ${origin}:\n\n${template.apply(request)}`);
}

async function main(): Promise<void> {
  console.error(`Loading the chat template of ${MODEL}...\n`);
  let template: Template;
  try {
    template = await loadTemplate(MODEL);
  } catch (error) {
    showPrompt("an embedded template", compile(EMBEDDED_TEMPLATE));
    console.log(`There is no reply, because the model could not be fetched: ${describeFailure(error)}`);
    return;
  }
  showPrompt("the model's own template", template);
  console.log("The reply:\n");
  try {
    await printReply(MODEL, request, { temperature: 0, maxNewTokens: 128 });
  } catch (error) {
    console.error(`There is no reply: ${describeFailure(error)}`);
    process.exitCode = 1;
  }
}

await main();
