import { type Fields, listOf, mustBe, systemMessages, textOf } from "./fields.ts";

/** The request for an Alpaca row, joined as LLaMA-Factory joins it. */
export function fromAlpaca({ instruction, input, output, system, history, ...variables }: Fields): Fields {
  const messages = systemMessages(system);
  for (const [index, pair] of listOf(history || [], "history").entries()) {
    const name = `history[${index}]`;
    if (!Array.isArray(pair) || pair.length !== 2) mustBe("a pair, [instruction, output]", name, pair);
    messages.push({ role: "user", content: textOf(pair[0], `${name}[0]`) });
    messages.push({ role: "assistant", content: textOf(pair[1], `${name}[1]`) });
  }
  const parts = [textOf(instruction, "instruction"), textOf(input ?? "", "input")];
  messages.push({ role: "user", content: parts.filter(Boolean).join("\n") });
  const promptOnly = output == null && variables.add_generation_prompt;
  if (!promptOnly) messages.push({ role: "assistant", content: textOf(output, "output") });
  variables.messages = messages;
  return variables;
}
