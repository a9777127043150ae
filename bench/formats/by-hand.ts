// What a programmer after speed would write in place of two templates: loops that trust their input and join as few
// pieces as they can, always onto the end of the text.
import { readFileSync } from "node:fs";
import { OWN_CASES, readTemplate } from "../../conformance/corpus.ts";
import { appendJson, escaped } from "./python-json.ts";

export interface Chat {
  messages: { role: string; content?: string; tool_calls?: { function: { name: string; arguments: unknown } }[] }[];
  tools?: unknown[];
  add_generation_prompt?: boolean;
}

export interface Format {
  name: string;
  source: string;
  byHand(chat: Chat): string;
}

function turns({ messages, add_generation_prompt }: Chat): string {
  let text = messages[0].role === "system" ? "<s>" : "<s><|system|>\nBe useful.<|end|>\n";
  for (let index = 0; index < messages.length; index++) {
    const { role, content } = messages[index];
    if (!index) text = text + "<|" + role + "|>\n";
    else if (role === "user") text += "<|end|>\n<|user|>\n";
    else if (role === "assistant") text += "<|end|>\n<|assistant|>\n";
    else text += role === "tool" ? "<|end|>\n<|tool|>\n" : "<|end|>\n<|" + role + "|>\n";
    if (content) text += content.trim();
  }
  return text + (add_generation_prompt ? "<|end|>\n<|assistant|>\n" : "<|end|>\n");
}

/** Each turn's end is written with the start of the next. */
function jsonCalls({ messages, tools, add_generation_prompt }: Chat): string {
  const hasSystem = messages[0].role === "system";
  let text = hasSystem ? "<|im_start|>system\n" + messages[0].content : "";
  if (tools?.length) {
    text += hasSystem ? "\n\nYou can call:" : "<|im_start|>system\nBe useful.\n\nYou can call:";
    for (const tool of tools) text = appendJson(text + "\n", tool);
  }
  for (let index = hasSystem ? 1 : 0; index < messages.length; index++) {
    const { role, content, tool_calls } = messages[index];
    if (role === "tool") {
      if (!text) text = "<|im_start|>results\n<result>";
      else text += messages[index - 1]?.role === "tool" ? "\n<result>" : "<|im_end|>\n<|im_start|>results\n<result>";
      text = text + content + "</result>";
      continue;
    }
    if (!text) text = "<|im_start|>" + role + "\n";
    else if (role === "user") text += "<|im_end|>\n<|im_start|>user\n";
    else if (role === "assistant") text += "<|im_end|>\n<|im_start|>assistant\n";
    else text = text + "<|im_end|>\n<|im_start|>" + role + "\n";
    if (content) text += content;
    if (!tool_calls) continue;
    for (const { function: call } of tool_calls) {
      text = text + '\n<call>{"name": "' + escaped(call.name) + '", "arguments": ';
      text =
        (typeof call.arguments === "string" ? text + call.arguments : appendJson(text, call.arguments)) + "}</call>";
    }
  }
  return text + (add_generation_prompt ? "<|im_end|>\n<|im_start|>assistant\n" : "<|im_end|>\n");
}

export const TOOL_FORMAT: Format = {
  name: "json-calls",
  source: readTemplate(OWN_CASES, "json-calls"),
  byHand: jsonCalls,
};

export const FORMATS: Format[] = [
  { name: "turns", source: readFileSync(new URL("turns.jinja", import.meta.url), "utf8"), byHand: turns },
  TOOL_FORMAT,
];
