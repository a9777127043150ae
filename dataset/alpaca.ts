import type { Request } from "../runtime/chat/request.ts";
import type { Fields } from "../runtime/values/fields.ts";
import { expectList, expectText, mustBe, systemMessages } from "./fields.ts";

/** The request for an Alpaca row, joined as LLaMA-Factory joins it. */
export function fromAlpaca({ instruction, input, output, system, history, ...variables }: Fields): Request {
  const messages = systemMessages(system);
  for (const [index, pair] of expectList(history || [], "history").entries()) {
    const name = `history[${index}]`;
    if (!Array.isArray(pair) || pair.length !== 2) mustBe("a pair, [instruction, output]", name, pair);
    messages.push({ role: "user", content: expectText(pair[0], `${name}[0]`) });
    messages.push({ role: "assistant", content: expectText(pair[1], `${name}[1]`) });
  }
  const parts = [expectText(instruction, "instruction"), expectText(input ?? "", "input")];
  messages.push({ role: "user", content: parts.filter(Boolean).join("\n") });
  const promptOnly = output == null && variables.add_generation_prompt;
  if (!promptOnly) messages.push({ role: "assistant", content: expectText(output, "output") });
  return { ...variables, messages };
}
