// What a programmer would write in place of two templates: plain loops that trust their input.
import { readFileSync } from "node:fs";
import { OWN_CASES, readTemplate } from "../../conformance/corpus.ts";
import { pythonJson } from "./python-json.ts";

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
  let text = "<s>";
  if (messages[0].role !== "system") text += "<|system|>\nBe useful.<|end|>\n";
  for (const { role, content } of messages) text += "<|" + role + "|>\n" + (content ?? "").trim() + "<|end|>\n";
  return add_generation_prompt ? text + "<|assistant|>\n" : text;
}

function jsonCalls({ messages, tools, add_generation_prompt }: Chat): string {
  const hasSystem = messages[0].role === "system";
  let text = "";
  if (hasSystem || tools?.length) {
    text += "<|im_start|>system\n" + (hasSystem ? messages[0].content : "Be useful.");
    if (tools?.length) {
      text += "\n\nYou can call:";
      for (const tool of tools) text += "\n" + pythonJson(tool);
    }
    text += "<|im_end|>\n";
  }
  for (let index = hasSystem ? 1 : 0; index < messages.length; index++) {
    const { role, content, tool_calls } = messages[index];
    if (role === "tool") {
      if (messages[index - 1]?.role !== "tool") text += "<|im_start|>results";
      text += "\n<result>" + content + "</result>";
      if (messages[index + 1]?.role !== "tool") text += "<|im_end|>\n";
      continue;
    }
    text += "<|im_start|>" + role + "\n" + (content ?? "");
    for (const { function: call } of tool_calls ?? []) {
      const args = typeof call.arguments === "string" ? call.arguments : pythonJson(call.arguments);
      text += '\n<call>{"name": ' + JSON.stringify(call.name) + ', "arguments": ' + args + "}</call>";
    }
    text += "<|im_end|>\n";
  }
  return add_generation_prompt ? text + "<|im_start|>assistant\n" : text;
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
