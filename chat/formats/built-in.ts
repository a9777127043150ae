// docs/reference/prompts/formats.md says whose prompt each of these follows.
import { checkTable, type Delimiters, type Piece, type Table } from "./table.ts";

export type FormatName = "chatml" | "llama2" | "vicuna" | "alpaca" | "baichuan2" | "mistral" | "zephyr";

const BOS: Piece = { token: "bos_token" };
const EOS: Piece = { token: "eos_token" };

export const BUILT_IN: Record<FormatName, Delimiters> = {
  chatml: {
    system: { start: "<|im_start|>system\n", end: "<|im_end|>\n" },
    user: { start: "<|im_start|>user\n", end: "<|im_end|>\n" },
    assistant: { start: "<|im_start|>assistant\n", end: "<|im_end|>\n" },
  },
  llama2: {
    system: { start: "<<SYS>>\n", end: "\n<</SYS>>\n\n" },
    user: { start: [BOS, "[INST] "], end: " [/INST]" },
    assistant: { start: " ", end: [" ", EOS] },
    generationPrompt: "",
    systemInUser: true,
    alternate: true,
    trim: true,
  },
  vicuna: {
    system: { end: " " },
    user: { start: "USER: " },
    assistant: { start: " ASSISTANT: ", end: EOS },
    generationPrompt: " ASSISTANT:",
    defaultSystem:
      "A chat between a curious user and an artificial intelligence assistant. The assistant gives helpful, detailed, and polite answers to the user's questions.",
    alternate: true,
    trim: true,
  },
  alpaca: {
    start: BOS,
    system: {},
    user: { start: "### Instruction:\n" },
    assistant: { start: "### Response:\n", end: EOS },
    separator: "\n\n",
    defaultSystem:
      "Below is an instruction that describes a task. Write a response that appropriately completes the request.",
  },
  baichuan2: {
    system: {},
    user: { start: "<reserved_106>" },
    assistant: { start: "<reserved_107>" },
  },
  mistral: {
    start: BOS,
    system: { end: "\n\n" },
    user: { start: "[INST] ", end: " [/INST]" },
    assistant: { end: EOS },
    systemInUser: true,
    alternate: true,
  },
  zephyr: {
    system: { start: "<|system|>\n", end: [EOS, "\n"] },
    user: { start: "<|user|>\n", end: [EOS, "\n"] },
    assistant: { start: "<|assistant|>\n", end: [EOS, "\n"] },
  },
};

export function builtInTable(name: string): Table | undefined {
  return Object.hasOwn(BUILT_IN, name) ? checkTable(BUILT_IN[name as FormatName], name) : undefined;
}
