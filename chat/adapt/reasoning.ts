// An assistant's reasoning, in the field or the part where a template looks for it.
import type { Message } from "../../runtime/chat/request.ts";
import {
  preamblePlace,
  printsThinkingPart,
  REASONING_FIELDS,
  reasoningField,
  takesReasoningWithPreamble,
} from "../probe/calls.ts";
import type { Prober } from "../probe/prober.ts";
import { textPart } from "../probe/shapes.ts";
import { isEmpty, joined, partsOf } from "./content.ts";

function givenKey(message: Message): string | undefined {
  if (message.role !== "assistant") return undefined;
  for (const key in message)
    if (REASONING_FIELDS.includes(key)) return REASONING_FIELDS.find((field) => typeof message[field] === "string");
  return undefined;
}

/** The field that holds a message's reasoning: of several, the template's own. */
export function reasoningKey(prober: Prober, message: Message): string | undefined {
  const given = givenKey(message);
  const own = given && prober.learn(reasoningField);
  return own && message[own] != null ? own : given;
}

export function placeReasoning(prober: Prober, message: Message): Message {
  const given = givenKey(message);
  if (!given) return message;
  const field = prober.learn(reasoningField);
  const { [given]: thinking, ...rest } = message;
  if (!field) {
    const fits = thinking && prober.learn(printsThinkingPart);
    if (!fits || (message.tool_calls && prober.learn(preamblePlace) !== "beside")) return message;
    const parts = isEmpty(message.content) && !message.tool_calls ? [textPart("")] : partsOf(message.content);
    return { ...(rest as Message), content: [{ type: "thinking", thinking }, ...parts] };
  }
  const renamed = (rest[field] != null ? message : { ...rest, [field]: thinking }) as Message;
  const clashes = message.tool_calls && !isEmpty(message.content) && !prober.learn(takesReasoningWithPreamble);
  return clashes && typeof message.content === "string"
    ? { ...renamed, [field]: joined(renamed[field], message.content), content: null }
    : renamed;
}
